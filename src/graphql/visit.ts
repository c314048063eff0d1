import * as v from 'valibot';
import { name, parse } from '../model/input.js';
import { LIMITS } from '../model/limits.js';
import { clientError } from './errors.js';
import type { Host, Viewer } from './host.js';
import { lazy, lazyByKey } from './lazy.js';
import { WorkspaceLoaders } from './loaders.js';

const viewerShape = v.nullish(v.looseObject({ workspaceId: name }, 'must be an object or null'));

/** One request: who is asking, what has been read for them, and how much more they may ask for. */
export class Visit {
  readonly #host: Host;
  readonly #context: object;
  readonly #grants = lazyByKey<Promise<boolean>>();
  readonly #workspaces = lazyByKey<WorkspaceLoaders>();
  #rows = 0;

  constructor(host: Host, context: object) {
    this.#host = host;
    this.#context = context;
  }

  readonly #viewer = lazy(async (): Promise<Viewer | null> => {
    const viewer = await this.#host.viewer(this.#context);
    parse('viewer', viewerShape, viewer);
    return viewer ?? null;
  });

  mayRead(workspaceId: string): Promise<boolean> {
    return this.#grants(workspaceId, async () => {
      const viewer = await this.#viewer();
      if (!viewer || !v.is(name, workspaceId)) return false;
      return viewer.workspaceId === workspaceId || (await viewer.mayRead?.(workspaceId)) === true;
    });
  }

  /** The way in: the viewer's own workspace, or another that they may read. */
  async enter(workspaceId: string | null | undefined): Promise<WorkspaceLoaders> {
    const viewer = await this.#viewer();
    if (!viewer) throw clientError('UNAUTHENTICATED', 'Sign in to see the work queue.');
    const wanted = workspaceId ?? viewer.workspaceId;
    if (!(await this.mayRead(wanted)))
      throw clientError('FORBIDDEN', 'You may not read the work queue of this workspace.');
    return this.within(wanted);
  }

  /** For the workspace of something that was reached through `enter` or `mayRead`. */
  within(workspaceId: string): WorkspaceLoaders {
    return this.#workspaces(workspaceId, () => new WorkspaceLoaders(this.#host, this.#context, workspaceId));
  }

  /**
   * Counts rows before they are read. This bounds the cycle from dead job to incident to dead jobs
   * in a host's schema too, whose server may set no limit of its own.
   */
  spend(rows: number): void {
    this.#rows += rows;
    if (this.#rows > LIMITS.rowsPerRequest) {
      throw clientError(
        'BAD_USER_INPUT',
        `The request asks for more than the limit of ${LIMITS.rowsPerRequest} rows. Ask for smaller pages, or nest fewer lists.`,
      );
    }
  }
}

export type VisitOf = (context: object) => Visit;
