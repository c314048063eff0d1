import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { among } from './find-jobs.js';

/** The jobs of a list that can be ticked. It is a new object after each read. */
export interface Selectable {
  loadedIds: string[];
  /** For a list that goes on past the loaded rows. */
  all?: { count: number; readIds(): Promise<string[]> } | undefined;
  /** Reads which of the loaded jobs the list still covers. It is asked about these, and may give others too. */
  stillListed(jobIds: string[]): Promise<string[]>;
}

export interface Selection {
  ids: ReadonlySet<string>;
  hasAllLoaded: boolean;
  /** How many jobs the second step of Select All would take. Undefined when there is no such step. */
  matchingCount: number | undefined;
  /** Why that step failed. */
  error: string | undefined;
  toggle(jobId: string): void;
  toggleLoaded(): void;
  selectMatching(): void;
  untick(jobIds: string[]): void;
  /** The same as the list's, also for jobs that are not loaded. */
  stillListed(jobIds: string[]): Promise<string[]>;
}

interface State {
  ids: ReadonlySet<string>;
  /** Set after Select All, when rows that are not loaded are selected too. */
  readAllIds?: (() => Promise<string[]>) | undefined;
  error?: string;
}

/** Which jobs are ticked. A job that leaves the list leaves the selection, and a new `key` is another list. */
export function useSelection(key: string, list: Selectable | undefined): Selection {
  const [{ ids, readAllIds, error }, setState] = useState<State>({ ids: new Set() });
  /** Goes up with each choice that the person makes, so that a late reply cannot overrule one. */
  const choices = useRef(0);
  const loadedIds = list?.loadedIds ?? [];

  function choose(change: (before: State) => State): void {
    choices.current += 1;
    setState(change);
  }

  function keepOnly(listed: string[]): void {
    setState((before) => ({ ...before, ids: new Set(among(before.ids, listed)) }));
  }

  useLayoutEffect(() => choose(() => ({ ids: new Set() })), [key]);
  useLayoutEffect(() => {
    if (ids.size === 0) return;
    if (!readAllIds) return keepOnly(loadedIds);
    const asked = choices.current;
    // If this fails, the count stays as it was. An action checks its jobs again in any case.
    readAllIds().then(
      (listed) => asked === choices.current && keepOnly(listed),
      () => {},
    );
  }, [list]);

  async function selectMatching(): Promise<void> {
    const asked = choices.current;
    const readIds = list?.all?.readIds;
    const next = await readIds?.().then(
      (jobIds): State => ({ ids: new Set(jobIds), readAllIds: readIds }),
      ({ message }: Error): State => ({ ids, error: message }),
    );
    if (next && asked === choices.current) choose(() => next);
  }

  function change(edit: (ticked: Set<string>) => void): void {
    choose((before) => {
      const ticked = new Set(before.ids);
      edit(ticked);
      return { ids: ticked, readAllIds: ticked.size > 0 ? before.readAllIds : undefined };
    });
  }

  const hasAllLoaded = loadedIds.length > 0 && loadedIds.every((id) => ids.has(id));
  return {
    ids,
    hasAllLoaded,
    matchingCount: hasAllLoaded && list?.all && ids.size < list.all.count ? list.all.count : undefined,
    error,
    toggle: (jobId) => change((ticked) => ticked.delete(jobId) || ticked.add(jobId)),
    toggleLoaded: () => choose(() => ({ ids: new Set(hasAllLoaded ? [] : loadedIds) })),
    selectMatching,
    untick: (jobIds) =>
      change((ticked) => {
        for (const jobId of jobIds) ticked.delete(jobId);
      }),
    stillListed: async (jobIds) => readAllIds?.() ?? list?.stillListed(jobIds) ?? [],
  };
}
