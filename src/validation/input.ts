import * as v from 'valibot';
import { CENTURY_MS, LIMITS } from '../model/limits.js';
import { isStorable, shorten, show } from '../model/text.js';

/** The caller's mistake. Its message is safe to show to that caller. */
export class InputError extends Error {
  override readonly name: string = 'InputError';
}

export type Schema<Output> = v.GenericSchema<unknown, Output>;

function explain(issue: v.BaseIssue<unknown>): string {
  const steps = issue.path ?? [];
  const path = steps.map(({ key }) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`)).join('');
  const subject = path ? `"${shorten(path.replace(/^\./, ''), 120)}"` : 'the argument';
  if (issue.type === 'strict_object' && steps.at(-1)?.origin === 'key') {
    return issue.expected === 'never' ? `${subject} is not a known key` : `${subject} is required`;
  }
  // A `check` words its whole complaint, since only it knows whether the value may be shown.
  const isWhole = issue.type === 'check' || issue.type === 'raw_transform';
  return `${subject} ${issue.message}${isWhole ? '' : `, got ${show(issue.input)}`}`;
}

/** Returns the cleaned input, or throws an error that names the caller, the key and the cause. */
export function parse<Output>(caller: string, schema: Schema<Output>, input: unknown): Output {
  const result = v.safeParse(schema, input, { abortEarly: true });
  if (!result.success) throw new InputError(`${caller}: ${explain(result.issues[0])}.`);
  return result.output;
}

export function object<Entries extends v.ObjectEntries>(entries: Entries): v.StrictObjectSchema<Entries, string> {
  return v.strictObject(entries, 'must be an object');
}

export function text(maxLength: number): Schema<string> {
  return v.pipe(
    v.string('must be a string'),
    v.maxLength(maxLength, `must be at most ${maxLength} characters`),
    v.check(isStorable, 'holds a NUL character or half a surrogate pair, which PostgreSQL cannot store'),
  );
}

/** An id or name that the host chose. It is opaque, so it is never trimmed or folded. */
export const name: Schema<string> = v.pipe(text(LIMITS.nameLength), v.regex(/\S/, 'must not be blank'));

export function integer(min: number, max: number): Schema<number> {
  return v.custom<number>(
    (value) => typeof value === 'number' && Number.isInteger(value) && value >= min && value <= max,
    `must be a whole number between ${min} and ${max}`,
  );
}

export function duration(min: number): Schema<number> {
  return v.custom<number>(
    (value) => typeof value === 'number' && value >= min && value <= CENTURY_MS,
    `must be a number of milliseconds between ${min} and 100 years`,
  );
}

export function callback<Callback>(): Schema<Callback> {
  return v.custom<Callback>((value) => typeof value === 'function', 'must be a function');
}

export function list<Item>(item: Schema<Item>, maxLength: number): Schema<Item[]> {
  // The length comes first, so that an oversized list is refused without being read.
  return v.pipe(
    v.custom<unknown[]>(Array.isArray, 'must be a list'),
    v.maxLength(maxLength, `must have at most ${maxLength} items`),
    v.array(item),
  );
}

/** An object keyed by job type, as a Map, so that a type may be called "constructor". */
export function byType<Value>(value: Schema<Value>): Schema<Map<string, Value>> {
  return v.pipe(
    v.custom<object>(
      (input) => Object.prototype.toString.call(input) === '[object Object]',
      'must be an object keyed by job type',
    ),
    v.transform((input) => new Map(Object.entries(input))),
    v.map(name, value),
  );
}

export const boolean: Schema<boolean> = v.boolean('must be true or false');

export const date: Schema<Date> = v.pipe(
  v.date('must be a valid Date'),
  v.check((value) => value.getUTCFullYear() <= 9999, 'must be before the year 10000'),
);
