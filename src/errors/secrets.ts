import { replaceIfRandom } from './random-values.js';
import { looksRandom } from './randomness.js';

export const REDACTED: string = '[redacted]';

/** A value that a rule has found, with a little of the text around it. */
interface Found {
  before: string;
  /** What the rule's pattern matched ahead of the value, such as `password: `. It is kept. */
  label: string;
  value: string;
  after: string;
}

interface Rule {
  /** Has two groups: the label and the value. */
  pattern: RegExp;
  /** What stands in the value's place. "[redacted]" unless given. */
  replace?: (found: Found) => string;
}

// The parts that the patterns are made of.

const PASSWORD_NAME = 'pass(?:word|wd|phrase|code)|pwd|(?<![a-z])pass';
const TOKEN_NAME =
  'secret|token|credentials?|signature|session[-_]?id|(?<![a-z])(?:sig|sid|auth|otp)|' +
  '(?:api|access|account|secret|private|signing|license|encryption|subscription|auth|app|master)[-_ ]?key(?:[-_]base)?';
/** A quoted value, in JSON that may itself be quoted. One that was cut off runs to the end. */
const QUOTED = String.raw`\\"(?:(?!\\")[^])*(?:\\")?|"(?:\\.|[^"])*"?|'(?:\\.|[^'])*'?`;
const LIST = String.raw`\[(?:\s*(?:${QUOTED}),?)+\s*\]?`;
const QUOTE = String.raw`\\?["']`;
/** `name: `, `name=`, `"name" => `, and `{ name: "name", value: `. */
const ASSIGN = String.raw`(?:${QUOTE},?\s{0,20}(?:${QUOTE})?value)?(?:${QUOTE})?[ \t]{0,8}(?:=>|[:=]|%3D)[ \t]{0,8}`;
/** Headers also come as lists of names and values, as in Node's `rawHeaders`. */
const ASSIGN_HEADER = String.raw`(?:${ASSIGN}|${QUOTE},\s{0,20}(?=${QUOTE}|\[))`;
const CREDENTIAL = String.raw`(?:=(?:${QUOTED})|[^\s,;)"'\\])+`;

function shape(label: string, value: string, flags: string = 'gi'): RegExp {
  return new RegExp(`(${label})(${value})`, flags);
}

// How a sentence about a secret is told from the secret.

