import { type Html, html } from './html.js';
import { type DeadJob, type FailureGroup, type IncidentJobs, NAMED_INCIDENTS } from './incident-jobs.js';
import type { Incident, Message } from './incidents.js';

const STYLE = html`<style>
  :root { color-scheme: light dark; --muted: light-dark(#5b6472, #a0a9b8); --line: light-dark(#dfe3e9, #2c323d); --bad: light-dark(#b42318, #ff9b91); }
  body { font: 15px/1.5 Inter, system-ui, sans-serif; max-width: 46rem; margin: 2rem auto; padding: 0 1rem; }
  h1 { margin: .5rem 0 0; } h2 { margin-top: 2rem; font-size: 1.1rem; } h3 { margin: 0; font-size: 1rem; }
  article { border: 1px solid var(--line); border-radius: 10px; padding: 1rem; margin: .75rem 0; } article p { margin: .4rem 0; }
  pre { white-space: pre-wrap; overflow-wrap: anywhere; margin: .5rem 0; font-size: .85rem; }
  small, .muted { color: var(--muted); font-weight: 400; } .degraded, [role=alert] { color: var(--bad); font-weight: 600; }
  [role=alert] { border: 1px solid; border-radius: 10px; padding: .75rem 1rem; }
  button, input { font: inherit; padding: .3rem .7rem; } li { overflow-wrap: anywhere; }
  article ul { margin: .25rem 0 .6rem; padding-left: 1.2rem; } summary { cursor: pointer; }
  /* A retry loads the page anew. The second half of a double click must not hit the button that is then under the pointer. */
  article button { animation: settle 1s step-end; } @keyframes settle { from { pointer-events: none; } }
</style>`;

const STATES: Record<string, string> = { QueuedJob: 'queued', ProcessingJob: 'running', DeadJob: 'dead too' };

const SHORT_ERROR = 300;

const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? '' : 's'}`;

/** An address in the incident's workspace. */
function addressOf(path: string, { workspaceId }: Incident, parameters: Record<string, string> = {}): string {
  return `${path}?${new URLSearchParams({ workspace: workspaceId, ...parameters })}`;
}

function errorView(error: string): Html {
  if (error.length <= SHORT_ERROR) return html`<pre>${error}</pre>`;
  return html`<pre>${error.slice(0, SHORT_ERROR).toWellFormed()}…</pre>
    <details><summary>The whole error</summary><pre>${error}</pre></details>`;
}

function retryView(incident: Incident, { jobId, type, retry }: DeadJob): Html {
  if (!retry) {
    return html`<form method="post">
      <input type="hidden" name="jobId" value="${jobId}"><input type="hidden" name="version" value="${incident.version}">
      <button>Retry ${type}</button>
    </form>`;
  }
  const { job, requestedBy } = retry;
  const fate = job
    ? `job #${job.jobId} is ${job.outcome?.toLowerCase() ?? STATES[job.__typename]}`
    : 'its job has been pruned';
  return html`<p>Retried by ${requestedBy}: ${fate}.</p>`;
}

function groupView(incident: Incident, jobId: string, group: FailureGroup): Html {
  const { signature, type, retrying, jobCount, incidentCount, incidents } = group;
  const jobs = retrying ? `${count(jobCount, 'job')} awaiting retry` : count(jobCount, 'dead job');
  const figures = `${type}: ${jobs} in ${count(incidentCount, 'incident')}`;
  if (!incidents) return html`<li>${figures}, which cannot be looked up right now.</li>`;
  const names = incidents.map(({ incidentId, title, url }, index) => {
    const name = incidentId === incident.id ? 'this one' : html`<a href="${url}">${title}</a>`;
    return html`${index === 0 ? ': ' : ', '}${name}`;
  });
  const rest = incidentCount - incidents.length;
  const show = `${retrying ? 'retrying' : 'dead'}-${signature}`;
  const more = html` and <a href="${addressOf('/', incident, { job: jobId, show })}#cause">${rest} more</a>`;
  return html`<li>${figures}${names}${rest > 0 && (incidents.length < NAMED_INCIDENTS ? ` (${rest} deleted)` : more)}</li>`;
}

/** Is it only this incident? That is asked of every type, and of failing jobs as well as dead ones. */
function causeView(incident: Incident, { jobId, failureGroup }: DeadJob): Html {
  const groups = [failureGroup, ...failureGroup.related];
  const isOnlyHere = groups.every(
    ({ incidentCount, incidents }) =>
      incidentCount === 0 || (incidentCount === 1 && incidents?.[0]?.incidentId === incident.id),
  );
  return html`<p class="muted">${isOnlyHere ? 'This cause has hit only this incident.' : 'What this cause has hit:'}</p>
    <ul class="muted">${groups.map((group) => groupView(incident, jobId, group))}</ul>`;
}

function deadJobsView(incident: Incident, { deadJobs, deadCount, nextCursor }: IncidentJobs): Html {
  if (deadCount === 0) return html`<p class="muted">No job of this incident has been given up on.</p>`;
  const articles = deadJobs.map(
    (job) => html`<article id="job-${job.jobId}">
      <h3>${job.description} <small>${job.type} <a href="${addressOf('/', incident, { job: job.jobId })}">#${job.jobId}</a>, ${count(job.attempts, 'attempt')}</small></h3>
      ${errorView(job.lastError)} ${causeView(incident, job)} ${retryView(incident, job)}
    </article>`,
  );
  const older = nextCursor && html`<a href="${addressOf('', incident, { after: nextCursor })}">Older dead jobs</a>`;
  const paging = html`<p>Showing ${deadJobs.length} of ${deadCount}. <a href="${addressOf('', incident)}">Newest</a> ${older}</p>`;
  return html`${deadJobs.length < deadCount && paging} ${articles} ${deadJobs.length < deadCount && paging}`;
}

export function incidentView(
  incident: Incident,
  jobs: IncidentJobs,
  conversation: Message[],
  alert: string | undefined,
): string {
  const { investigation } = jobs;
  return html`<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${incident.title}</title><link rel="icon" href="data:,">${STYLE}
    <main>
      <a href="${addressOf('/', incident)}">Work queue</a>
      <h1>${incident.title}</h1>
      <p>${incident.id} · The investigation is <span class="${investigation}">${investigation ?? 'no longer on record'}</span></p>
      ${alert && html`<p role="alert">${alert}</p>`}
      <h2>Conversation</h2>
      <ul>${conversation.map(({ text, at }) => html`<li>${text} <small>${at.toISOString().slice(11, 19)} UTC</small></li>`)}</ul>
      <form method="post"><label>Note <input name="note" required maxlength="500"></label> <button>Add note</button></form>
      <h2>Dead jobs</h2>
      ${deadJobsView(incident, jobs)}
    </main>`.markup;
}
