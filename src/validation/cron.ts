import * as v from 'valibot';
import { nextCronTime } from '../model/cron.js';
import { LIMITS } from '../model/limits.js';
import { show } from '../model/text.js';
import { name, type Schema, text } from './input.js';

/** "0 9, 17 * * mon-fri," as "0 9,17 * * mon-fri". Left alone, the space after the comma would make six fields of it. */
function tidy(expression: string): string {
  const fields = expression
    .replace(/\s+/g, ' ')
    .replace(/ ?,[ ,]*(?=\w)/g, ',')
    .split(' ');
  return fields
    .map((field) => field.split(',').filter(Boolean).join(','))
    .filter(Boolean)
    .join(' ');
}

function faultOf(cron: string): string | null {
  // The library would take this for a single date.
  if (cron.includes(':')) return 'it has a colon';
  const fields = cron.split(' ').length;
  if (!cron.startsWith('@') && fields !== 5 && fields !== 6)
    return 'it needs five fields, or six with the seconds first';
  try {
    return nextCronTime({ cron, timeZone: 'UTC' }, new Date()) ? null : 'no time matches it';
  } catch (error) {
    return (error as Error).message.replace(/^\w+: |\.$/g, '');
  }
}

export const cronExpression: Schema<string> = v.pipe(
  text(LIMITS.cronLength),
  v.transform(tidy),
  v.rawTransform(({ dataset: { value }, addIssue }) => {
    const fault = faultOf(value);
    if (fault) addIssue({ message: `must be a cron expression such as "0 2 * * *", got ${show(value)}: ${fault}` });
    return value;
  }),
);

export const timeZone: Schema<string> = v.pipe(
  name,
  v.trim(),
  v.rawTransform(({ dataset: { value }, addIssue }) => {
    try {
      const known = new Intl.DateTimeFormat('en', { timeZone: value }).resolvedOptions().timeZone;
      // Only the letter case is mended. Node would also turn "Asia/Kolkata" into its old name.
      return known.toLowerCase() === value.toLowerCase() ? known : value;
    } catch {
      addIssue({ message: `must be an IANA time zone such as "Europe/Berlin", got ${show(value)}` });
      return value;
    }
  }),
);
