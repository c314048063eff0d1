import type { VNode } from 'preact';
import type { Health } from '../data/replies.js';
import { count, duration, number } from '../format.js';
import { Link } from './link.js';

function figure(label: string, value: string, detail: string): VNode {
  return (
    <>
      <span>{label}</span> <strong>{value}</strong> <span class="detail">{detail}</span>
    </>
  );
}

export function HealthFigures({ totals }: Pick<Health, 'totals'>): VNode {
  const { processing, stalled, capacity, queued, awaitingRetry, dead, latency, oldestWaitingSeconds: oldest } = totals;
  return (
    <div class="figures">
      <Link class={stalled > 0 ? 'card alarming' : 'card'} to={{ tab: 'health' }} section="active">
        {figure('Workers active', number(processing - stalled), `of ${count(capacity, 'slot')}`)}
        {stalled > 0 && <span class="detail alarming">{count(stalled, 'job')} stopped: no answer from the worker</span>}
      </Link>
      <Link class="card" to={{ tab: 'backlog' }}>
        {figure('Queued', number(queued), oldest === null ? 'none due' : `oldest due for ${duration(oldest)}`)}
      </Link>
      <Link class="card" to={{ tab: 'health' }} section="retrying">
        {figure('Awaiting retry', number(awaitingRetry), 'among the queued')}
      </Link>
      <Link class={dead > 0 ? 'card alarming' : 'card'} to={{}} section="dead">
        {figure('Dead', number(dead), 'given up on')}
      </Link>
      <div class="card">
        {latency
          ? figure('Queue latency', duration(latency.p50Seconds), `median; 95% within ${duration(latency.p95Seconds)}`)
          : figure('Queue latency', '—', 'nothing started in 15 minutes')}
      </div>
    </div>
  );
}
