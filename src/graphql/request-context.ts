import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import * as v from 'valibot';
import { LIMITS, ROW_WEIGHTS } from '../model/limits.js';
import { workspacesByUrgency } from '../read/health.js';
import type { Read } from '../read/reader.js';
import { batchReads } from '../read/scope.js';
import { name, parse } from '../validation/input.js';
import { clientError, readError } from './errors.js';
import type { Host, Viewer } from './host.js';
import { lazy } from './lazy.js';
import { WorkspaceLoaders } from './loaders.js';

/** Long enough for another request's round trips. */
const YIELD_MS = 60;

const viewerShape = v.nullish(v.looseObject({ workspaceId: name }, 'must be an object or null'));

/** Is told the length of a list that no argument sizes, before its items are resolved. It may throw. */
export type OnList = (field: string, length: number) => void;

/** What can make a row large. */
type Texts = Partial<Record<'description' | 'lastError' | 'error', string | null>>;

/** One request: who is asking, what has been read for them, and how much more they may ask for. */
export class RequestContext {
  /** Of the descriptions and errors, which are what makes a row large. */
  charactersRead: number = 0;
  readonly #host: Host;
  readonly #context: object;
  readonly #grants = new Map<string, Promise<boolean>>();
  readonly #workspaces = new Map<string, WorkspaceLoaders>();
  readonly #onList: OnList | undefined;
  readonly #batchedRead = batchReads((reads) => this.#read(reads));
  #lastRead: Promise<unknown> = Promise.resolve();
  #lastYield: Promise<void> = Promise.resolve();
  #rowsSinceYield = 0;
  #rows = 0;
  #hasEnded = false;

  constructor(host: Host, context: object, onList?: OnList) {
    this.#onList = onList;
    this.#host = host;
    this.#context = context;
  }

  readonly #viewer = lazy(async (): Promise<Viewer | null> => {
    const viewer = await this.#host.viewer(this.#context);
    parse('viewer', viewerShape, viewer);
    return viewer ?? null;
  });

  mayRead(workspaceId: string): Promise<boolean> {
    return this.#grants.getOrInsertComputed(workspaceId, async () => {
      const viewer = await this.#viewer();
      if (!viewer || !v.is(name, workspaceId)) return false;
      return (
        viewer.workspaceId === workspaceId ||
        viewer.mayReadAll === true ||
        (await viewer.mayRead?.(workspaceId)) === true
      );
    });
  }

  async #signedIn(): Promise<Viewer> {
    const viewer = await this.#viewer();
    if (!viewer) throw clientError('UNAUTHENTICATED', 'Sign in to see the work queue.');
    return viewer;
  }

  async mayReadAll(): Promise<boolean> {
    return (await this.#signedIn()).mayReadAll === true;
  }

  /** Checks the viewer, and gives the loaders of the workspaces that need attention most. */
  async enterMostUrgent(first: number): Promise<WorkspaceLoaders[]> {
    if (!(await this.mayReadAll()))
      throw clientError('FORBIDDEN', 'You may not read the work queues of all workspaces.');
    this.chargeRows(ROW_WEIGHTS.search + first);
    const workspaceIds = await workspacesByUrgency(this.#batchedRead, this.#host.reader.settings);
    return workspaceIds.slice(0, first).map((workspaceId) => this.within(workspaceId));
  }

  /** Checks the viewer, and gives the loaders of their own workspace or of another that they may read. */
  async enter(workspaceId: string | null | undefined): Promise<WorkspaceLoaders> {
    const viewer = await this.#signedIn();
    const wanted = workspaceId ?? viewer.workspaceId;
    if (!(await this.mayRead(wanted)))
      throw clientError('FORBIDDEN', 'You may not read the work queue of this workspace.');
    return this.within(wanted);
  }

  /** For the workspace of something that was reached through `enter` or `mayRead`. */
  within(workspaceId: string): WorkspaceLoaders {
    return this.#workspaces.getOrInsertComputed(workspaceId, () => {
      const scope = { read: this.#batchedRead, settings: this.#host.reader.settings, workspaceId };
      return new WorkspaceLoaders(this.#host, this.#context, scope, (rows) => this.chargeRows(rows));
    });
  }

  /** Reads in the turn of the viewer's own workspace, whichever workspaces the reads are about. */
  async #read(reads: readonly Read[]): Promise<unknown[][]> {
    const { reader } = this.#host;
    const viewer = await this.#viewer();
    if (this.#hasEnded) throw new Error('The request has been answered.');
    this.chargeRows(0);
    const reading = reader.run(viewer?.workspaceId ?? '', reads);
    this.#lastRead = Promise.allSettled([this.#lastRead, reading]).then(() => {});
    const results = await reading.catch((error) => Promise.reject(readError(error, reader.settings.log)));
    for (const rows of results as (Texts & { job?: Texts })[][]) {
      for (const row of rows) {
        const { description, lastError, error } = row.job ?? row;
        this.charactersRead += (description?.length ?? 0) + (lastError?.length ?? 0) + (error?.length ?? 0);
      }
    }
    return results;
  }

  /** An error can settle a reply while other fields still read. This stops those, and waits for the reads under way. */
  async end(): Promise<void> {
    this.#hasEnded = true;
    await this.#lastRead;
  }

  /** Resolves at once for a request's first rows. After each full page of them, it lets the process do other work. */
  yieldBefore(rows: number): Promise<void> {
    this.#rowsSinceYield += rows;
    if (this.#rowsSinceYield > LIMITS.pageSize) {
      this.#rowsSinceYield = rows;
      // The pause starts only once the rows before these have been resolved.
      this.#lastYield = this.#lastYield.then(() => setImmediate()).then(() => sleep(YIELD_MS));
    }
    return this.#lastYield;
  }

  /** Gives the list back, once the server has had its say on the length. */
  checkList<Item>(field: string, items: Item[]): Item[] {
    this.#onList?.(field, items.length);
    return items;
  }

  /**
   * Counts rows before they are read. This bounds the cycle from dead job to incident to dead jobs
   * in a host's schema too, whose server may set no limit of its own.
   */
  chargeRows(rows: number): void {
    this.#rows += rows;
    if (this.#rows > LIMITS.rowsPerRequest) {
      throw clientError(
        'BAD_USER_INPUT',
        `The request asks for more than the limit of ${LIMITS.rowsPerRequest} rows. Ask for smaller pages, or for fewer lists and searches.`,
      );
    }
  }
}

export type RequestOf = (context: object) => RequestContext;
