import type { VNode } from 'preact';
import type { BacklogView } from '../data/read-backlog.js';
import type { ListedJob, WaitReason } from '../data/replies.js';
import { count, number } from '../format.js';
import type { Tone } from './cells.js';

const NAMED_KINDS = 3;

/** Why a due job cannot have a slot that is free. */
const OBSTACLES: Partial<Record<WaitReason, string>> = {
  AT_CAPACITY: 'its own slots are full',
  LIMITED: 'at its limit',
  PAUSED: 'paused',
  NO_WORKER: 'no worker',
  DRAINING: 'draining',
};

/** The kinds of listed jobs that are due and held. They are taken from the rows, so the two cannot disagree. */
function heldKinds(jobs: ListedJob[]): string[] {
  const kinds = jobs.flatMap((job) => {
    const obstacle = job.__typename === 'QueuedJob' && OBSTACLES[job.waitReason];
    return obstacle ? `${job.type}${job.agent ? ` on ${job.agent}` : ''} (${obstacle})` : [];
  });
  return [...new Set(kinds)];
}

function moodOf({ totals, lists, found }: BacklogView): [Tone, string] {
  const { capacity, availableSlots, queued, stalled } = totals;
  if (capacity === 0) return [queued + stalled > 0 ? 'bad' : 'plain', 'No worker is taking jobs'];
  if (availableSlots === 0) return ['bad', 'Every slot is busy'];
  const free = `${count(availableSlots, 'slot')} free`;
  const held = heldKinds((found ?? lists).jobs.nodes);
  if (held.length === 0) return [availableSlots / capacity <= 0.25 ? 'warn' : 'good', free];
  const others = held.length > NAMED_KINDS ? ` and ${number(held.length - NAMED_KINDS)} more` : '';
  return ['warn', `${free}, but not for ${held.slice(0, NAMED_KINDS).join(', ')}${others}`];
}

/** Only running jobs fill the bar. Queued ones are a number beside it. */
export function CapacityBar({ view }: { view: BacklogView }): VNode {
  const { processing, stalled, capacity, queued } = view.totals;
  const running = processing - stalled;
  const [tone, mood] = moodOf(view);
  const share = running === 0 ? 0 : Math.min(1, running / capacity);
  return (
    <div class={`card capacity ${tone}`}>
      <strong>
        Running {number(running)} / {number(capacity)} · {number(queued)} queued
        {stalled > 0 && <span class="alarming"> · {number(stalled)} stopped</span>}
      </strong>
      <span class="muted">{mood}</span>
      <div class="bar" aria-hidden="true">
        <div style={{ width: `${100 * share}%` }} />
      </div>
    </div>
  );
}
