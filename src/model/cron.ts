import { Cron } from 'croner';

export interface CronRule {
  cron: string;
  timeZone: string;
}

/**
 * The first matching time after the given one, or null if there is none. It throws for an expression that is not valid.
 * When the clocks change, a fixed time of day matches once, and an expression with a wildcard follows the real time.
 */
export function nextCronTime({ cron, timeZone }: CronRule, after: Date): Date | null {
  const options = {
    timezone: timeZone,
    mode: '5-or-6-parts',
    fixedTimeRule: 'no-wildcard',
    // Accepts "0/15", which many schedulers do.
    sloppyRanges: true,
  } as const;
  return new Cron(cron, options).nextRun(after);
}
