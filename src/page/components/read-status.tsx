import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { RequestError } from '../data/api.js';
import type { Reading, View } from '../data/use-read.js';
import { duration, exact } from '../format.js';
import { currentRoute, hasFilters, NO_FILTERS } from '../route.js';
import { Link } from './link.js';

const TICK_MS = 5000;
const FRESH_SECONDS = 60;
const OLD_SECONDS = 600;

/** When the figures were read, how long ago that is, and whether a read is under way. */
export function ReadTime({ reading: { data, receivedAt = 0, isLoading } }: { reading: Reading<View> }): VNode {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick(Date.now()), TICK_MS);
    return () => clearInterval(timer);
  }, []);
  const seconds = (Date.now() - receivedAt) / 1000;
  const minutes = Math.floor(seconds / 60);
  return (
    <>
      {isLoading && <span class="reading">Reading…</span>}
      {data && (
        <time class={seconds >= OLD_SECONDS ? 'badge warn' : undefined} dateTime={data.asOf} title={exact(data.asOf)}>
          {seconds < FRESH_SECONDS
            ? `Read at ${new Date(data.asOf).toLocaleTimeString()}`
            : `Read ${duration(60 * minutes)} ago`}
        </time>
      )}
    </>
  );
}

/** Why the screen could not be read, and the ways on from there. */
export function ReadError({ reading, error }: { reading: Reading<View>; error: Error }): VNode {
  const route = currentRoute();
  const failure = error instanceof RequestError ? error.failure : 'refused';
  const isWrongWorkspace = failure === 'forbidden' && route.workspace !== undefined && route.tab !== 'workspaces';
  return (
    <p class="notice bad" role="alert">
      <span>
        <strong>The queue could not be read.</strong>{' '}
        {isWrongWorkspace ? `There is no workspace "${route.workspace}" that you may read.` : error.message}{' '}
        {reading.data && 'What is shown is from the last read that worked.'}
      </span>
      {failure === 'forbidden' && <Link to={{ workspace: '' }}>Open your own workspace</Link>}
      {failure === 'refused' && !reading.data && hasFilters(route) && (
        <Link to={{ ...route, ...NO_FILTERS }}>Clear the filters</Link>
      )}
      {failure === 'signedOut' && (
        <button type="button" onClick={() => location.reload()}>
          Reload
        </button>
      )}
      <button type="button" onClick={reading.refresh}>
        Try again
      </button>
    </p>
  );
}
