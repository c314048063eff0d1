import { LIMITS } from '../model/limits.js';
import { requestError } from './request-errors.js';

function checkBytes(bytes: number): void {
  if (bytes <= LIMITS.replyBytes) return;
  throw requestError(`The reply's size would exceed the limit of ${LIMITS.replyBytes} bytes. Ask for less at a time.`);
}

/** A result shares its strings, so it can be small in memory and still too large to be written as JSON at all. */
export function checkTextsOf(result: object): void {
  let bytes = 0;
  function add(value: unknown): void {
    if (typeof value === 'string') {
      bytes += Buffer.byteLength(JSON.stringify(value));
      checkBytes(bytes);
    } else if (Array.isArray(value)) {
      value.forEach(add);
    } else if (typeof value === 'object' && value !== null) {
      for (const [name, child] of Object.entries(value)) {
        bytes += name.length;
        add(child);
      }
    }
  }
  add(result);
  checkBytes(bytes);
}

export function toJsonWithinLimit(result: object): string {
  const json = JSON.stringify(result);
  checkBytes(Buffer.byteLength(json));
  return json;
}
