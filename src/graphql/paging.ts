import * as v from 'valibot';
import { integer, object, type Schema } from '../model/input.js';
import { LIMITS } from '../model/limits.js';
import type { ListedJob } from '../read/listed-job.js';
import type { Position, Window } from '../read/window.js';
import { decodeCursor, encodeCursor } from './cursor.js';
import { clientError } from './errors.js';
import { lazy } from './lazy.js';
import type { Visit } from './visit.js';

export const DEFAULT_PAGE_SIZE: number = 50;

export interface PageArguments {
  first?: number | undefined;
  after?: string | undefined;
  last?: number | undefined;
  before?: string | undefined;
}

export const pageSize: Schema<number> = integer(0, LIMITS.pageSize);

export function pageArguments<Filter>(filter: Schema<Filter>): Schema<PageArguments & { filter: Filter }> {
  const size = v.optional(pageSize);
  const cursor = v.optional(v.string());
  return object({ first: size, after: cursor, last: size, before: cursor, filter: v.optional(filter, {}) }) as never;
}

interface PageInfo {
  hasNextPage: boolean;
  hasPreviousPage: boolean;
  startCursor: string | null;
  endCursor: string | null;
}

/** A filtered list of one workspace's jobs. */
export interface JobList {
  field: string;
  workspaceId: string;
  read(window: Window): Promise<ListedJob[]>;
  count(): Promise<number>;
}

/** One page of any list, by the Relay specification's algorithm. Nothing is read until a field needs it. */
export class Page<List extends JobList = JobList> {
  readonly list: List;
  readonly totalCount: () => Promise<number> = lazy(() => this.list.count());
  readonly #visit: Visit;
  readonly #first: number | undefined;
  readonly #last: number | undefined;
  readonly #after: Position | undefined;
  readonly #before: Position | undefined;
  #wasListed = false;

  constructor(visit: Visit, list: List, { first, after, last, before }: PageArguments) {
    this.#visit = visit;
    this.list = list;
    // With no size, a lone `before` asks for the page just before that cursor.
    const isUnsized = first === undefined && last === undefined;
    const isBackwards = before !== undefined && after === undefined;
    this.#first = isUnsized && !isBackwards ? DEFAULT_PAGE_SIZE : first;
    this.#last = isUnsized && isBackwards ? DEFAULT_PAGE_SIZE : last;
    this.#after = this.#positionOf('after', after);
    this.#before = this.#positionOf('before', before);
  }

  get #name(): string {
    return `${this.list.field}\0${this.list.workspaceId}`;
  }

  get #size(): number {
    return Math.max(this.#first ?? 0, this.#last ?? 0);
  }

  #positionOf(argument: string, cursor: string | undefined): Position | undefined {
    const position = cursor === undefined ? undefined : decodeCursor(this.#name, cursor);
    if (position !== null) return position;
    throw clientError('BAD_USER_INPUT', `${this.list.field}: "${argument}" is not a cursor from this list.`);
  }

  cursorOf(job: ListedJob): string {
    return encodeCursor(this.#name, job);
  }

  /** The jobs between the cursors, in the list's order, with one more than the page holds if there is one. */
  readonly #candidates = lazy(async (): Promise<ListedJob[]> => {
    this.#visit.spend(this.#size);
    const limit = this.#size + 1;
    if (this.#first !== undefined)
      return this.list.read({ isBackwards: false, from: this.#after, until: this.#before, limit });
    return (await this.list.read({ isBackwards: true, from: this.#before, until: this.#after, limit })).toReversed();
  });

  readonly #jobs = lazy(async (): Promise<ListedJob[]> => {
    const jobs = (await this.#candidates()).slice(0, this.#first);
    return this.#last === undefined ? jobs : jobs.slice(Math.max(0, jobs.length - this.#last));
  });

  /** For `edges` and `nodes`. Each further listing, under an alias say, multiplies what lies beneath it. */
  async listing(): Promise<ListedJob[]> {
    if (this.#wasListed) this.#visit.spend(this.#size);
    this.#wasListed = true;
    const jobs = await this.#jobs();
    await this.#visit.yieldBefore(jobs.length);
    // If other pages used up the request's rows meanwhile, going deeper would only multiply errors.
    this.#visit.spend(0);
    return jobs;
  }

  async #hasMore(size: number | undefined, from: Position | undefined, isBackwards: boolean): Promise<boolean> {
    if (size !== undefined) return (await this.#candidates()).length > size;
    return from !== undefined && (await this.list.read({ isBackwards, from, includesFrom: true, limit: 1 })).length > 0;
  }

  readonly info: () => Promise<PageInfo> = lazy(async () => {
    const [jobs, hasNextPage, hasPreviousPage] = await Promise.all([
      this.#jobs(),
      this.#hasMore(this.#first, this.#before, false),
      this.#hasMore(this.#last, this.#after, true),
    ]);
    const cursorOf = (job: ListedJob | undefined): string | null => (job ? this.cursorOf(job) : null);
    return { hasNextPage, hasPreviousPage, startCursor: cursorOf(jobs[0]), endCursor: cursorOf(jobs.at(-1)) };
  });
}
