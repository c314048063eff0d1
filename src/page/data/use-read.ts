import { useLayoutEffect, useRef, useState } from 'preact/hooks';

type Load<Data> = (signal: AbortSignal, shown: Data | undefined) => Promise<Data>;

interface State<Data> {
  data?: Data | undefined;
  /** The key that `data` was read for. */
  key?: string | undefined;
  error?: string;
  isLoading: boolean;
}

export interface Reading<Data> extends State<Data> {
  /** Whether `data` is for filters that have changed since. */
  isOutdated: boolean;
  refresh(): void;
  /** Reads more on top of what is shown. */
  extend(more: (signal: AbortSignal, shown: Data) => Promise<Data>): void;
}

/** Reads whenever `key` changes. One read is under way at a time, and a later one replaces it. */
export function useRead<Data>(key: string, load: Load<Data>): Reading<Data> {
  const [state, setState] = useState<State<Data>>({ isLoading: true });
  const latest = useRef({ key, load, state });
  latest.current = { key, load, state };
  const running = useRef<AbortController | null>(null);

  async function run(read: Load<Data>): Promise<void> {
    running.current?.abort();
    running.current = new AbortController();
    const { signal } = running.current;
    const { key, state } = latest.current;
    const shown = state.key === key ? state.data : undefined;
    setState({ data: state.data, key: state.key, isLoading: true });
    try {
      const data = await read(signal, shown);
      if (!signal.aborted) setState({ data, key, isLoading: false });
    } catch (error) {
      // What was read for other filters must not pass for the answer to these.
      if (!signal.aborted) setState({ data: shown, key, error: (error as Error).message, isLoading: false });
    }
  }

  useLayoutEffect(() => {
    void run(load);
    return () => running.current?.abort();
  }, [key]);

  return {
    ...state,
    isOutdated: state.key !== key,
    refresh: () => run(latest.current.load),
    extend: (more) => run((signal, shown) => (shown ? more(signal, shown) : latest.current.load(signal, shown))),
  };
}
