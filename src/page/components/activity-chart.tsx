import type { VNode } from 'preact';
import type { Summary } from '../data/replies.js';
import { count } from '../format.js';

const HEIGHT = 28;
const STEP = 2.5;

/** One bar a minute: completed jobs, with failed attempts on top. */
export function ActivityChart({ points }: { points: Summary['activity'] }): VNode {
  const peak = Math.max(1, ...points.map(({ completed, failedAttempts }) => completed + failedAttempts));
  // One failure among thousands must still show.
  const heightOf = (jobs: number): number => (jobs === 0 ? 0 : Math.max(2, (jobs / peak) * (HEIGHT - 2)));
  const bar = (minute: number, base: number, jobs: number): string =>
    `M${(minute + 0.5) * STEP} ${HEIGHT - base}v${-heightOf(jobs)}`;
  const total = (key: keyof Summary['activity'][number]): number => points.reduce((sum, point) => sum + point[key], 0);
  const label = `Last hour: ${count(total('completed'), 'job')} completed, ${count(total('failedAttempts'), 'attempt')} failed`;
  const width = points.length * STEP;

  return (
    <svg class="chart" viewBox={`0 0 ${width} ${HEIGHT + 1}`} role="img" aria-label={label}>
      <title>{label}</title>
      <path class="axis" d={`M0 ${HEIGHT + 0.5}h${width}`} />
      <path class="completed" d={points.map(({ completed }, minute) => bar(minute, 0, completed)).join('')} />
      <path
        class="failed"
        d={points.map((point, minute) => bar(minute, heightOf(point.completed), point.failedAttempts)).join('')}
      />
    </svg>
  );
}
