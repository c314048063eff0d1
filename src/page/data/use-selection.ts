import { useLayoutEffect, useState } from 'preact/hooks';

export interface Selection {
  ids: ReadonlySet<string>;
  hasAllLoaded: boolean;
  toggle(jobId: string): void;
  toggleLoaded(): void;
  set(jobIds: string[]): void;
}

/** Which jobs are ticked. Other filters are another list, so a new `key` clears it. */
export function useSelection(key: string, loadedIds: string[]): Selection {
  const [ids, setIds] = useState<ReadonlySet<string>>(new Set());
  const set = (jobIds: string[]): void => setIds(new Set(jobIds));
  useLayoutEffect(() => set([]), [key]);
  const hasAllLoaded = loadedIds.length > 0 && loadedIds.every((id) => ids.has(id));
  return {
    ids,
    hasAllLoaded,
    set,
    toggleLoaded: () => set(hasAllLoaded ? [] : loadedIds),
    toggle: (jobId) =>
      setIds((before) => {
        const after = new Set(before);
        if (!after.delete(jobId)) after.add(jobId);
        return after;
      }),
  };
}
