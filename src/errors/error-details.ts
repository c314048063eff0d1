// HTTP clients and SDKs keep what went wrong beside the message. These are the places where they put it.

const STATUS_PATHS = [
  'status',
  'statusCode',
  'httpStatus',
  'httpStatusCode',
  'response.status',
  'response.statusCode',
  '$metadata.httpStatusCode',
  'meta.statusCode',
  'output.statusCode',
];
/** `code`, `errorCode`, `decline_code` and the like. */
const CODE_FIELD = /^(?:(?:error|err|exit|response|reason|decline|sub|error_sub)_?)?code$/i;
const REPLY_PATHS = [
  'response.data',
  'response._data',
  'response.body',
  'response.text',
  'response.errors',
  'responseBody',
  'body',
  'data',
  'error',
];

/** The fields of a reply that say what went wrong. Nothing else of it is read, since it may hold anyone's data. */
const REASON_FIELD =
  /^(?:(?:error_?)?(?:code|type|message|msg|reason|description|summary)s?|errors?|__type|status|detail|title)$/i;
/** These describe a problem only in a reply that is about one. Elsewhere they are a resource's own fields. */
const AMBIGUOUS_FIELD = /^(?:type|title|description|summary|status)s?$/i;
const XML_REASON = /<(?:Code|Message|faultcode|faultstring)>([^<]{1,500})</g;

const LONGEST_REASON = 2000;
const MOST_REASONS = 6;
const LONGEST_REPLY = 100_000;

export type Fields = Record<string, unknown>;

export function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null;
}

function valuesAt(error: Fields, paths: string[]): unknown[] {
  return paths.map((path) =>
    path.split('.').reduce((value: unknown, key) => (isObject(value) ? value[key] : undefined), error),
  );
}

function isScalar(value: unknown): value is string | number {
  return typeof value === 'string' || typeof value === 'number';
}

export function statusOf(error: Fields): string | number | undefined {
  return valuesAt(error, STATUS_PATHS).find(isScalar);
}

export function codesOf(error: Fields): (string | number)[] {
  // A DOMException's numeric code only repeats its name.
  if (error instanceof DOMException) return [];
  const fields = Object.keys(error).filter((key) => CODE_FIELD.test(key));
  return [...new Set(valuesAt(error, ['code', ...fields]).filter(isScalar))];
}

function reasonsInField(name: string, value: unknown, depth: number): string[] {
  if (typeof value === 'string') return [value];
  if (typeof value === 'number') return /code/i.test(name) ? [`code ${value}`] : [];
  if (!isObject(value) || depth > 3) return [];
  if (Array.isArray(value)) return value.slice(0, 3).flatMap((item) => reasonsInField(name, item, depth + 1));
  const isAboutAProblem = /error/i.test(name) || typeof value.status === 'number' || 'detail' in value;
  return Object.keys(value)
    .filter((key) => REASON_FIELD.test(key) && (isAboutAProblem || !AMBIGUOUS_FIELD.test(key)))
    .flatMap((key) => reasonsInField(key, value[key], depth + 1));
}

function reasonsInText(reply: string): string[] {
  if (reply.length > LONGEST_REPLY) return [];
  const text = reply.trim();
  if (text.startsWith('<')) return Array.from(text.matchAll(XML_REASON), ([, reason = '']) => reason);
  if (!/^[[{]/.test(text)) return text.length <= 200 && !/[\n=]/.test(text) ? [text] : [];
  try {
    return reasonsInField('reply', JSON.parse(text), 0);
  } catch {
    return [];
  }
}

/** The messages and codes in the reply that an error carries. */
export function reasonsOf(error: Fields): string[] {
  // Without a response, a text under "body" or "data" is as likely what was sent as what came back.
  const isHttp = statusOf(error) !== undefined || isObject(error.response);
  const reasons = valuesAt(error, REPLY_PATHS).flatMap((reply, index) => {
    const path = REPLY_PATHS[index] ?? '';
    if (typeof reply === 'string') return isHttp || path === 'error' ? reasonsInText(reply) : [];
    if (reply instanceof Uint8Array) return isHttp ? reasonsInText(Buffer.from(reply).toString()) : [];
    return isHttp || /error/.test(path) || (isObject(reply) && 'error' in reply) ? reasonsInField(path, reply, 0) : [];
  });
  const telling = reasons.filter((reason) => reason.trim() && reason !== 'error');
  // A long reason is left out whole: cut in two, a secret in it would no longer look like one.
  return [...new Set(telling)].filter((reason) => reason.length <= LONGEST_REASON).slice(0, MOST_REASONS);
}
