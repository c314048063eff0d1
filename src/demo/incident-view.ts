import type { Incident, Message } from './incidents.js';

export const DEAD_JOBS_QUERY: string = `query ($workspaceId: String!, $incidentId: String!) {
  workQueue(workspaceId: $workspaceId) {
    deadJobs(first: 500, filter: { incidentId: $incidentId }) {
      nodes {
        jobId type description attempts lastError
        retry { requestedBy job { __typename jobId ... on FinishedJob { outcome } } }
        failureGroup { jobCount incidentCount incidents { incidentId title url } }
      }
    }
  }
}`;

export interface DeadJob {
  jobId: string;
  type: string;
  description: string | null;
  attempts: number;
  lastError: string;
  retry: { requestedBy: string; job: { __typename: string; jobId: string; outcome?: string } | null } | null;
  failureGroup: {
    jobCount: number;
    incidentCount: number;
    incidents: { incidentId: string; title: string; url: string }[] | null;
  };
}

/** Markup, as opposed to text. */
class Html {
  readonly markup: string;

  constructor(markup: string) {
    this.markup = markup;
  }
}

function render(value: unknown): string {
  if (Array.isArray(value)) return value.map(render).join('');
  return value instanceof Html
    ? value.markup
    : String(value ?? '').replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

/** Whatever is put into this template stays text, unless it came from the template itself. */
function html(parts: TemplateStringsArray, ...values: unknown[]): Html {
  return new Html(String.raw({ raw: parts }, ...values.map(render)));
}

const STYLE = html`<style>
  :root { color-scheme: light dark; --muted: light-dark(#5b6472, #a0a9b8); --line: light-dark(#dfe3e9, #2c323d); --bad: light-dark(#b42318, #ff9b91); }
  body { font: 15px/1.5 Inter, system-ui, sans-serif; max-width: 46rem; margin: 2rem auto; padding: 0 1rem; }
  h1 { margin: .5rem 0 0; } h2 { margin-top: 2rem; font-size: 1.1rem; } h3 { margin: 0; font-size: 1rem; }
  article { border: 1px solid var(--line); border-radius: 10px; padding: 1rem; margin: .75rem 0; } article p { margin: .4rem 0; }
  pre { white-space: pre-wrap; overflow-wrap: anywhere; margin: .5rem 0; font-size: .85rem; }
  small, .muted { color: var(--muted); font-weight: 400; } .degraded, [role=alert] { color: var(--bad); font-weight: 600; }
  [role=alert] { border: 1px solid; border-radius: 10px; padding: .75rem 1rem; }
  button, input { font: inherit; padding: .3rem .7rem; } li { overflow-wrap: anywhere; }
</style>`;

const STATES: Record<string, string> = { QueuedJob: 'queued', ProcessingJob: 'running', DeadJob: 'dead too' };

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

function causeView(incident: Incident, { jobCount, incidentCount, incidents }: DeadJob['failureGroup']): Html {
  if (!incidents) return html`<p class="muted">The other incidents cannot be looked up right now.</p>`;
  if (incidentCount === 1) return html`<p class="muted">This cause has hit only this incident.</p>`;
  const others = incidents.filter(({ incidentId }) => incidentId !== incident.id);
  const links = others.map(
    ({ title, url }, index) => html`${index === 0 ? ' Also hit: ' : ', '}<a href="${url}">${title}</a>`,
  );
  return html`<p class="muted">The same cause is behind ${jobCount} dead jobs in ${incidentCount} incidents.${links}</p>`;
}

export function incidentView(
  incident: Incident,
  deadJobs: DeadJob[],
  conversation: Message[],
  alert: string | undefined,
): string {
  const investigationsFirst = deadJobs.toSorted(
    (a, b) => Number(b.type === 'investigation') - Number(a.type === 'investigation'),
  );
  const jobs = investigationsFirst.map(
    (job) => html`<article>
      <h3>${job.description} <small>${job.type} #${job.jobId}, ${job.attempts} ${job.attempts === 1 ? 'attempt' : 'attempts'}</small></h3>
      <pre>${job.lastError}</pre>
      ${causeView(incident, job.failureGroup)} ${retryView(incident, job)}
    </article>`,
  );
  return html`<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${incident.title}</title><link rel="icon" href="data:,">${STYLE}
    <main>
      <a href="/?workspace=${encodeURIComponent(incident.workspaceId)}">Work queue</a>
      <h1>${incident.title}</h1>
      <p>${incident.id} · The investigation is <span class="${incident.investigation}">${incident.investigation}</span></p>
      ${alert && html`<p role="alert">${alert}</p>`}
      <h2>Conversation</h2>
      <ul>${conversation.map(({ text, at }) => html`<li>${text} <small>${at.toISOString().slice(11, 19)} UTC</small></li>`)}</ul>
      <form method="post"><label>Note <input name="note" required maxlength="500"></label> <button>Add note</button></form>
      <h2>Dead jobs</h2>
      ${jobs.length > 0 ? jobs : html`<p class="muted">No job of this incident has been given up on.</p>`}
    </main>`.markup;
}
