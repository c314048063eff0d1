import type { Plugin } from 'graphql-yoga';
import type { Awaitable, Viewer } from '../graphql/host.js';
import { FairSemaphore, type Release } from '../model/fair-semaphore.js';
import { readParams, sizeRequest } from './request-body.js';

const REQUESTS_AT_ONCE = 64;
const REQUESTS_PER_WORKSPACE = 8;
/** A request with a larger body takes a workspace's whole share, and keeps it for long enough to hold this rate. */
const SMALL_BYTES = 16_000;
const BYTES_PER_MS = 10_000;

/** Who sent a request. */
export interface Sender {
  /** Rejects if the host's `viewer` failed, which is reported on the fields that need one. */
  viewer: Promise<Viewer | null | undefined>;
  /** Null for a stranger. */
  workspaceId: string | null;
}

/** Whose turn a request takes. All strangers share one, under a name that no workspace can have. */
export function turnOf({ workspaceId }: Sender): string {
  return workspaceId ?? '';
}

/** Lets a few requests of each workspace in at a time. The others wait with their bodies unread, at almost no cost. */
export class Admission {
  readonly #viewerOf: (request: Request) => Awaitable<Viewer | null | undefined>;
  readonly #requests = new FairSemaphore({ capacity: REQUESTS_AT_ONCE, perKey: REQUESTS_PER_WORKSPACE });
  readonly #admitted = new WeakMap<Request, { sender: Sender; release: Release }>();

  constructor(viewerOf: (request: Request) => Awaitable<Viewer | null | undefined>) {
    this.#viewerOf = viewerOf;
  }

  readonly plugin: Plugin = {
    onRequestParse: ({ request, requestParser, setRequestParser, fetchAPI }) => {
      if (!requestParser) return;
      setRequestParser(async () => {
        const sized = await sizeRequest(request, fetchAPI.Request);
        const sender = await this.#identify(request);
        this.#admitted.set(request, { sender, release: await this.#enter(turnOf(sender), sized.bytes) });
        return readParams(() => requestParser(sized.request));
      });
    },
    onResponse: ({ request }) => {
      this.#admitted.get(request)?.release();
      this.#admitted.delete(request);
    },
  };

  async #enter(turn: string, bytes: number): Promise<Release> {
    if (bytes <= SMALL_BYTES) return this.#requests.acquire(turn);
    const release = await this.#requests.acquire(turn, REQUESTS_PER_WORKSPACE);
    return () => setTimeout(release, bytes / BYTES_PER_MS).unref();
  }

  async #identify(request: Request): Promise<Sender> {
    const viewer = Promise.try(() => this.#viewerOf(request));
    const workspaceId = (await viewer.catch(() => null))?.workspaceId;
    return { viewer, workspaceId: typeof workspaceId === 'string' && workspaceId ? workspaceId : null };
  }

  senderOf(request: Request): Sender {
    const admitted = this.#admitted.get(request);
    if (!admitted) throw new Error('The request was not admitted.');
    return admitted.sender;
  }
}
