import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Incident, Job, Retry } from '../data/replies.js';
import { exact, relative, stateOf } from '../format.js';
import { Link } from './link.js';

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain';

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Time({ time, asOf, children }: { time: string; asOf: string; children?: string }): VNode {
  return (
    <time dateTime={time} title={exact(time)}>
      {children ?? relative(time, asOf)}
    </time>
  );
}

/** The browser's own parser decides, so no spelling of "javascript:" gets through. */
function isWebAddress(url: string): boolean {
  return URL.canParse(url, location.href) && /^https?:$/.test(new URL(url, location.href).protocol);
}

export function IncidentLink({ incident }: { incident: Incident }): VNode {
  if (incident === 'unavailable') return <Badge tone="warn">Incident unavailable</Badge>;
  if (incident === null) return <span class="muted">No incident</span>;
  const title = incident.title || 'Untitled incident';
  return incident.url && isWebAddress(incident.url) ? <a href={incident.url}>{title}</a> : <span>{title}</span>;
}

export function JobName({ job }: { job: Job }): VNode {
  return (
    <>
      <Link class="job-link" to={{ job: job.jobId }}>
        <span class="name">{job.type}</span> <span class="muted">#{job.jobId}</span>
      </Link>
      {job.description && (
        <span class="detail clamp" title={job.description}>
          {job.description}
        </span>
      )}
    </>
  );
}

export function RetriedBy({ retry: { requestedBy, job } }: { retry: Retry }): VNode {
  return (
    <>
      Retried by {requestedBy}
      {job && (
        <>
          ; <Link to={{ job: job.jobId }}>the new job</Link> is {stateOf(job).toLowerCase()}
        </>
      )}
    </>
  );
}

const SHORT_LENGTH = 110;

export function ErrorText({ text }: { text: string | null }): VNode {
  const [isOpen, setOpen] = useState(false);
  const whole = text ?? '';
  const isLong = whole.length > SHORT_LENGTH;
  return (
    <>
      <code class={isOpen ? 'error open' : 'error'}>
        {isLong && !isOpen ? `${whole.slice(0, SHORT_LENGTH).toWellFormed()}…` : whole}
      </code>{' '}
      {isLong && (
        <button type="button" class="link" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isOpen ? 'Show less' : 'Show more'}
        </button>
      )}
    </>
  );
}
