import { createHash } from 'node:crypto';
import { shorten } from '../model/text.js';
import { CAUSED_BY } from './error-text.js';
import { removeSecrets } from './secrets.js';
import { maskVariableParts } from './variable-parts.js';

/** What the jobs of one type have in common when they failed the same way. */
export interface Cause {
  signature: string;
  pattern: string;
}

const PLACEHOLDER = '<(?:id|n|time|duration|size|address|email|text)>';
const PLACEHOLDERS = new RegExp(`${PLACEHOLDER}(?:(?:, ?|[-_.:/ ])?${PLACEHOLDER})*`, 'g');

/** An AggregateError with no message of its own only says that several addresses were tried. */
const BARE_AGGREGATE = /^AggregateError(?: \(code \w+\))?$/;

/** Leaves out what differs between errors of one cause even after masking. */
function essenceOf(links: string[]): string {
  const essences = links
    .filter((link) => links.length === 1 || !BARE_AGGREGATE.test(link))
    .map((link) => {
      const clauses = link
        .replaceAll('?<query>', '')
        // A hex id is sometimes all digits, and a list has any length.
        .replace(PLACEHOLDERS, '*')
        // A count may be one: "1 retry", "3 retries".
        .replace(/(\* [a-z]{2,20}?)(?:ies|y|e?s|e)\b/g, '$1')
        .split(/[;,:] /);
      return [...new Set(clauses)].join(', ');
    });
  // A fault may be told once for each address or item that met it, and in any order.
  return [...new Set(essences)].sort().join('\n');
}

/** A signature is a hash of the cause and then one of the type, so the groups of one cause are neighbours in an index. */
const CAUSE_LENGTH = 12;
const TYPE_LENGTH = 8;

function hashOf(text: string, length: number): string {
  return createHash('sha256').update(text).digest('hex').slice(0, length);
}

/** What the signatures of one cause start with, whatever their types. */
export function causePartOf(signature: string): string {
  return signature.slice(0, CAUSE_LENGTH);
}

export function causeOf(type: string, error: string): Cause {
  const masked = maskVariableParts(error).split(CAUSED_BY);
  const links = [...new Set(masked.map((link) => link.replace(/\s+/g, ' ')))];
  return {
    signature: hashOf(essenceOf(links), CAUSE_LENGTH) + hashOf(type, TYPE_LENGTH),
    pattern: shorten(links.join(' Caused by: '), 1000),
  };
}

/** For an error that an earlier release stored. It may hold what is taken for a secret today, and a new one would not. */
export function causeOfStored(type: string, error: string): Cause {
  return causeOf(type, error.split(CAUSED_BY).map(removeSecrets).join(CAUSED_BY));
}
