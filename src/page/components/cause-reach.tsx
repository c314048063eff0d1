import { Fragment, type VNode } from 'preact';
import { LARGEST_PAGE } from '../data/paging.js';
import type { Reach } from '../data/replies.js';
import { count, number } from '../format.js';
import type { Route } from '../route.js';
import { IncidentLink } from './cells.js';
import { Link } from './link.js';

/** How many incidents of each group the job's query asks for. */
const FIRST_INCIDENTS = 10;

interface Props {
  route: Route;
  /** Those of the group that the address names. */
  allIncidents: Reach['incidents'] | undefined;
}

function Incidents({ route, allIncidents, group }: Props & { group: Reach }): VNode {
  const name = `${group.retrying ? 'retrying' : 'dead'}-${group.signature}`;
  const showsAll = route.show === name && allIncidents !== undefined;
  const incidents = showsAll ? allIncidents : group.incidents;
  if (!incidents) return <div>The incidents cannot be looked up right now.</div>;

  function rest(others: number, isDeleted: boolean): VNode {
    if (isDeleted) return <span class="muted"> ({number(others)} deleted)</span>;
    if (showsAll) return <span class="muted"> and {number(others)} more, which the list of its jobs has</span>;
    return (
      <>
        {' and '}
        <Link to={{ ...route, show: name }} staysInPlace>
          {number(others)} more
        </Link>
      </>
    );
  }

  const others = group.incidentCount - incidents.length;
  return (
    <div>
      {incidents.map((incident, index) => (
        <Fragment key={index}>
          {index > 0 && ', '}
          <IncidentLink incident={incident} />
        </Fragment>
      ))}
      {others > 0 && rest(others, incidents.length < (showsAll ? LARGEST_PAGE : FIRST_INCIDENTS))}
    </div>
  );
}

function GroupLine(props: Props & { group: Reach }): VNode {
  const { type, signature, retrying, jobCount, incidentCount } = props.group;
  return (
    <li>
      <span class="name">{type}</span>:{' '}
      {retrying ? (
        <Link to={{ tab: 'backlog', cause: signature }}>{count(jobCount, 'job')} awaiting retry</Link>
      ) : (
        <Link to={{ cause: signature }} section="dead">
          {count(jobCount, 'dead job')}
        </Link>
      )}{' '}
      in {count(incidentCount, 'incident')}
      <Incidents {...props} />
    </li>
  );
}

/** Is it only this incident? The job's own group, and those of the same cause in other types and states. */
export function CauseReach({ cause, ...props }: Props & { cause: Reach & { related: Reach[] } }): VNode {
  return (
    <ul class="lines" aria-label="What this cause has hit">
      <li>
        <code class="whole-error">{cause.pattern}</code>
      </li>
      {[cause, ...cause.related].map((group) => (
        <GroupLine key={`${group.retrying} ${group.signature}`} group={group} {...props} />
      ))}
    </ul>
  );
}
