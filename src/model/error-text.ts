import { inspect } from 'node:util';
import { LIMITS } from './limits.js';
import { REDACTED, removeSecrets } from './secrets.js';
import { shorten, toStorable } from './text.js';

const MAX_LINKS = 6;
const JOINT = '\nCaused by: ';
/** How much of one message is searched for secrets. Four times what can be kept, so the cut is far out of sight. */
const SEARCHED_LENGTH = 4 * LIMITS.errorLength;

type Fields = Record<string, unknown>;

function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null;
}

/** The thrown value and its causes, outermost first. */
function chainOf(thrown: unknown): unknown[] {
  const chain = new Set([thrown]);
  for (const link of chain) {
    if (!isObject(link)) continue;
    const causes = [link.cause, ...(Array.isArray(link.errors) ? link.errors.slice(0, MAX_LINKS) : [])];
    for (const cause of causes) {
      if (cause !== undefined && cause !== null && chain.size < MAX_LINKS) chain.add(cause);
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

function describe(link: unknown): string {
  if (typeof link === 'string' && link.trim()) return link.slice(0, SEARCHED_LENGTH);
  if (!isObject(link) || typeof link.message !== 'string') {
    const options = { depth: 3, breakLength: Infinity, maxArrayLength: 20, maxStringLength: SEARCHED_LENGTH };
    // Inspecting an Error would print its stack, and with it the paths of this machine.
    if (link instanceof Error) return `${link.name}: ${inspect(link.message, options)}`;
    return `A value that is not an Error was thrown: ${inspect(link, options)}`;
  }
  const message = link.message.slice(0, SEARCHED_LENGTH);
  const name = typeof link.name === 'string' ? link.name : 'Error';
  const isGeneric = name === 'Error' || name === 'PermanentError';
  const head = message.trim() ? `${isGeneric ? '' : `${name}: `}${message}` : name;
  const status = link.status ?? link.statusCode ?? (isObject(link.response) ? link.response.status : undefined);
  // A DOMException's numeric code only repeats its name.
  const codes = Object.entries({ code: link instanceof DOMException ? undefined : link.code, status })
    .filter(([, value]) => typeof value === 'number' || (typeof value === 'string' && !head.includes(value)))
    .map(([key, value]) => `${key} ${value}`);
  return codes.length > 0 ? `${head} (${codes.join(', ')})` : head;
}

function makeSafe(description: string, boundValues: string[], redact?: (text: string) => string): string {
  const searched = description.slice(0, SEARCHED_LENGTH);
  const unbound = boundValues.reduce((text, value) => text.replaceAll(value, REDACTED), searched);
  // The host goes first, while its secrets are still whole.
  const redacted: unknown = redact ? redact(unbound) : unbound;
  if (typeof redacted !== 'string') {
    Promise.resolve(redacted).catch(() => {});
    throw new TypeError('redact must return a string');
  }
  const safe = removeSecrets(redacted.slice(0, 2 * SEARCHED_LENGTH));
  // Redaction can shrink a text until the cut shows, and a secret cut in two no longer looks like one.
  const showsCut = description.length >= SEARCHED_LENGTH && safe.length < 2 * LIMITS.errorLength;
  return toStorable(showsCut ? `${safe.slice(0, safe.lastIndexOf(' ') + 1)}…` : safe).trim();
}

/** Turns anything that was thrown into text that is safe to store, log and show. It never throws. */
export function errorText(thrown: unknown, redact?: (text: string) => string): string {
  try {
    const chain = chainOf(thrown);
    const boundValues = chain.flatMap(boundValuesOf);
    const links = [...new Set(chain.map((link) => makeSafe(describe(link), boundValues, redact)))];
    const whole = links.join(JOINT);
    if (whole.length <= LIMITS.errorLength) return whole;
    // The point is often in the last cause, so a long first message may not crowd it out.
    const share = Math.floor((LIMITS.errorLength - JOINT.length * (links.length - 1)) / links.length);
    return links.map((link) => shorten(link, share)).join(JOINT);
  } catch {
    return 'The error is withheld, because reading it or the redact option failed.';
  }
}
