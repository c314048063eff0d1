import {
  type Attributes,
  type BatchObservableResult,
  createNoopMeter,
  type Meter,
  metrics,
  ValueType,
} from '@opentelemetry/api';
import type { TypeStats } from '../model/stats.js';
import { attributesOf, SCOPE } from './attributes.js';

// Every metric is by type. None has a workspace's id, since there may be very many of those.

const SECONDS = {
  unit: 's',
  advice: { explicitBucketBoundaries: [0.005, 0.025, 0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600] },
};

function createInstruments(meter: Meter) {
  const counted = (description: string, unit: string) => ({ description, unit, valueType: ValueType.INT });
  return {
    meter,
    sent: meter.createCounter('messaging.client.sent.messages', counted('Jobs that were enqueued.', '{message}')),
    consumed: meter.createCounter(
      'messaging.client.consumed.messages',
      counted('Attempts that were started.', '{message}'),
    ),
    duration: meter.createHistogram('messaging.process.duration', {
      description: 'How long attempts took.',
      ...SECONDS,
    }),
    wait: meter.createHistogram('workqueue.wait.duration', {
      description: 'How long jobs were due before they started.',
      ...SECONDS,
    }),
    failures: meter.createCounter('workqueue.failures', counted('Attempts that failed or were rescued.', '{attempt}')),
    deaths: meter.createCounter('workqueue.deaths', counted('Jobs that were given up on.', '{job}')),
    jobs: meter.createObservableGauge('workqueue.jobs', counted('Jobs in each state, over all workspaces.', '{job}')),
    oldestWait: meter.createObservableGauge('workqueue.oldest_wait', {
      description: 'How long the oldest due job has waited.',
      unit: 's',
    }),
  };
}

type Instruments = ReturnType<typeof createInstruments>;

const NO_METER = createNoopMeter();
let current: { provider: unknown; instruments: Instruments | undefined } | undefined;
const gauges = new Set<DepthGauges>();

/** Undefined while the host has set up no metrics. It may do that after the queue is made, so this looks each time. */
function instruments(): Instruments | undefined {
  const provider = metrics.getMeterProvider();
  if (provider !== current?.provider) {
    const meter = provider.getMeter(SCOPE);
    current = { provider, instruments: meter === NO_METER ? undefined : createInstruments(meter) };
    for (const each of gauges) each.attach();
  }
  return current.instruments;
}

export function countEnqueued(jobs: readonly { type: string }[], isCreated: (index: number) => boolean): void {
  const { sent } = instruments() ?? {};
  if (!sent) return;
  for (const [index, { type }] of jobs.entries()) if (isCreated(index)) sent.add(1, attributesOf(type, 'send'));
}

export function countStart(type: string, waitedSeconds: number): void {
  const all = instruments();
  all?.consumed.add(1, attributesOf(type, 'process'));
  all?.wait.record(Math.max(0, waitedSeconds), attributesOf(type));
}

export function countEnd(type: string, seconds: number, hasFailed: boolean): void {
  instruments()?.duration.record(seconds, {
    ...attributesOf(type, 'process'),
    ...(hasFailed && { 'error.type': '_OTHER' }),
  });
}

export function countFailure(type: string, isDeath: boolean): void {
  instruments()?.failures.add(1, attributesOf(type));
  if (isDeath) instruments()?.deaths.add(1, attributesOf(type));
}

const STATES = {
  queued: 'queued',
  due: 'due',
  awaitingRetry: 'awaiting_retry',
  processing: 'processing',
  dead: 'dead',
} as const;

/** One queue's depths, which are read from the database whenever the host's exporter collects. */
export class DepthGauges {
  readonly #read: () => Promise<TypeStats[]>;
  readonly #database: Attributes;
  /** A type that has been seen goes on being reported, so that its gauges fall to zero. */
  readonly #types: Set<string>;
  #detach: (() => void) | undefined;

  constructor(read: () => Promise<TypeStats[]>, types: Iterable<string>, database: Attributes) {
    this.#read = read;
    this.#types = new Set(types);
    this.#database = database;
    instruments();
    gauges.add(this);
    this.attach();
  }

  attach(): void {
    this.#detach?.();
    const all = current?.instruments;
    if (!all) return;
    const observe = (result: BatchObservableResult): Promise<void> => this.#observe(all, result);
    all.meter.addBatchObservableCallback(observe, [all.jobs, all.oldestWait]);
    this.#detach = () => all.meter.removeBatchObservableCallback(observe, [all.jobs, all.oldestWait]);
  }

  async #observe(all: Instruments, result: BatchObservableResult): Promise<void> {
    const rowsByType = Map.groupBy(await this.#read(), (row) => row.type);
    for (const type of rowsByType.keys()) this.#types.add(type);
    for (const type of this.#types) {
      const rows = rowsByType.get(type) ?? [];
      const attributes = { ...attributesOf(type), ...this.#database };
      for (const [figure, state] of Object.entries(STATES)) {
        const jobs = rows.reduce((sum, row) => sum + row[figure as keyof typeof STATES], 0);
        result.observe(all.jobs, jobs, { ...attributes, 'workqueue.state': state });
      }
      result.observe(
        all.oldestWait,
        rows.reduce((most, row) => Math.max(most, row.oldestWaitingSeconds ?? 0), 0),
        attributes,
      );
      // An alert on a rate needs a zero before the first failure.
      for (const counter of [all.failures, all.deaths]) counter.add(0, attributesOf(type));
    }
  }

  close(): void {
    gauges.delete(this);
    this.#detach?.();
  }
}
