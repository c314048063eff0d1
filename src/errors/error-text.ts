import { inspect } from 'node:util';
import { LIMITS } from '../model/limits.js';
import { shorten, toStorable } from '../model/text.js';
import { codesOf, type Fields, isObject, reasonsOf, statusOf } from './error-details.js';
import { REDACTED, removeSecrets } from './secrets.js';

const MAX_LINKS = 6;
export const CAUSED_BY: string = '\nCaused by: ';
/** How much of one message is searched for secrets. Four times what can be kept, so the cut is far out of sight. */
const SEARCHED_LENGTH = 4 * LIMITS.errorLength;

/** A line of a stack trace, also where JSON has escaped its line break. It shows the paths of a machine. */
const STACK_FRAME =
  /(?:\r?\n|\\{1,2}n)[ \t]{1,40}at (?:(?!\\n).){1,500}?(?::\d+:\d+\)?|<anonymous>\)|\((?:index \d+|native)\))/g;

/** Some clients put a whole web page, or the whole exchange as JSON, into their message. */
const WHOLE_REPLY = /(?:<!doctype html|<html).*|: \{"response":\{.*/is;

function withoutWholeReply(message: string): string {
  return message.replace(WHOLE_REPLY, (reply) => {
    if (reply.startsWith(':')) return '';
    const title = /<title>([^<]{1,200})</i.exec(reply)?.[1];
    if (title) return `a web page, "${title.trim()}"`;
    return /<\/html>|<body/i.test(reply) ? 'a web page' : reply;
  });
}

function isError(value: unknown): boolean {
  return value instanceof Error || Error.isError(value);
}

function isEmpty(value: unknown): boolean {
  return (
    value === undefined || value === null || (isObject(value) && !isError(value) && Object.keys(value).length === 0)
  );
}

/** The thrown value and its causes, outermost first. */
export function chainOf(thrown: unknown, { withAggregated }: { withAggregated: boolean }): unknown[] {
  const chain = new Set([thrown]);
  for (const link of chain) {
    if (!isObject(link)) continue;
    const wrapped = [link.error, link.err, link.original, link.originalError].filter(isError);
    const aggregated = withAggregated && Array.isArray(link.errors) ? link.errors.slice(0, MAX_LINKS) : [];
    for (const cause of [link.cause, ...wrapped, ...aggregated]) {
      if (!isEmpty(cause) && chain.size < MAX_LINKS) chain.add(cause);
    }
  }
  return [...chain];
}

/** Drizzle and postgres attach a failed query's values to the error, and the server may quote them. */
function boundValuesOf(link: unknown): string[] {
  const values = isObject(link) && 'query' in link ? (link.params ?? link.parameters) : null;
  if (!Array.isArray(values)) return [];
  // Shorter values would match ordinary words.
  return values.slice(0, 200).filter((value) => typeof value === 'string' && value.length >= 6);
}

function printed(value: unknown): string {
  return inspect(value, { depth: 3, breakLength: Infinity, maxArrayLength: 20, maxStringLength: SEARCHED_LENGTH });
}

function headlineOf(error: Fields): string {
  const name = typeof error.name === 'string' ? error.name : 'Error';
  const { message = '' } = error;
  const text = typeof message === 'string' ? withoutWholeReply(message) : printed(message);
  if (!text.trim()) return name;
  return name === 'Error' || name === 'PermanentError' ? text : `${name}: ${text.slice(0, SEARCHED_LENGTH)}`;
}

/** One link of the chain: its message, then the reasons, code and status that the message does not give. */
function describe(link: unknown, makeSafe: (text: string) => string): string {
  if (typeof link === 'string' && link.trim()) return makeSafe(link);
  const isErrorLike = isObject(link) && (isError(link) || typeof link.message === 'string' || statusOf(link));
  if (!isErrorLike) return makeSafe(`A value that is not an Error was thrown: ${printed(link)}`);

  // Each part is made safe by itself, so that a secret at the end of one does not take the next with it.
  const headline = makeSafe(headlineOf(link));
  const reasons = reasonsOf(link)
    .map(makeSafe)
    .filter((reason) => !headline.includes(reason));
  const text = [headline, ...reasons].join(': ');
  const codes = [...codesOf(link).map((code) => ['code', code]), ['status', statusOf(link)]]
    .filter(([, value]) => typeof value === 'number' || (typeof value === 'string' && !text.includes(value)))
    .map(([key, value]) => makeSafe(`${key} ${value}`));
  return codes.length > 0 ? `${text} (${codes.join(', ')})` : text;
}

function safeText(text: string, boundValues: string[], redact?: (text: string) => string): string {
  const searched = text.slice(0, SEARCHED_LENGTH).replace(STACK_FRAME, '');
  const unbound = boundValues.reduce((rest, value) => rest.replaceAll(value, REDACTED), searched);
  // The host goes first, while its secrets are still whole.
  const redacted: unknown = redact ? redact(unbound) : unbound;
  if (typeof redacted !== 'string') {
    Promise.resolve(redacted).catch(() => {});
    throw new TypeError('redact must return a string');
  }
  const safe = removeSecrets(redacted.slice(0, 2 * SEARCHED_LENGTH));
  // Redaction can shrink a text until the cut shows, and a secret cut in two no longer looks like one.
  const showsCut = text.length >= SEARCHED_LENGTH && safe.length < 2 * LIMITS.errorLength;
  return toStorable(showsCut ? `${safe.slice(0, safe.lastIndexOf(' ') + 1)}…` : safe).trim();
}

/** Turns anything that was thrown into text that is safe to store, log and show. It never throws. */
export function errorText(thrown: unknown, redact?: (text: string) => string): string {
  try {
    const chain = chainOf(thrown, { withAggregated: true });
    const boundValues = chain.flatMap(boundValuesOf);
    const makeSafe = (text: string): string => safeText(text, boundValues, redact);
    const links = [...new Set(chain.map((link) => describe(link, makeSafe)))];
    const whole = links.join(CAUSED_BY);
    if (whole.length <= LIMITS.errorLength) return whole;
    // The point is often in the last cause, so a long first message may not crowd it out.
    const share = Math.floor((LIMITS.errorLength - CAUSED_BY.length * (links.length - 1)) / links.length);
    return links.map((link) => shorten(link, share)).join(CAUSED_BY);
  } catch {
    return 'The error is withheld, because reading it or the redact option failed.';
  }
}

/** The same for a line of the host's that others will read, such as a job's progress. It never throws. */
export function safeLine(line: unknown, redact?: (text: string) => string): string {
  try {
    return safeText(typeof line === 'string' ? line : printed(line), [], redact);
  } catch {
    return 'The text is withheld, because reading it or the redact option failed.';
  }
}
