export const REDACTED: string = '[redacted]';

// Every pattern starts at a literal and either cannot fail once it has begun or has a bounded
// reach, so each takes linear time on any text.

const PASSWORD_KEY = 'pass(?:word|wd|phrase)|pwd|(?<![a-z])pass';
const TOKEN_KEY =
  'secret|token|credentials?|(?:api|access|account|secret|private|signing|license|encryption|subscription|auth|app)[-_ ]?key|' +
  'signature|session[-_]?id|secret[-_]key[-_]base|(?<![a-z])(?:sig|sid|auth)';
/** A quoted value, in JSON that may itself be quoted. One that was cut off runs to the end. */
const QUOTED = String.raw`\\"(?:(?!\\")[^])*(?:\\")?|"(?:\\.|[^"])*"?|'(?:\\.|[^'])*'?`;
const ASSIGN = String.raw`\\?["']?[ \t]{0,8}(?:=>|[:=]|%3D)[ \t]{0,8}`;
/** What follows "password:" in a sentence about one. */
const REMARK =
  /^(?:required|missing|expired|invalid|incorrect|undefined|null|true|false|none|empty|must|is|not|too|authentication|permission|connection)[.,;]?$/i;
const WORD = /^(?:[A-Za-z][a-z]{0,14}|\d{1,3}|E[A-Z]{3,12}|HTTP|[^\w\s]{1,3})[.,;:)]?$/;

type Replacer = (match: string, ...groups: string[]) => string;

/** Redacts the value after a key, unless it follows "key: " and reads like the rest of a sentence. */
function assigned(isProse: RegExp): Replacer {
  return (match, key = '', value = '') => (/[^"']: +$/.test(key) && isProse.test(value) ? match : key + REDACTED);
}

const afterKey = `$1${REDACTED}`;

const RULES: [RegExp, string | Replacer][] = [
  // Drizzle's message is the query and its bound values. The cause says what went wrong.
  [/Failed query: [\s\S]*/g, 'A database query failed'],
  // PostgreSQL quotes a value that it cannot read, and lists the row that broke a constraint.
  [
    /((?:invalid input (?:syntax|value) for [^:\n]{1,80}|malformed \w{1,12} literal|out of range): )"(?:[\s\S]*"|.*)/g,
    afterKey,
  ],
  [/(value )"[^"\n]{1,200}"(?= is out of range)/g, afterKey],
  [/(Key \([^\n=]{1,200}\)=|Failing row contains )\(.*/g, afterKey],
  [/-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[\s\S]*?(?:-----END [A-Z ]{1,50}-----|$)/g, REDACTED],
  // The password may hold "@" and "/", but "host:8080/users/@me" has none.
  [/(:\/\/[^\s:/@]{0,256}:)(?!\d{1,5}[/?#])\S{1,2048}(?=@)/g, afterKey],
  [/(:\/\/)[\w.~%-]{20,2048}(?=(?::[^\s@]{0,64})?@)/g, afterKey],
  [/(hooks\.slack\.com\/\w{1,12}\/|discord(?:app)?\.com\/api\/webhooks\/|api\.telegram\.org\/bot)[\w/:-]+/g, afterKey],
  [new RegExp(`(cookie${ASSIGN})(?:${QUOTED}|[\\w.-]{1,100}=.*)`, 'gi'), afterKey],
  [
    new RegExp(
      `(authorization${ASSIGN})(${QUOTED}|(?:(?:bearer|basic|token|apikey|bot|splunk|geniekey) +)?[^\\s,;)]+)`,
      'gi',
    ),
    assigned(WORD),
  ],
  [/\b(bearer +)(?![a-z]{1,14}(?![\w~+/=-]|\.\w))[\w.~+/=-]{6,}/gi, afterKey],
  [/\b(Basic +)(?![A-Za-z][a-z]{0,14}\b)[A-Za-z0-9+/]{8,}=*/g, afterKey],
  [new RegExp(`((?:${PASSWORD_KEY})${ASSIGN})(${QUOTED}|\\S+)`, 'gi'), assigned(REMARK)],
  [new RegExp(`((?:${TOKEN_KEY})${ASSIGN})(${QUOTED}|[^\\s&,;)"']+)`, 'gi'), assigned(WORD)],
  [/([?&](?:key|code)=)[^\s&"']{12,}/gi, afterKey],
  [/(--(?:password|token|secret|api-key) +|curl .{0,200}?(?:-u|--user) +[^\s:]{1,100}:)\S+/g, afterKey],
  [
    /\b((?:api[ _-]?key|token|secret|password)(?: provided| is| was)?:? +["']?)(?=[\w.+/=-]{0,64}\d)[\w.+/=-]{16,}/gi,
    afterKey,
  ],
  // Formats that announce themselves.
  [/(?<![\w-])eyJ[\w-]{8,}(?:\.[\w-]*){0,4}/g, REDACTED],
  [
    /(?<![A-Za-z0-9])(?:[sr]k_(?:live|test)_|sk-|whsec_|gh[pousr]_|github_pat_|glpat-|glsa_|xox[a-z]-|xapp-|AIza|ya29\.|SG\.|shp(?:at|ss)_|dop_v1_|lin_api_|pypi-|hvs\.|ATATT)[\w.-]{10,}/g,
    REDACTED,
  ],
  [/(?<![A-Za-z0-9])(?:(?:npm|hf)_[A-Za-z0-9]{30,}|(?:AKIA|ASIA)[A-Z0-9]{16})/g, REDACTED],
];

/** Removes secrets in the usual formats, and leaves the sentence around them readable. */
export function removeSecrets(text: string): string {
  return RULES.reduce((result, [pattern, replacement]) => result.replace(pattern, replacement as Replacer), text);
}
