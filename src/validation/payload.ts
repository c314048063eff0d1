import * as v from 'valibot';
import { LIMITS } from '../model/limits.js';
import { isStorable, shorten } from '../model/text.js';
import type { Schema } from './input.js';

const TOO_LARGE = `is larger than the limit of ${LIMITS.payloadBytes} bytes of JSON`;

/**
 * Finds the first reason why the handler would not get this value back. `JSON.stringify` alone
 * would turn NaN into null, a Map into {} and a Date into a string without a word.
 */
function findFault(payload: unknown): string | null {
  const path: (string | number)[] = [];
  const parents: object[] = [];
  // A lower bound on the size ends the walk early, however often an object is shared.
  let size = 0;

  const holds = (what: string): string =>
    `holds ${what}${path.length > 0 ? ` at ${shorten(JSON.stringify(path.join('.')), 120)}` : ''}`;
  const notJson = (what: string): string => `${holds(what)}, which JSON cannot hold`;

  function visit(value: unknown): string | null {
    size += typeof value === 'string' ? value.length + 1 : 1;
    if (size > LIMITS.payloadBytes) return TOO_LARGE;
    switch (typeof value) {
      case 'string':
        return isStorable(value)
          ? null
          : `${holds('a NUL character or half a surrogate pair')}, which PostgreSQL cannot store`;
      case 'number':
        return Number.isFinite(value) ? null : notJson(String(value));
      case 'boolean':
        return null;
      case 'object':
        return value === null ? null : visitChildren(value);
      default:
        return notJson(value === undefined ? 'undefined' : `a ${typeof value}`);
    }
  }

  function visitChildren(parent: object): string | null {
    if (parents.includes(parent)) return notJson('a circular reference');
    if (parents.length >= LIMITS.payloadDepth) return `is nested deeper than the limit of ${LIMITS.payloadDepth}`;
    const isList = Array.isArray(parent);
    const isPlain = isList || Object.prototype.toString.call(parent) === '[object Object]';
    if (!isPlain || ('toJSON' in parent && typeof parent.toJSON === 'function')) {
      return notJson(`an instance of ${parent.constructor?.name}`);
    }
    parents.push(parent);
    for (const [key, child] of isList ? parent.entries() : Object.entries(parent)) {
      // A property that is undefined reads the same once it is left out.
      if (child === undefined && !isList) continue;
      path.push(key);
      const fault = (isList ? null : visit(key)) ?? visit(child);
      if (fault) return fault;
      path.pop();
    }
    parents.pop();
    return null;
  }

  return visit(payload);
}

/** Checks a payload and gives its JSON text. */
export const payloadJson: Schema<string> = v.pipe(
  v.unknown(),
  v.rawTransform(({ dataset: { value }, addIssue, NEVER }) => {
    const fault = findFault(value);
    const json = fault ? '' : JSON.stringify(value);
    if (!fault && Buffer.byteLength(json) <= LIMITS.payloadBytes) return json;
    addIssue({ message: fault ?? TOO_LARGE });
    return NEVER;
  }),
);
