import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Reading } from '../data/use-read.js';
import { exact } from '../format.js';
import { currentRoute, hrefOf, navigate, type Route } from '../route.js';

type AnyReading = Omit<Reading<{ workspaceId: string; asOf: string }>, 'extend'>;

interface ScreenProps {
  title: string;
  reading: AnyReading;
  besideRefresh?: VNode;
  children: ComponentChildren;
}

/** The heading, the time of the read, Refresh, and what went wrong. */
export function Screen({ title, reading, besideRefresh, children }: ScreenProps): VNode {
  const { data, error, isLoading } = reading;
  useEffect(() => {
    document.title = title;
  }, [title]);
  // A link to a section is followed before the section is there.
  useEffect(() => {
    if (data) document.getElementById(location.hash.slice(1))?.scrollIntoView();
  }, [data === undefined]);

  return (
    <main aria-busy={isLoading}>
      <div class="heading">
        <h1>{title}</h1>
        {data && <span class="workspace">{data.workspaceId}</span>}
        <span class="read muted">
          {data && (
            <time dateTime={data.asOf} title={exact(data.asOf)}>
              Read at {new Date(data.asOf).toLocaleTimeString()}
            </time>
          )}
          {besideRefresh}
          <button type="button" onClick={reading.refresh}>
            Refresh
          </button>
        </span>
      </div>
      {error && (
        <p class="notice bad sticky" role="alert">
          <span>
            <strong>The queue could not be read.</strong> {error}{' '}
            {data && 'What is shown is from the last read that worked.'}
          </span>
          <button type="button" onClick={reading.refresh}>
            Try again
          </button>
        </p>
      )}
      {children}
    </main>
  );
}

interface SectionProps {
  id: string;
  title: string;
  reading: AnyReading;
  /** Filters. They stay when the read fails, since one of them may be the cause. */
  tools?: ComponentChildren;
  children: ComponentChildren;
}

/** Shows its content only when there is data, so that a failure never looks like an empty queue. */
export function Section({ id, title, reading, tools, children }: SectionProps): VNode {
  return (
    <section id={id} class="card" aria-labelledby={`${id}-title`}>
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

interface LinkProps {
  tab: Route['tab'];
  section?: string;
  isCurrent?: boolean;
  class?: string;
  children: ComponentChildren;
}

/** A link to a screen of the same workspace. */
export function Link({ tab, section, isCurrent, class: className, children }: LinkProps): VNode {
  const href = hrefOf({ workspace: currentRoute().workspace, tab }, section);
  function follow(event: MouseEvent): void {
    // The browser itself opens new tabs, and scrolls within the screen.
    if (event.metaKey || event.ctrlKey || event.shiftKey || (section && tab === currentRoute().tab)) return;
    event.preventDefault();
    navigate(href);
  }
  return (
    <a href={href} class={className} aria-current={isCurrent ? 'page' : undefined} onClick={follow}>
      {children}
    </a>
  );
}
