import { createHash } from 'node:crypto';
import { STATUS_CODES } from 'node:http';
import { shorten } from './text.js';

/** What dead jobs of one type have in common when they failed the same way. */
export interface Cause {
  signature: string;
  pattern: string;
}

const MONTH = '(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}';
const WEEKDAY = '(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? )?';
const ZONE = String.raw`(?: ?[AP]M)?(?: ?(?:Z|UTC|GMT)\b)?(?:[+-]\d\d(?::?\d\d)?)?(?: \([A-Za-z ]{1,40} Time\))?`;
const CLOCK = String.raw`\d{1,2}:\d\d(?::\d\d(?:[.,]\d{1,9})?)?${ZONE}`;
const DATE = String.raw`\d{4}[-/]\d\d[-/]\d\d|\d{1,2}/\d{1,2}/\d{4}|${WEEKDAY}(?:\d{1,2} ${MONTH} \d{4}|${MONTH} \d{1,2},? \d{4})`;
const AMOUNT = String.raw`\d{1,20}(?:[.,]\d{1,20}){0,6} ?`;
const TIME_UNIT = '(?:(?:milli|micro|nano)?sec(?:ond)?s?|min(?:ute)?s?|hours?|hrs?|days?|[nµum]s|[smhd])';

/** Shapes that span several words or hold punctuation. Each has a bounded reach, which keeps the time linear. */
const SHAPES: [RegExp, string][] = [
  [/(?<![\w.+:/-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,6}/g, '<email>'],
  [/(?<![\da-f])[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/gi, '<id>'],
  [/\b(?:\d{1,3}\.){3}\d{1,3}(?::\d{1,5})?\b|\blocalhost(?::\d{1,5})?/g, '<address>'],
  [/\[[\da-f]{0,4}(?::[\da-f]{0,4}){2,7}\](?::\d{1,5})?/gi, '<address>'],
  [
    /(?<![\w:])(?:[\da-f]{1,4}(?::[\da-f]{1,4}){5,8}|(?:[\da-f]{1,4}:){0,6}[\da-f]{0,4}::(?:<address>|[\da-f]{1,5}(?::[\da-f]{1,5}){0,6}))(?![\w:])/gi,
    '<address>',
  ],
  [new RegExp(String.raw`\b(?:(?:${DATE})(?:(?:T|,? (?:at )?)${CLOCK})?|${CLOCK})(?!\d)`, 'g'), '<time>'],
  [new RegExp(String.raw`(?<![\w.-])(?:${AMOUNT}${TIME_UNIT}){1,4}\b`, 'g'), '<duration>'],
  [new RegExp(String.raw`(?<![\w.-])${AMOUNT}(?:[kKMGT]i?[Bb]|B|bytes?)\b`, 'g'), '<size>'],
  // JSON.parse quotes the text around the fault, which differs from reply to reply.
  [/(?:\.\.\.)?"[\s\S]{0,60}"(?:\.\.\.)?(?= is not valid JSON)/g, '<text>'],
  [/(?<=\/[^\s?]{0,200})\?[\w%[\].-]{1,100}=[^\s"')]*/g, '?<query>'],
  [/(\/(?:tmp|var\/folders)\/)[^\s"']+/g, '$1<id>'],
  [/(\b(?:[a-z]{1,20}[ _-](?:id|ID)|id|ID|[a-z]{1,20}Id)["']?(?:[:=] ?["']?| ["']))[\w-]+/g, '$1<id>'],
];

/** A word or number, with the marks that hold an id or a decimal together. */
const TOKEN = /(?:(?<![\w>])-(?=\d))?[A-Za-z\d]+(?:(?:[-_]{1,2}|(?<=\d)[.,](?=\d))[A-Za-z\d]+)*/g;
const NUMBER = /^-?\d[\d.,]*$/;
/** Names and codes that happen to hold a digit. */
const FIXED_NAME =
  /^(?:[sS]3|[eE][cC]2|utf-?\d+|UTF-?\d+|sha-?\d+|SHA-?\d+|[mM][dD]5|[oO][aA]uth2|[iI][pP]v[46]|[xX]509|base64|k8s|v\d|(?:int|float)\d+|E\d{3,5}|E2BIG|(?:ERR|ORA|SQL|TS|AADSTS|HTTP)[-_]?\d{1,7}|P\d{4}|(?:ERR|UND|SSL)_[A-Z\d_]+)$/;
const BEFORE_CODE =
  /(?:\b(?:code|errno|sqlstate|status|signal|exit(?:ed)?(?: with)?)|(?:status|error|exit|err)_?code)["']?\s?[:=[(]?\s?["']?$/i;
const BEFORE_STATUS =
  /(?:\b(?:https?(?:\/[\d.]+)?|\w*error|response|(?:responded|replied|answered|failed|rejected)(?: with)?|returned|got|received|with)(?: an?)?\s?[:=(]?\s?|(?:^|: |[[(]|-> ?|→ ?|(?:GET|POST|PUT|PATCH|DELETE) \S+ ))$/i;
const COUNTED_NOUN = /^ (?!(?:status|as|was|is|has)\b)[a-z]+s\b|^ (?:of|out of)\b/;

/** Whether the number says what went wrong, as a status or an error code does. */
function isCode(token: string, before: string, after: string): boolean {
  if (BEFORE_CODE.test(before) && !/\b(?:zip|postal) code\W*$/i.test(before)) return token.length <= 24;
  const reason = /^\d{3}$/.test(token) ? STATUS_CODES[token] : undefined;
  if (reason && after.replace(/^\W{1,3}/, '').startsWith(reason)) return true;
  if (COUNTED_NOUN.test(after)) return false;
  if (/^-?\d{1,6}$/.test(token) && /\berror #?$/i.test(before)) return true;
  const isStatus = reason !== undefined || /^5[23]\d$/.test(token);
  return isStatus && (BEFORE_STATUS.test(before) || /^ (?:error|status|response)\b/i.test(after));
}

/** Whether letters alone look drawn at random, as part of a hex or base-62 id can be. */
function looksRandom(token: string): boolean {
  return token.split(/[-_]/).some((part, index) => {
    if (/^[a-f]{8,}$/.test(part)) return true;
    if (part.length < 8 || !/[a-z]/.test(part) || !/.[A-Z]/.test(part)) return false;
    const wordLetters = part.match(/[A-Z]?(?=[a-z]{0,3}[aeiouy])[a-z]{3,}/g)?.join('').length ?? 0;
    // After a prefix such as "inc_", mixed case is enough. On its own it may be a camelCase name.
    return index > 0 || wordLetters < part.length / 2;
  });
}

function maskToken(token: string, offset: number, text: string): string {
  if (!/\d/.test(token)) return token.length >= 8 && looksRandom(token) ? '<id>' : token;
  if (FIXED_NAME.test(token)) return token;
  const end = offset + token.length;
  if (isCode(token, text.slice(Math.max(0, offset - 80), offset), text.slice(end, end + 40))) return token;
  // A constraint's or column's name may hold a digit, as in "users_address2_key".
  if (/\b(?:constraint|column|relation) "$/.test(text.slice(Math.max(0, offset - 12), offset))) return token;
  return NUMBER.test(token) ? '<n>' : '<id>';
}

const PLACEHOLDER = '<(?:id|n|time|duration|size|address|email|text)>';
const PLACEHOLDERS = new RegExp(`${PLACEHOLDER}(?:(?:, ?|[-_.:/ ])?${PLACEHOLDER})*`, 'g');

/** Sets aside what varies from job to job, and keeps what went wrong. */
export function causeOf(type: string, error: string): Cause {
  const pattern = SHAPES.reduce((text, [shape, placeholder]) => text.replace(shape, placeholder), error)
    .replace(TOKEN, maskToken)
    .replace(/\s+/g, ' ');
  // A hex id is sometimes all digits, a list has any length, and a count may be one. None of that is a cause.
  const essence = pattern
    .replaceAll('?<query>', '')
    .replace(PLACEHOLDERS, '*')
    .replace(/(\* [a-z]{2,20}?)(?:ies|y|e?s|e)\b/g, '$1');
  const signature = createHash('sha256').update(`${type}\0${essence}`).digest('hex').slice(0, 20);
  return { signature, pattern: shorten(pattern, 1000) };
}
