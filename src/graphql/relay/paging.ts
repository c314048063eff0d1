import * as v from 'valibot';
import { LIMITS } from '../../model/limits.js';
import type { ListedJob } from '../../read/listed-job.js';
import type { Scope } from '../../read/scope.js';
import type { Position, Window } from '../../read/window.js';
import { integer, object, type Schema } from '../../validation/input.js';
import { clientError } from '../errors.js';
import { lazy } from '../lazy.js';
import type { RequestContext } from '../request-context.js';
import { decodeCursor, encodeCursor } from './cursor.js';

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
  return object({ first: size, after: cursor, last: size, before: cursor, filter: v.optional(filter, {}) }) as Schema<
    PageArguments & { filter: Filter }
  >;
}

interface PageInfo {
  hasNextPage: boolean;
  hasPreviousPage: boolean;
  startCursor: string | null;
  endCursor: string | null;
}

/** Its cursor is made only if the query asks for it. */
class Edge<Job> {
  readonly node: Job;
  readonly #cursorOf: (job: Job) => string;

  constructor(node: Job, cursorOf: (job: Job) => string) {
    this.node = node;
    this.#cursorOf = cursorOf;
  }

  get cursor(): string {
    return this.#cursorOf(this.node);
  }
}

/** A filtered list of one workspace's jobs. */
export interface JobList<Job> {
  field: string;
  scope: Scope;
  filter: object;
  read(window: Window): Promise<Job[]>;
  count(): Promise<number>;
}

/** One page of any list, by the Relay specification's algorithm. Nothing is read until a field needs it. */
export class Page<Job extends ListedJob> {
  readonly list: JobList<Job>;
  readonly totalCount: () => Promise<number> = lazy(() => this.list.count());
  readonly #request: RequestContext;
  readonly #first: number | undefined;
  readonly #last: number | undefined;
  readonly #after: Position | undefined;
  readonly #before: Position | undefined;
  #wasListed = false;

  constructor(request: RequestContext, list: JobList<Job>, { first, after, last, before }: PageArguments) {
    this.#request = request;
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
    return `${this.list.field}\0${this.list.scope.workspaceId}`;
  }

  get #size(): number {
    return Math.max(this.#first ?? 0, this.#last ?? 0);
  }

  #positionOf(argument: string, cursor: string | undefined): Position | undefined {
    const position = cursor === undefined ? undefined : decodeCursor(this.#name, cursor);
    if (position !== null) return position;
    throw clientError('BAD_USER_INPUT', `${this.list.field}: "${argument}" is not a cursor from this list.`);
  }

  #cursorOf(job: Job): string {
    return encodeCursor(this.#name, job);
  }

  /** The jobs between the cursors, in the list's order, with one more than the page holds if there is one. */
  readonly #candidates = lazy(async (): Promise<Job[]> => {
    this.#request.chargeRows(this.#size);
    const limit = this.#size + 1;
    if (this.#first !== undefined)
      return this.list.read({ isBackwards: false, from: this.#after, until: this.#before, limit });
    return (await this.list.read({ isBackwards: true, from: this.#before, until: this.#after, limit })).toReversed();
  });

  readonly #jobs = lazy(async (): Promise<Job[]> => {
    const jobs = (await this.#candidates()).slice(0, this.#first);
    return this.#last === undefined ? jobs : jobs.slice(Math.max(0, jobs.length - this.#last));
  });

  /** Listing the page again, as under an alias, multiplies what lies beneath it, so it is charged again. */
  async nodes(): Promise<Job[]> {
    if (this.#wasListed) this.#request.chargeRows(this.#size);
    this.#wasListed = true;
    const jobs = await this.#jobs();
    await this.#request.yieldBefore(jobs.length);
    // If other pages used up the request's rows meanwhile, going deeper would only multiply errors.
    this.#request.chargeRows(0);
    return jobs;
  }

  async #hasMore(size: number | undefined, from: Position | undefined, isBackwards: boolean): Promise<boolean> {
    if (size !== undefined) return (await this.#candidates()).length > size;
    return from !== undefined && (await this.list.read({ isBackwards, from, includesFrom: true, limit: 1 })).length > 0;
  }

  // The Relay plugin reads these two as properties.

  get edges(): Promise<Edge<Job>[]> {
    const cursorOf = (job: Job): string => this.#cursorOf(job);
    return this.nodes().then((jobs) => jobs.map((job) => new Edge(job, cursorOf)));
  }

  get pageInfo(): Promise<PageInfo> {
    return this.#pageInfo();
  }

  readonly #pageInfo = lazy(async (): Promise<PageInfo> => {
    const [jobs, hasNextPage, hasPreviousPage] = await Promise.all([
      this.#jobs(),
      this.#hasMore(this.#first, this.#before, false),
      this.#hasMore(this.#last, this.#after, true),
    ]);
    const cursorOf = (job: Job | undefined): string | null => (job ? this.#cursorOf(job) : null);
    return { hasNextPage, hasPreviousPage, startCursor: cursorOf(jobs[0]), endCursor: cursorOf(jobs.at(-1)) };
  });
}
