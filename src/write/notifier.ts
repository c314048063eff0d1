import { setTimeout as sleep } from 'node:timers/promises';
import { type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import type { Database } from '../db/database.js';
import { statement } from '../db/statement.js';
import type { Log } from '../errors/log.js';
import type { LaneName } from '../model/claim-plan.js';
import type { Claim } from '../model/job.js';
import { RANKS } from '../model/priority.js';
import { settledWithin } from '../model/waiting.js';
import { Listener } from './listener.js';

const CHANNEL = 'workqueue';
const ABORT_CHANNEL = 'workqueue_abort';
/** When a host's transaction commits is not known, so few of those may notify. */
const IN_TRANSACTION_EVERY_MS = 50;
const EVERY_MS = 1;
const BURST_EVERY_MS = 5;

/** Stands for every type. */
export const ANY_TYPE: string = '';

/** New work of a type. For one job that is due, it also names the lane, which saves an idle worker its survey. */
export type WakeUp = { type: string } | LaneName;

export function payloadOf(wakeUp: WakeUp): string {
  return JSON.stringify(wakeUp);
}

/** Anyone can notify on the channel, so a payload may be anything. */
function wakeUpIn(payload: string): WakeUp {
  try {
    const { type, agent, rank, workspaceId } = JSON.parse(payload);
    const isLane = RANKS.includes(rank) && [type, agent, workspaceId].every((name) => typeof name === 'string');
    return isLane ? { type, agent, rank, workspaceId } : { type: String(type) };
  } catch {
    return { type: ANY_TYPE };
  }
}

/** A condition that is always true, and once per statement sends the payload to the workers at commit, unless it is null. */
export function notifies(payload: SQL): SQL {
  return sql`(SELECT CASE WHEN ${payload} IS NULL THEN true ELSE pg_notify(${sql.raw(`'${CHANNEL}'`)}, ${payload}) IS NOT NULL END)`;
}

/** An expression that tells the holder of a claim, at commit, that its job is aborted. */
export function notifiesAbort(jobId: SQLWrapper, token: SQLWrapper): SQL {
  return sql`pg_notify(${sql.raw(`'${ABORT_CHANNEL}'`)}, ${jobId} || ' ' || ${token})`;
}

/** What a process with workers wants to hear. */
export interface Subscriber {
  onWork(wakeUp: WakeUp): void;
  onAbort(claim: Claim): void;
}

const NOTIFY = statement()({ payload: 'text' }, ({ payload }) => sql`SELECT ${notifies(payload)}`);

/** Tells workers of new work and of aborts. That only comes sooner than a poll or a heartbeat, so it may be lost. */
export class Notifier {
  readonly #db: Database;
  readonly #log: Log;
  readonly #local = new Set<Subscriber>();
  readonly #recent = new Set<string>();
  #recentSince = 0;
  #nextTurnAt = 0;
  #owed: string | undefined;
  #sending: Promise<void> | undefined;

  constructor(db: Database, log: Log) {
    this.#db = db;
    this.#log = log;
  }

  /**
   * Runs an enqueue, and gives it the payload to notify with, or null. Notifying in the enqueue's own statement is the
   * quickest way to an idle worker. But all commits that notify share one lock, so only one enqueue at a
   * time does that, and the others are announced afterwards.
   */
  async aroundEnqueue<Result>(wakeUp: WakeUp, enqueue: (wake: string | null) => Promise<Result>): Promise<Result> {
    const hasTurn = performance.now() > this.#nextTurnAt;
    if (hasTurn) this.#nextTurnAt = Infinity;
    try {
      const result = await enqueue(hasTurn ? payloadOf(wakeUp) : null);
      if (hasTurn) this.#wakeLocal(wakeUp);
      else this.announce(wakeUp.type);
      return result;
    } finally {
      if (hasTurn) this.#nextTurnAt = performance.now() + EVERY_MS;
    }
  }

  /** The payload that an enqueue in a host's transaction should notify with, or null if another has done so just now. */
  wakeInTransaction(wakeUp: WakeUp): string | null {
    const { type } = wakeUp;
    const now = performance.now();
    if (now - this.#recentSince > IN_TRANSACTION_EVERY_MS) {
      this.#recent.clear();
      this.#recentSince = now;
    }
    const hasTurn = !this.#recent.has(type);
    this.#recent.add(type);
    return hasTurn ? payloadOf(wakeUp) : null;
  }

  #wakeLocal(wakeUp: WakeUp): void {
    for (const subscriber of this.#local) subscriber.onWork(wakeUp);
  }

  /** For this process's own workers, which may have no connection to listen on. */
  abortLocally(claim: Claim): void {
    for (const subscriber of this.#local) subscriber.onAbort(claim);
  }

  /** Announces committed work. A burst is told in few notifications, none of which a commit waits for. */
  announce(type: string): void {
    this.#wakeLocal({ type });
    this.#owed = (this.#owed ?? type) === type ? type : ANY_TYPE;
    this.#sending ??= this.#send();
  }

  async #send(): Promise<void> {
    while (this.#owed !== undefined) {
      const type = this.#owed;
      this.#owed = undefined;
      await this.#db.maintenance
        .run(NOTIFY({ payload: payloadOf({ type }) }))
        .catch((error) => this.#log.error('could not wake workers', error));
      await sleep(BURST_EVERY_MS);
    }
    this.#sending = undefined;
  }

  /** Tells the subscriber of what happens in this process, until the function that it gives is called. */
  subscribeLocally(subscriber: Subscriber): () => void {
    this.#local.add(subscriber);
    return () => this.#local.delete(subscriber);
  }

  /** Tells the subscriber of what happens in any process, until the function that it gives is called. */
  subscribe(subscriber: Subscriber): () => void {
    const unsubscribeLocally = this.subscribeLocally(subscriber);
    const channels = {
      [CHANNEL]: (payload: string): void => subscriber.onWork(wakeUpIn(payload)),
      [ABORT_CHANNEL]: (payload: string): void => {
        const [jobId = '', token = ''] = payload.split(' ');
        subscriber.onAbort({ jobId, token });
      },
    };
    const listener = this.#db.canListen
      ? new Listener(this.#db, this.#log, channels, () => subscriber.onWork({ type: ANY_TYPE }))
      : undefined;
    return () => {
      unsubscribeLocally();
      listener?.close();
    };
  }

  async close(): Promise<void> {
    await settledWithin(this.#sending, 1000);
  }
}
