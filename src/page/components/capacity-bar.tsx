import type { VNode } from 'preact';
import type { Backlog } from '../data/replies.js';
import { count, number } from '../format.js';
import type { Tone } from './cells.js';

function moodOf({ capacity, availableSlots, queued }: Backlog['totals']): [Tone, string] {
  if (capacity === 0) return [queued > 0 ? 'bad' : 'plain', 'No worker is taking jobs'];
  if (availableSlots === 0) return ['bad', 'Every slot is busy'];
  return [availableSlots / capacity <= 0.25 ? 'warn' : 'good', `${count(availableSlots, 'slot')} free`];
}

/** Only running jobs fill the bar. Queued ones are a number beside it. */
export function CapacityBar({ totals }: Pick<Backlog, 'totals'>): VNode {
  const { processing, capacity, queued } = totals;
  const [tone, mood] = moodOf(totals);
  const share = processing === 0 ? 0 : Math.min(1, processing / capacity);
  return (
    <div class={`card capacity ${tone}`}>
      <strong>
        Running {number(processing)} / {number(capacity)} · {number(queued)} queued
      </strong>
      <span class="muted">{mood}</span>
      <div class="bar" aria-hidden="true">
        <div style={{ width: `${100 * share}%` }} />
      </div>
    </div>
  );
}
