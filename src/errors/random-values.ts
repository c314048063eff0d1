import { looksRandom } from './randomness.js';

const SHORTEST_SECRET = 20;

/** Ids that can be told by their own shape. */
const ID_SHAPES: RegExp[] = [
  // A UUID, perhaps with words around it
  /^(?:[a-z]{1,20}[-_]){0,4}[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}(?:[-_][a-z\d]{1,12}){0,4}$/i,
  // A commit hash, or a hex id that is too short for a key
  /^(?:[\da-f]{40}|(?:[a-z]{1,20}[-_])?[\da-f]{1,24})$/,
  // A ULID
  /^(?:[a-z]{1,12}[-_])?0[\dA-HJKMNP-TV-Z]{25}$/,
  // A W3C or X-Ray trace header
  /^(?:00-[\da-f]{32}-[\da-f]{16}-\d\d|1-[\da-f]{8}-[\da-f]{24})$/,
  // An id that starts with what it names, as in "req_011CPx…"
  /^(?:req|request|trace|span|msg|evt|event|run|job|task|inc|org|proj|user|cus|acct|file|batch|call|resp|thread)[-_]/,
];

/** The end of the text before a value, when that calls the value an id: `requestId: "`, "trace ", "/commits/". */
const CALLED_AN_ID =
  /(?:(?:\b|_)ids?(?:-\d)?|(?:request|trace|span|correlation|host|event|message)ids?|\b(?:request|trace|traceparent|span|commits?|revision|ref|object|container|incident|job|ray)|sha\d*|md5|hash|digest|checksum|etag)\W{1,6}$/i;
const CALLED_AN_ID_IN_CAMEL_CASE = /[a-z]I[dD]s?\W{1,6}$/;

/** The start of a path. Base64 holds slashes too, but seldom after a lower-case word. */
const PATH = /^\/?(?:[a-z]{2}[a-z\d_-]*|\d+|v\d|Users)\/(?![^+]*\+)/;

function isRandom(value: string): boolean {
  // A repeated letter is filler, however long it runs.
  if (value.length < SHORTEST_SECRET || new Set(value).size < 8) return false;
  const parts = value.split(/[^A-Za-z\d]+/);
  if (parts.some((part) => part.length >= SHORTEST_SECRET && looksRandom(part))) return true;
  // Base64 breaks into short parts at its marks. A name such as "api-7d9f8b6c5-x2x4z" does too, but has one case.
  const mixedParts = parts.filter((part) => /[a-z]/.test(part) && /.[A-Z]/.test(part));
  return mixedParts.join('').length >= SHORTEST_SECRET / 2 && looksRandom(value);
}

function isPlainlyAnId(value: string, before: string): boolean {
  return (
    ID_SHAPES.some((shape) => shape.test(value)) || CALLED_AN_ID.test(before) || CALLED_AN_ID_IN_CAMEL_CASE.test(before)
  );
}

/** Replaces a long random value, unless it is plainly an id. In a path, each segment is judged by itself. */
export function replaceIfRandom(value: string, before: string, replacement: string): string {
  if (!PATH.test(value)) return isRandom(value) && !isPlainlyAnId(value, before) ? replacement : value;
  const segments = value.split('/');
  return segments
    .map((segment, index) => replaceIfRandom(segment, index === 0 ? before : `${segments[index - 1]}/`, replacement))
    .join('/');
}
