import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { saveDepths, savedDepths } from '../browser/place.js';
import type { Route } from '../route.js';
import { actionsEnded } from './actions.js';
import { type Depths, type List, withNextPage } from './paging.js';
import type { Head } from './replies.js';
import { noteViewer } from './viewer.js';

/** All that a screen shows. Its figures and ages are those of one read, made at `asOf`. */
export interface View extends Head {
  lists?: Record<string, List>;
}

export interface ReadRequest<Data> {
  route: Route;
  signal?: AbortSignal;
  /** What is on screen for the same route. */
  shown: Data | undefined;
  depths: Depths;
}

export interface Source<Data> {
  read(request: ReadRequest<Data>): Promise<Data>;
  /**
   * Whether its lists are of the past, newest first. Older rows are then added as they are, and Refresh starts from the
   * newest. Any other list changes all the time, so Load more reads the whole screen again, and Refresh keeps the rows.
   */
  isHistory?: boolean;
}

/** A read that is younger than this needs no repeating before a page is added to it. */
const FRESH_MS = 3000;

interface State<Data> {
  data?: Data | undefined;
  /** The route that `data` was read for. */
  key?: string;
  /** When `data` arrived, by the browser's clock. */
  receivedAt?: number;
  /** Why `data` is missing or old. Only a read of the whole screen clears it. */
  error?: Error | undefined;
  /** A Load more that failed. */
  pageError?: { list: string; message: string } | undefined;
  isLoading: boolean;
}

export interface Reading<Data> extends State<Data> {
  /** Whether `data` is for filters that have changed since. */
  isOutdated: boolean;
  refresh(): void;
  loadMore(list: string): void;
  /** Reads what is shown once more, without showing it. */
  peek(): Promise<Data>;
}

export function keyOf(route: Route): string {
  return JSON.stringify({ ...route, workspace: undefined });
}

function depthsOf(view: View | undefined): Depths {
  const lists = Object.entries(view?.lists ?? {});
  return Object.fromEntries(
    lists.map(([name, { pages, pageInfo }]) => [name, { pages, endCursor: pageInfo.endCursor }]),
  );
}

/** Reads a screen whenever its route changes, and after each action. One read is under way at a time, and a later one replaces it. */
export function useRead<Data extends View>(source: Source<Data>, route: Route): Reading<Data> {
  const [state, setState] = useState<State<Data>>({ isLoading: true });
  const key = keyOf(route);
  const shown = state.key === key ? state.data : undefined;
  const depths = shown ? depthsOf(shown) : savedDepths();
  const running = useRef<AbortController | null>(null);

  async function run(steps: (signal: AbortSignal) => Promise<void>): Promise<void> {
    running.current?.abort();
    running.current = new AbortController();
    const { signal } = running.current;
    setState((before) => ({ ...before, isLoading: true }));
    await steps(signal);
    update(signal, { isLoading: false });
  }

  function update(signal: AbortSignal, changes: Partial<State<Data>>): void {
    if (signal.aborted) return;
    if (changes.data) saveDepths(depthsOf(changes.data));
    setState((before) => ({ ...before, ...changes }));
  }

  async function readScreen(signal: AbortSignal, wanted: Depths): Promise<Data | undefined> {
    try {
      const data = await source.read({ route, signal, shown, depths: wanted });
      if (!signal.aborted) noteViewer(data);
      update(signal, { data, key, receivedAt: Date.now(), error: undefined, pageError: undefined });
      return data;
    } catch (error) {
      // What was read for other filters must not pass for the answer to these.
      update(signal, { data: shown, key, error: error as Error });
      return undefined;
    }
  }

  async function addPage(signal: AbortSignal, name: string): Promise<void> {
    const isFresh = !state.error && Date.now() - (state.receivedAt ?? 0) < FRESH_MS;
    const view = source.isHistory || isFresh ? shown : await readScreen(signal, depths);
    const list = view?.lists?.[name];
    if (!view || !list) return;
    try {
      const lists = { ...view.lists, [name]: await withNextPage(list, signal) };
      update(signal, { data: { ...view, lists }, pageError: undefined });
    } catch (error) {
      update(signal, { pageError: { list: name, message: (error as Error).message } });
    }
  }

  const readTo = (wanted: Depths): void => void run(async (signal) => void (await readScreen(signal, wanted)));

  useLayoutEffect(() => {
    readTo(savedDepths());
    return () => running.current?.abort();
  }, [key]);
  useLayoutEffect(() => actionsEnded.subscribe(() => readTo(depths)));

  return {
    ...state,
    isOutdated: state.key !== key,
    refresh: () => readTo(source.isHistory && shown ? {} : depths),
    loadMore: (name) => void run((signal) => addPage(signal, name)),
    peek: () => source.read({ route, shown, depths }),
  };
}
