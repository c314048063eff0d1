import * as fc from 'fast-check';
import { RetryLater } from 'workqueue';
import { cleanUp } from '../support/cleanup.ts';
import { HOME, startHost } from '../support/platform.ts';
import { ALL_JOBS } from '../support/recount.ts';
import { gate, inMinutes } from '../support/waiting.ts';

const TIERS = ['CRITICAL', 'HIGH', 'NORMAL', 'LOW'];
const TYPES = ['a', 'b'];
const LATER = inMinutes(600);
const BACKOFF = { backoffMs: () => 3_600_000 };
const STARTS = 4;
const OPTIONS = {
  types: { a: { ...BACKOFF, maxRunning: 1 }, b: { ...BACKOFF, rateLimit: { starts: STARTS, perMs: 3_600_000 } } },
};

/** The queue's rules in memory. `due` orders jobs within a tier: ticks of a clock, with backoffs and later work far ahead. */
class Model {
  jobs = [];
  tick = 0;
  /** The paused types, with "all" for a pause on every type. */
  paused = new Set();
  /** How many more jobs of type b its rate limit lets start. */
  startsLeft = STARTS;

  in = (...states) => this.jobs.filter(({ state }) => states.includes(state));
  backlog = () => this.in('queued').sort((x, y) => x.tier - y.tier || x.due - y.due || x.jobId - y.jobId);
  holderOf = ({ type, uniqueKey }) =>
    uniqueKey && this.in('queued').find((job) => job.type === type && job.uniqueKey === uniqueKey);

  isPaused = ({ type }) => this.paused.has(type) || this.paused.has('all');
  isLimited = ({ type }) =>
    type === 'a' ? this.in('processing').some((job) => job.type === 'a') : this.startsLeft === 0;

  /** The only worker, if there is one, has one slot and is running a job. */
  waitReason(job) {
    if (job.due > this.tick) return job.failures > 0 ? 'BACKING_OFF' : 'SCHEDULED';
    if (this.isPaused(job)) return 'PAUSED';
    if (job.agent === 'away' || this.in('processing').length === 0) return 'NO_WORKER';
    return this.isLimited(job) ? 'LIMITED' : 'AT_CAPACITY';
  }

  matching({ pick, filter }) {
    if (pick) return this.jobs.filter((_, index) => pick.includes(index % 5));
    return this.in('queued').filter((job) =>
      filter.types ? filter.types.includes(job.type) : job.failures > 0 === filter.awaitingRetry,
    );
  }

  /** Each changes one job, and says whether it did. */
  promote = (job) => job.state === 'queued' && job.tier > 0 && Object.assign(job, { tier: job.tier - 1 });
  demote = (job) => job.state === 'queued' && job.tier < 3 && Object.assign(job, { tier: job.tier + 1 });
  cancel = (job) => job.state === 'queued' && Object.assign(job, { state: 'cancelled' });
  resume = (job) =>
    job.state === 'cancelled'
      ? !this.holderOf(job) && Object.assign(job, { state: 'queued' })
      : job.state === 'queued' && job.due > this.tick && Object.assign(job, { due: this.tick });
}

const STEPS = {
  async enqueue(host, model, { tier, isLater, ...job }) {
    const result = await host.queue.enqueue({
      ...job,
      workspaceId: HOME,
      priority: TIERS[tier],
      runAt: isLater ? LATER : undefined,
    });
    const holder = model.holderOf(job);
    expect(result).toMatchObject(holder ? { jobId: holder.jobId, created: false } : { created: true });
    if (!holder)
      model.jobs.push({
        ...job,
        tier,
        jobId: result.jobId,
        state: 'queued',
        attempts: 0,
        failures: 0,
        due: isLater ? 2e6 : model.tick,
      });
  },

  async act(host, model, { action, pick, filter }) {
    const jobs = model.matching({ pick, filter });
    const result = await host.queue[action]({
      workspaceId: HOME,
      ...(pick ? { jobIds: jobs.map(({ jobId }) => jobId) } : { filter }),
    });
    expect(result.changed).toBe(jobs.filter(model[action]).length);
  },

  /** A real worker with one slot claims one job, which then ends as drawn. */
  async work(host, model, { outcome }) {
    const next = model
      .backlog()
      .find((job) => job.due <= model.tick && job.agent !== 'away' && !model.isPaused(job) && !model.isLimited(job));
    if (!next) return;
    const held = gate();
    const worker = await host.startWorker({
      agent: 'here',
      capacity: 1,
      handlers: { a: held.handler, b: held.handler },
    });
    const running = await held.reach(1);
    expect(running.jobId).toBe(next.jobId);
    Object.assign(next, { state: 'processing', attempts: next.attempts + 1 });
    if (next.type === 'b') model.startsLeft -= 1;
    await compare(host, model);

    const stopping = worker.stop({ graceMs: outcome === 'interrupt' ? 0 : 10_000 });
    if (outcome === 'complete') {
      running.finish();
      next.state = 'completed';
    } else if (outcome === 'fail') {
      running.fail(new Error('no'));
      next.failures += 1;
      Object.assign(
        next,
        next.failures === next.maxAttempts
          ? { state: 'dead', diedAt: model.tick }
          : { state: 'queued', due: 1e6 + model.tick },
      );
    } else if (outcome === 'postpone') {
      running.fail(new RetryLater(3_600_000));
      Object.assign(next, { state: 'queued', due: 1e6 + model.tick });
    } else if (outcome === 'abort') {
      await host.queue.abort({ workspaceId: HOME, jobIds: [next.jobId] });
      next.state = 'cancelled';
    } else next.state = 'queued';
    await stopping;
  },

  async togglePause(host, model, { type }) {
    const target = type === 'all' ? { workspaceId: HOME } : { allWorkspaces: true, type };
    if (model.paused.delete(type)) {
      expect(await host.queue.unpause(target)).toEqual({ changed: 1 });
    } else {
      await host.queue.pause(target);
      model.paused.add(type);
    }
  },

  async passRateWindow(host, model) {
    await host.sql`UPDATE workqueue.limited_starts SET at = at - interval '1 hour'`;
    model.startsLeft = STARTS;
  },

  async prune(host, model) {
    const finished = model.in('dead', 'completed', 'cancelled');
    if (finished.length === 0) return;
    await host.age(
      finished.map(({ jobId }) => jobId),
      '2 days',
    );
    await (await host.startWorker({ handlers: { none() {} } })).stop();
    model.jobs = model.in('queued');
  },
};

