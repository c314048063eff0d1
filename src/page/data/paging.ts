import type { Connection } from './replies.js';

export const PAGE: number = 50;
export const LARGEST_PAGE: number = 500;
/** How many rows more than were asked for a list may grow by, to keep its last row. */
const MOST_EXTRA_ROWS = 2000;

interface Row {
  jobId: string;
}

type ReadPage<Node> = (
  page: { first: number; after: string | null; before?: string },
  signal?: AbortSignal,
) => Promise<Connection<Node>>;

/** The rows of a connection that have been loaded. Its `totalCount` is of the same read as the screen's other figures. */
export interface List<Node extends Row = Row> extends Connection<Node> {
  /** How many pages the reader has asked for. */
  pages: number;
  readPage: ReadPage<Node>;
}

/** How far a list has been loaded. */
export interface Depth {
  pages: number;
  endCursor: string | null;
}

/** By the list's name. */
export type Depths = Record<string, Depth>;

/** How many rows a screen's own query should ask for. */
export function firstRows(depth: Depth | undefined): number {
  return Math.min(PAGE * (depth?.pages ?? 1), LARGEST_PAGE);
}

/** A list that has no further pages. */
export function wholeList<Node extends Row>(nodes: Node[]): List<Node> {
  const connection = { nodes, totalCount: nodes.length, pageInfo: { hasNextPage: false, endCursor: null } };
  return { ...connection, pages: 1, readPage: async () => connection };
}

/** A job that moved between the two reads is listed once. */
function join<Node extends Row>(list: List<Node>, next: Connection<Node>): List<Node> {
  const known = new Set(list.nodes.map(({ jobId }) => jobId));
  const nodes = [...list.nodes, ...next.nodes.filter(({ jobId }) => !known.has(jobId))];
  const endCursor = next.pageInfo.endCursor ?? list.pageInfo.endCursor;
  return { ...list, nodes, pageInfo: { hasNextPage: next.pageInfo.hasNextPage, endCursor } };
}

async function withRows<Node extends Row>(list: List<Node>, rows: number, signal?: AbortSignal): Promise<List<Node>> {
  const first = Math.min(rows, LARGEST_PAGE);
  return join(list, await list.readPage({ first, after: list.pageInfo.endCursor }, signal));
}

export async function withNextPage<Node extends Row>(list: List<Node>, signal: AbortSignal): Promise<List<Node>> {
  return list.pageInfo.hasNextPage ? { ...(await withRows(list, PAGE, signal)), pages: list.pages + 1 } : list;
}

/** Reads on to the row with this cursor, which new rows may have pushed down, or to where it was. */
async function downTo<Node extends Row>(start: List<Node>, last: string, signal?: AbortSignal): Promise<List<Node>> {
  let list = start;
  for (let extra = 0; extra < MOST_EXTRA_ROWS; extra += LARGEST_PAGE) {
    const above = await list.readPage({ first: LARGEST_PAGE, after: list.pageInfo.endCursor, before: last }, signal);
    list = join(list, above);
    if (above.nodes.length < LARGEST_PAGE) break;
  }
  const next = await list.readPage({ first: 1, after: list.pageInfo.endCursor }, signal);
  if (next.pageInfo.endCursor === last) return join(list, next);
  return { ...list, pageInfo: { ...list.pageInfo, hasNextPage: next.nodes.length > 0 } };
}

/** Goes on from a first page to as many pages as were loaded before, and at least to the last row of those. */
export async function readList<Node extends Row>(
  firstPage: Connection<Node>,
  readPage: ReadPage<Node>,
  depth: Depth | undefined,
  signal?: AbortSignal,
): Promise<List<Node>> {
  let list: List<Node> = { ...firstPage, pages: depth?.pages ?? 1, readPage };
  while (list.pageInfo.hasNextPage && list.nodes.length < PAGE * list.pages) {
    list = await withRows(list, PAGE * list.pages - list.nodes.length, signal);
  }
  const { hasNextPage, endCursor } = list.pageInfo;
  return hasNextPage && depth?.endCursor && depth.endCursor !== endCursor
    ? downTo(list, depth.endCursor, signal)
    : list;
}
