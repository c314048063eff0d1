import { Fragment, type VNode } from 'preact';
import type { Reach } from '../data/replies.js';
import { count, number } from '../format.js';
import type { Route } from '../route.js';
import { IncidentLink } from './cells.js';
import { Link } from './link.js';

interface Props {
  route: Route;
  /** How many incidents of each group were asked for. */
  asked: number;
}

function OtherIncidents({ route, asked, group }: Props & { group: Reach }): VNode | null {
  const named = group.incidents?.length ?? 0;
  const rest = group.incidentCount - named;
  if (!group.incidents) return <span>The incidents cannot be looked up right now.</span>;
  if (rest <= 0) return null;
  if (named < asked) return <span class="muted"> ({number(rest)} deleted)</span>;
  if (route.show === 'all') return <span class="muted"> and {number(rest)} more, which the list of its jobs has</span>;
  return (
    <>
      {' and '}
      <Link to={{ ...route, show: 'all' }} staysInPlace>
        {number(rest)} more
      </Link>
    </>
  );
}

function GroupLine(props: Props & { group: Reach }): VNode {
  const { type, signature, retrying, jobCount, incidentCount, incidents } = props.group;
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
      <div>
        {incidents?.map((incident, index) => (
          <Fragment key={index}>
            {index > 0 && ', '}
            <IncidentLink incident={incident} />
          </Fragment>
        ))}
        <OtherIncidents {...props} />
      </div>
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
