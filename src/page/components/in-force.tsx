import type { VNode } from 'preact';
import type { Cause } from '../data/replies.js';
import type { Searched } from '../data/search.js';
import { hasFilters, NO_FILTERS, type Route, setFilters } from '../route.js';

interface View extends Searched {
  /** A job of the cause that is filtered by, which tells what that cause is. */
  ofCause?: { nodes: { failureGroup: Cause | null }[] };
}

function Change({ to, children }: { to: Route; children: string }): VNode {
  return (
    <button type="button" class="link" onClick={() => setFilters(to)}>
      {children}
    </button>
  );
}

/** Says what narrows a list where the filters' own fields do not, and offers to remove it. */
export function InForce({ route, view: { condition, found, ofCause } }: { route: Route; view: View }): VNode {
  if (found) {
    const byIds = route.ids ? 'ids' : 'search';
    const hasIgnored = hasFilters({ ...route, [byIds]: '' });
    return (
      <p class={found.missing.length > 0 || hasIgnored ? 'notice warn' : 'notice'} role="status">
        <span>
          Found by ID, in any state. {hasIgnored && 'The other filters are not applied. '}
          {found.missing.length > 0 && `Not found: ${found.missing.join(', ')}`}
        </span>
        {hasIgnored && <Change to={{ [byIds]: '' }}>Apply them instead</Change>}
        <Change to={NO_FILTERS}>Clear the filters</Change>
      </p>
    );
  }
  const cause = ofCause?.nodes[0]?.failureGroup;
  return (
    <>
      {route.cause && (
        <p class="notice info">
          <span>
            {cause ? (
              <>
                Only {cause.type} jobs with the cause <code>{cause.pattern}</code>
              </>
            ) : (
              'Only the jobs of one cause, which has none here any more.'
            )}
          </span>
          <Change to={{ cause: '' }}>Show every cause</Change>
        </p>
      )}
      {condition.incidentId && (
        <p class="notice info">
          <span>Only the jobs of the incident {condition.incidentId}.</span>
          <Change to={{ as: 'text' }}>Search for the text instead</Change>
        </p>
      )}
    </>
  );
}
