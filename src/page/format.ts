const NUMBER = new Intl.NumberFormat('en-US');
const EXACT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long' });

export function number(value: number): string {
  return NUMBER.format(value);
}

export function count(value: number, noun: string): string {
  return `${number(value)} ${noun}${value === 1 ? '' : 's'}`;
}

const UNITS: [label: string, seconds: number][] = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
];

/** The two largest units, as in "3m 20s", or the nearest whole number of the largest. */
export function duration(seconds: number, units: 1 | 2 = 2): string {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  const [, largest = 1] = UNITS.find(([, size]) => seconds >= size) ?? [];
  const step = units === 1 ? largest : 1;
  const whole = Math.round(seconds / step) * step;
  const first = UNITS.findIndex(([, size]) => whole >= size);
  return UNITS.map(
    ([label, size], index) => [Math.floor((whole % (UNITS[index - 1]?.[1] ?? Infinity)) / size), label] as const,
  )
    .slice(first, first + units)
    .filter(([amount]) => amount > 0)
    .map(([amount, label]) => `${amount}${label}`)
    .join(' ');
}

/** Relative to the database's clock at the read, so the browser's own clock cannot make an age negative. */
export function relative(time: string, asOf: string): string {
  const seconds = (Date.parse(asOf) - Date.parse(time)) / 1000;
  if (Math.abs(seconds) < 1) return 'just now';
  return seconds > 0 ? `${duration(seconds, 1)} ago` : `in ${duration(-seconds, 1)}`;
}

export function exact(time: string | number): string {
  return EXACT.format(new Date(time));
}

/** "NO_WORKERS" as "No workers". */
export function words(value: string): string {
  return value.charAt(0) + value.slice(1).toLowerCase().replaceAll('_', ' ');
}

const STATES: Record<string, string> = { QueuedJob: 'Queued', ProcessingJob: 'Running', DeadJob: 'Dead' };

export function stateOf(job: { __typename: string; outcome?: string; worker?: object | null }): string {
  if (job.worker === null) return 'Stopped';
  return STATES[job.__typename] ?? words(job.outcome ?? '');
}
