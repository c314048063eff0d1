import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Cause, Summary } from '../data/replies.js';
import { count, number } from '../format.js';
import { setFilters } from '../route.js';
import { Link } from './link.js';

const FIRST_CAUSES = 6;

function CauseText({ cause: { type, pattern, jobCount, incidentCount } }: { cause: Cause }): VNode {
  return (
    <>
      <strong>{number(jobCount)}</strong>
      <code title={pattern}>{pattern}</code>
      <span class="detail">
        {type} · {count(incidentCount, 'incident')}
      </span>
    </>
  );
}

interface CausesProps {
  legend: string;
  causes: Cause[];
  card: (cause: Cause) => VNode;
}

function Causes({ legend, causes, card }: CausesProps): VNode | null {
  const [showsAll, setShowsAll] = useState(false);
  if (causes.length === 0) return null;
  return (
    <fieldset class="causes">
      <legend>{legend}</legend>
      {causes.slice(0, showsAll ? undefined : FIRST_CAUSES).map(card)}
      {causes.length > FIRST_CAUSES && (
        <div class="cause-links">
          <button type="button" class="link" onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? 'Fewer causes' : 'More causes'}
          </button>
        </div>
      )}
    </fieldset>
  );
}

/** Each narrows the dead jobs below it. */
export function DeadCauses({ causes, chosen }: { causes: Cause[]; chosen: string | undefined }): VNode {
  const card = (cause: Cause): VNode => (
    <button
      key={cause.signature}
      type="button"
      class="cause"
      aria-pressed={cause.signature === chosen}
      onClick={() => setFilters({ cause: cause.signature === chosen ? '' : cause.signature })}
    >
      <CauseText cause={cause} />
    </button>
  );
  return <Causes legend="Largest causes" causes={causes} card={card} />;
}

export function failingTypes(summaries: Summary[]): string[] {
  return summaries.filter(({ health }) => health.status === 'FAILING').map(({ type }) => type);
}

/** Each opens its jobs in the backlog. Those of a type whose verdict is FAILING come first. */
export function RetryingCauses({ causes, summaries }: { causes: Cause[]; summaries: Summary[] }): VNode {
  const failing = failingTypes(summaries);
  const isFailing = ({ type }: Cause): boolean => failing.includes(type);
  const card = (cause: Cause): VNode => (
    <Link
      key={cause.signature}
      class={isFailing(cause) ? 'cause failing' : 'cause'}
      to={{ tab: 'backlog', cause: cause.signature }}
    >
      <CauseText cause={cause} />
    </Link>
  );
  const ordered = causes.toSorted((a, b) => Number(isFailing(b)) - Number(isFailing(a)));
  return <Causes legend="Largest causes among the jobs that await a retry" causes={ordered} card={card} />;
}
