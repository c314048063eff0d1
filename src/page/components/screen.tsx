import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useLayoutEffect } from 'preact/hooks';
import { restorePlace } from '../browser/place.js';
import type { Reading, View } from '../data/use-read.js';
import { routeStore } from '../route.js';
import { useStore } from '../store.js';
import { Dock } from './dock.js';
import { ReadError, ReadTime } from './read-status.js';

interface ScreenProps {
  title: string;
  reading: Reading<View>;
  besideRefresh?: ComponentChildren;
  /** What stays in view at the bottom. */
  docked?: ComponentChildren;
  /** Leaves out even Undo. */
  isReadOnly?: boolean;
  children: ComponentChildren;
}

/** What every screen has: the heading, the age of the read, Refresh, what went wrong, and what actions have done. */
export function Screen({ title, reading, besideRefresh, docked, isReadOnly, children }: ScreenProps): VNode {
  const { data, error, isLoading, isOutdated } = reading;
  const visit = useStore(routeStore);
  const isReady = data !== undefined && !isOutdated;
  useEffect(() => {
    document.title = title;
  }, [title]);
  useLayoutEffect(() => {
    if (isReady) restorePlace();
  }, [visit, isReady]);

  return (
    <main tabIndex={-1} aria-busy={isLoading || isOutdated} data-ready={String(isReady)}>
      <div class="heading">
        <h1>{title}</h1>
        {data && <span class="workspace">{data.workspaceId}</span>}
        <span class="read muted">
          <ReadTime reading={reading} />
          {besideRefresh}
          <button type="button" onClick={reading.refresh}>
            Refresh
          </button>
        </span>
      </div>
      {error && <ReadError reading={reading} error={error} />}
      {children}
      <Dock isReadOnly={isReadOnly ?? false}>
        {error && data && <p class="stale badge bad">Not up to date: the last read failed</p>}
        {docked}
      </Dock>
    </main>
  );
}

interface SectionProps {
  id: string;
  title: string;
  reading: Pick<Reading<View>, 'data' | 'error' | 'isOutdated'>;
  /** Filters. They stay when the read fails, since one of them may be the cause. */
  tools?: ComponentChildren;
  children: ComponentChildren;
}

/** Shows its content only when there is data, so that a failure never looks like an empty queue. */
export function Section({ id, title, reading, tools, children }: SectionProps): VNode {
  return (
    <section id={id} class="card" tabIndex={-1} aria-labelledby={`${id}-title`}>
      <div class="card-head">
        <h2 id={`${id}-title`}>{title}</h2>
        {tools && <div class="tools">{tools}</div>}
      </div>
      {reading.data ? (
        <div class={reading.isOutdated ? 'outdated' : undefined}>{children}</div>
      ) : (
        <p class={reading.error ? 'empty' : 'empty loading'} role="status">
          {reading.error ? 'Not available.' : 'Loading…'}
        </p>
      )}
    </section>
  );
}