async function compare(host, model) {
  const read = await host.read(`summaries { type queued awaitingRetry processing dead }
    queuedJobs(first: 500) { nodes { jobId priority attempts attemptsRemaining waitReason } } deadJobs { nodes { jobId } } failureGroups { jobCount }`);
  const count = (type, state, condition = () => true) =>
    model.in(state).filter((job) => job.type === type && condition(job)).length;
  const summaries = TYPES.map((type) => ({
    type,
    queued: count(type, 'queued'),
    awaitingRetry: count(type, 'queued', ({ failures }) => failures > 0),
    processing: count(type, 'processing'),
    dead: count(type, 'dead'),
  }));
  expect(read).toEqual({
    summaries: summaries.filter(({ queued, processing, dead }) => queued + processing + dead > 0),
    queuedJobs: {
      nodes: model.backlog().map((job) => ({
        jobId: job.jobId,
        priority: TIERS[job.tier],
        attempts: job.attempts,
        attemptsRemaining: job.maxAttempts - job.failures,
        waitReason: model.waitReason(job),
      })),
    },
    deadJobs: {
      nodes: model
        .in('dead')
        .sort((x, y) => y.diedAt - x.diedAt)
        .map(({ jobId }) => ({ jobId })),
    },
    failureGroups: summaries
      .filter(({ dead }) => dead > 0)
      .map(({ dead }) => ({ jobCount: dead }))
      .sort((x, y) => y.jobCount - x.jobCount),
  });
  const states = await host.sql.unsafe(`SELECT id::text AS "jobId", state FROM ${ALL_JOBS} ORDER BY all_jobs.id`);
  expect([...states]).toEqual(model.jobs.map(({ jobId, state }) => ({ jobId, state })));
}

const step = (weight, name, fields) => ({
  weight,
  arbitrary: fc.tuple(fc.constant(name), fc.record(fields, { noNullPrototype: true })),
});
const action = fc.constantFrom('promote', 'demote', 'cancel', 'resume');
const steps = fc.array(
  fc.oneof(
    step(10, 'enqueue', {
      type: fc.constantFrom(...TYPES),
      tier: fc.nat(3),
      isLater: fc.constantFrom(false, false, true),
      agent: fc.constantFrom(undefined, undefined, 'here', 'away'),
      uniqueKey: fc.constantFrom(undefined, undefined, 'k'),
      maxAttempts: fc.constantFrom(1, 2),
    }),
    step(11, 'work', { outcome: fc.constantFrom('complete', 'fail', 'fail', 'interrupt', 'postpone', 'abort') }),
    step(3, 'togglePause', { type: fc.constantFrom('a', 'a', 'b', 'b', 'all') }),
    step(1, 'passRateWindow', {}),
    step(3, 'act', { action, pick: fc.subarray([0, 1, 2, 3, 4]) }),
    step(2, 'act', {
      action,
      filter: fc.constantFrom({ types: ['a'] }, { awaitingRetry: true }, { awaitingRetry: false }),
    }),
    step(1, 'prune', {}),
  ),
  { minLength: 80, maxLength: 100 },
);

test('random enqueues, claims, outcomes, pauses, limits, bulk actions and pruning agree with a model at every step', async () => {
  const property = fc.property(steps, async (script) => {
    const host = await startHost(OPTIONS);
    const model = new Model();
    for (const [name, values] of script) {
      model.tick += 1;
      await STEPS[name](host, model, values);
      await compare(host, model);
    }
  });
  const plugins = [fc.afterEach(() => cleanUp('test'))];
  await fc.assert(property, { seed: 20_270_102, numRuns: 6, endOnFailure: true, plugins });
});