const WORD = /^(?:[A-Za-z][a-z]{0,14}(?:'t)?|\d{1,3}|E[A-Z]{3,12}|HTTP|[^\w\s]{1,3})[.,;:)]?$/;
const ERROR_CODE =
  /^(?:[a-z]{2,15}(?:[_/-][a-z]{2,15}){1,5}|[A-Z]{2,15}(?:_[A-Z]{2,15}){1,5}|[A-Za-z]{2,40}(?:Error|Exception))[.,;:)]?$/;
const REMARK =
  /^(?:\[\s*)?["']?(?:required|missing|expired|invalid|incorrect|undefined|null|true|false|none|empty|yes|no|must|is|not|too|authentication|permission|connection)(?:$|[.,;)}"']{1,3}$| [a-z])/i;
const ENDS_IN_A_PHRASE = /[A-Za-z] $/;
const ENDS_IN_AN_ACTION = /(?:\b(?:to|not|cannot|error|while) [a-z]{2,20})(?: [a-z]{2,12}){0,2} $/i;

/** Whether "token: value" goes on as a sentence, as in "Failed to refresh token: invalid_grant". */
function isAboutAToken({ before, label, value }: Found): boolean {
  if (REMARK.test(value)) return true;
  return /[^"']: +$/.test(label) && (WORD.test(value) || (ENDS_IN_A_PHRASE.test(before) && ERROR_CODE.test(value)));
}

/** A password may be a plain word, so more is asked here: the words before it or after it must make a sentence. */
function isAboutAPassword(found: Found): boolean {
  const { before, value, after } = found;
  const goesOn = /^(?: [a-z]{1,15}\b){2}/.test(after) && !/\b(?:with|using|and) $/i.test(before);
  return REMARK.test(value) || (isAboutAToken(found) && (ENDS_IN_AN_ACTION.test(before) || goesOn));
}

function isAboutAuthorization({ before, label, value }: Found): boolean {
  const words = value.split(/ +/);
  const hasScheme = words.length > 1 && /^(?:basic|bearer|token|api-?key|key)$/i.test(words[0] ?? '');
  if (hasScheme) return REMARK.test(words[1] ?? '');
  return words.every((word) => isAboutAToken({ before, label, value: word, after: '' }));
}

function isOpaque({ value }: Found): boolean {
  return !ERROR_CODE.test(value) && looksRandom(value);
}

const unless =
  (isHarmless: (found: Found) => boolean) =>
  (found: Found): string =>
    isHarmless(found) ? found.value : REDACTED;
const when = (isSecret: (found: Found) => boolean) => unless((found) => !isSecret(found));

/**
 * The shapes that secrets take, in the order in which they are looked for. To cover a new one, add a row.
 *
 * The time must stay linear in the text. So a pattern starts at a literal, and then either has a
 * bounded reach or cannot fail.
 */
const RULES: Rule[] = [
  // Drizzle's message is a query and its bound values. Its cause says what went wrong.
  {
    pattern: shape('', 'Failed query: [^]*', 'g'),
    replace: ({ value }) => (/params:|\$1\b/.test(value) || value.length > 1000 ? 'A database query failed' : value),
  },
  // PostgreSQL quotes a value that it cannot read, and lists the row that broke a constraint.
  {
    pattern: shape(
      String.raw`(?:invalid input (?:syntax|value) for [^:\n]{1,80}|malformed \w{1,12} literal|out of range): `,
      '"(?:[^]*"|.*)',
    ),
  },
  { pattern: shape('value ', String.raw`"[^"\n]{1,200}"(?= is out of range)`) },
  { pattern: shape(String.raw`Key \([^\n=]{1,200}\)=|Failing row contains `, String.raw`\(.*`) },

  // A private key, and a JSON Web Token
  { pattern: shape('', '-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[^]*?(?:-----END [A-Z ]{1,50}-----|$)') },
  { pattern: shape('', String.raw`(?<![\w-])eyJ[\w-]{8,}(?:\.[\w-]*){0,4}`, 'g') },

  // scheme://user:password@host. The password may hold "@" and "/", but "host:8080/users/@me" has none.
  { pattern: shape(String.raw`://[^\s:/]{0,256}:`, String.raw`(?!\d{1,5}[/?#])(?:(?!://)\S){1,2048}(?=@)`) },
  // scheme://token@host
  { pattern: shape('://', String.raw`[\w.~%-]{20,2048}(?=(?::[^\s@]{0,64})?@)`) },
  // A webhook's address is its secret.
  { pattern: shape(String.raw`://hooks\.[\w.-]{1,100}/|/api/webhooks/|/webhookb2/`, String.raw`[\w/:@-]{12,}`) },

  // Cookie: a=b; c=d
  { pattern: shape(`cookies?${ASSIGN_HEADER}`, String.raw`${LIST}|${QUOTED}|[\w.-]{1,100}=.*`) },
  // Authorization: Scheme credential, name="value"
  {
    pattern: shape(
      `authorization${ASSIGN_HEADER}`,
      String.raw`${LIST}|${QUOTED}|(?:[a-z][\w-]{0,23} +)?${CREDENTIAL}(?:[,;] ?[\w-]{1,30}(?==)${CREDENTIAL}|;[\w-]+)*`,
    ),
    replace: unless(isAboutAuthorization),
  },
  // 'x-api-key', 'value'
  {
    pattern: shape(
      String.raw`-(?:${TOKEN_NAME}|${PASSWORD_NAME})${QUOTE},\s{0,20}(?!${QUOTE}value)`,
      `${LIST}|${QUOTED}`,
    ),
  },

  // password=value
  {
    pattern: shape(`(?:${PASSWORD_NAME})${ASSIGN}`, String.raw`${LIST}|${QUOTED}|\S+`),
    replace: unless(isAboutAPassword),
  },
  // api_key=value
  {
    pattern: shape(`(?:${TOKEN_NAME})${ASSIGN}`, String.raw`${LIST}|${QUOTED}|[^\s&,;)"'{]+`),
    replace: unless(isAboutAToken),
  },
  // <password>value</password>
  {
    pattern: shape(
      String.raw`<[\w:.-]{0,40}(?:${PASSWORD_NAME}|${TOKEN_NAME})(?: [^<>]{0,300})?>`,
      String.raw`<!\[CDATA\[[^\]]*|[^<]{1,8000}(?=</|$)`,
    ),
  },
  // CREATE ROLE app PASSWORD 'value'
  { pattern: shape('(?:password|identified by) +', String.raw`'(?:\\.|[^'])*'?`) },

  // command --password value, and command -u user:password
  {
    pattern: shape(String.raw` --[\w-]{0,30}(?:${PASSWORD_NAME}|${TOKEN_NAME}) +`, String.raw`${QUOTED}|[^\s-]\S*`),
    replace: unless(({ value }) => REMARK.test(value) || /^(?:or|flag|option|argument)$/.test(value)),
  },
  { pattern: shape(String.raw` (?:-u|--user)[ =]{0,4}["']?[^\s:]{1,100}:`, String.raw`(?!\d{1,5}\b|//)\S+`, 'g') },
  // command -u user -pvalue. The flag means a password on a line that signs in, unless a port follows.
  {
    pattern: shape(' -[pPaw] ?', String.raw`${QUOTED}|(?![\d:]{1,11}(?:\s|$))[^\s-]\S*`, 'g'),
    replace: when(({ before, label, value, after }) => {
      const line = `${before.slice(before.lastIndexOf('\n') + 1)} ${after}`;
      const signsIn = /\b(?:mysql|mariadb|sshpass|redis-cli|ldap|login)| --user/.test(line);
      const isAttached = label === ' -p';
      return signsIn || (/-p/i.test(label) && / -u/i.test(line)) || (isAttached && /[^a-z-]/.test(value));
    }),
  },

  // "Bearer value", "API key provided: value", "routing_key=value" and "?code=value", where the value is not words
  {
    pattern: shape(
      String.raw`\b(?:bearer|Basic) +|[?&]code=|(?:key|token|secret|password)(?:${ASSIGN}|(?: provided| is| was)?:? +)(?:${QUOTE})?`,
      String.raw`[\w~+=-][\w.~+/=-]{5,}`,
    ),
    replace: when((found) => {
      const isScheme = /^b/i.test(found.label);
      const isAName = /^[\w-]+[/.][\w/.-]*\.[a-z]{2,5}$|^[\w-]+\.[a-z]{2,5}$/.test(found.value);
      const isAnId = /(?:idempotency|partition|primary|foreign|unique|cache|dedup|object)[-_ ]?$/i.test(found.before);
      return !isAName && !isAnId && (isScheme || found.value.length >= 16) && isOpaque(found);
    }),
  },
  // A key that starts by saying so: sk-…, rk_live_…, AKIA…
  { pattern: shape('', String.raw`(?<![\w-])(?:sk-|[a-z]k_(?:live|test)_|A[KS]IA(?=[A-Z\d]{16}))[\w-]{10,}`, 'g') },
  // Any other long random value
  {
    pattern: shape('', String.raw`(?<![\w+/-])[\w+/-]{20,}={0,2}`),
    replace: ({ value, before }) => replaceIfRandom(value, before, REDACTED),
  },
];

const CONTEXT_LENGTH = 120;

function apply(text: string, { pattern, replace }: Rule): string {
  return text.replace(pattern, (match: string, label: string, value: string, start: number): string => {
    if (!replace || value === REDACTED) return label + REDACTED;
    const end = start + match.length;
    const before = text.slice(Math.max(0, start - CONTEXT_LENGTH), start);
    return label + replace({ before, label, value, after: text.slice(end, end + CONTEXT_LENGTH) });
  });
}

/** Removes secrets in the usual shapes, and leaves the sentence around them readable. */
export function removeSecrets(text: string): string {
  return RULES.reduce(apply, text);
}
