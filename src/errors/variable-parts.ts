import { looksRandom } from './randomness.js';

/** Importing `node:http` would load Node's whole HTTP client too, which takes longer than the rest of the package. */
function reasonOfStatus(status: string): string | undefined {
  return process.getBuiltinModule('node:http').STATUS_CODES[status];
}

const MONTH = '(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}';
const WEEKDAY = '(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? )?';
const ZONE = String.raw`(?: ?[AP]M)?(?: ?(?:Z|UTC|GMT)\b)?(?:[+-]\d\d(?::?\d\d)?)?(?: \([A-Za-z ]{1,40} Time\))?`;
const CLOCK = String.raw`\d{1,2}:\d\d(?::\d\d(?:[.,]\d{1,9})?)?${ZONE}`;
const DATE = String.raw`\d{4}[-/]\d\d[-/]\d\d|\d{1,2}/\d{1,2}/\d{4}|${WEEKDAY}(?:\d{1,2} ${MONTH} \d{4}|${MONTH} \d{1,2},? \d{4})`;
const AMOUNT = String.raw`\d{1,20}(?:[.,]\d{1,20}){0,6} ?`;
const TIME_UNIT = '(?:(?:milli|micro|nano)?sec(?:ond)?s?|min(?:ute)?s?|hours?|hrs?|days?|[nµum]s|[smhd])';

/**
 * The variable parts that span several words or hold punctuation, each with its placeholder. To set aside a
 * new one, add a row. Each has a bounded reach, which keeps the time linear.
 */
const SHAPES: [RegExp, string][] = [
  // Whether an id was taken for a secret depends on chance, so both count as an id.
  [/\[redacted\]/g, '<id>'],
  // A key of which the service shows only the ends
  [/(?<![\w*-])[\w-]{0,24}\*{3,200}\w{0,8}/g, '<id>'],
  // Whatever is called an id is one, as in `request ID E068:1718` and `"traceId":"abcdef"`.
  [
    /(\b(?:[a-z]{1,20}[ _-]?(?:ID|Id)|(?:[a-z]{1,20}[ _-])?id|ID)\\?["']?(?:[:=] ?\\?["']?| ["']))[\w+/=-]+(?:[:.]{1,2}[\w-]+)*/g,
    '$1<id>',
  ],
  [/(?<![\w.+:/-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,6}/g, '<email>'],
  [/(?<![\da-f])[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/gi, '<id>'],
  [/(?<![\w:])[\dA-F]{4,8}(?::[\dA-F]{3,8}){2,7}(?![\w:])/g, '<id>'],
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

/** Node's own errors end with the argument that they refuse, which may happen to look like a status. */
function isRefusedArgument(before: string, after: string): boolean {
  return /\. Received (?:type \w+ \()?$/.test(before) && /^\)?\.? \(code ERR_/.test(after);
}

/** Whether the number says what went wrong, as a status or an error code does. */
function isCode(token: string, before: string, after: string): boolean {
  if (BEFORE_CODE.test(before) && !/\b(?:zip|postal) code\W*$/i.test(before)) return token.length <= 24;
  const reason = /^\d{3}$/.test(token) ? reasonOfStatus(token) : undefined;
  if (reason && after.replace(/^\W{1,3}/, '').startsWith(reason)) return true;
  if (COUNTED_NOUN.test(after) || isRefusedArgument(before, after)) return false;
  if (/^-?\d{1,6}$/.test(token) && /\berror #?$/i.test(before)) return true;
  const isStatus = reason !== undefined || /^5[23]\d$/.test(token);
  return isStatus && (BEFORE_STATUS.test(before) || /^ (?:error|status|response)\b/i.test(after));
}

/** The text before the name of something that many jobs share, such as a model or a column. */
const BEFORE_NAME =
  /\b(?:model|engine|deployment|region|module|package|constraint|column|relation|table|function|property|field)(?:[ _]?name)?\\?["']?[:=]? ?\\?["'`]?$/i;
const NAME_WORD = /^(?:[A-Z]?[a-z]{2,}|[A-Z]{2,})$/;
/** As in "gpt-4o", "llama3" and "o1". */
const VERSION_WORD = /^(?:\d{1,3}[a-z]|[a-z]\d|[a-z]{4,}\d)$/;

/** Masks a token that holds a digit, unless it is a name. In a name of several words, only the numbers are masked. */
function maskUnlessName(token: string, before: string): string {
  const parts = token.split(/[-_]+/);
  const words = parts.filter((part) => NAME_WORD.test(part) && (part.length <= 3 || !looksRandom(part))).length;
  const isMadeOfWords = parts.every((part) => NAME_WORD.test(part) || VERSION_WORD.test(part) || NUMBER.test(part));
  const hasRandomPart = parts.some((part) => part.length >= 8 && looksRandom(part));
  if (hasRandomPart) return '<id>';
  if (BEFORE_NAME.test(before) && (isMadeOfWords || /["'`]$/.test(before))) return token;
  const hasVersion = token.includes('-') && parts.slice(1).some((part) => VERSION_WORD.test(part));
  const isName = isMadeOfWords && (words >= 2 || hasVersion);
  return isName ? token.replace(/(?<![^-_])[\d.,]+(?![^-_])/g, '<n>') : '<id>';
}

/** Letters alone can be an id too, as when a hex or base-62 one happens to have no digit. */
function isIdWithoutDigits(token: string): boolean {
  return token.split(/[-_]/).some((part, index) => {
    if (/^[a-f]{8,}$/.test(part)) return true;
    const isMixedCase = part.length >= 8 && /[a-z]/.test(part) && /.[A-Z]/.test(part);
    // After a prefix such as "cus_", mixed case is enough. On its own it may be a camelCase name.
    return isMixedCase && (index > 0 || looksRandom(part));
  });
}

function maskToken(token: string, offset: number, text: string): string {
  if (!/\d/.test(token)) return token.length >= 8 && isIdWithoutDigits(token) ? '<id>' : token;
  const before = text.slice(Math.max(0, offset - 80), offset);
  const after = text.slice(offset + token.length, offset + token.length + 40);
  if (FIXED_NAME.test(token) || isCode(token, before, after)) return token;
  return NUMBER.test(token) ? '<n>' : maskUnlessName(token, before);
}

/** Puts placeholders for what varies from job to job, and keeps what went wrong. */
export function maskVariableParts(error: string): string {
  return SHAPES.reduce((text, [shape, placeholder]) => text.replace(shape, placeholder), error).replace(
    TOKEN,
    maskToken,
  );
}
