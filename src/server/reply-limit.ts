import { LIMITS } from '../model/limits.js';
import { requestError } from './request-errors.js';

/** A control character takes six bytes in JSON, and nothing takes more. */
const atMost = (text: string): number => 6 * text.length + 2;
const exactly = (text: string): number => Buffer.byteLength(JSON.stringify(text));

/** Whether the result's JSON would be within the limit. It stops as soon as it knows, and writes no JSON of the whole. */
function fits(result: object, bytesOf: (text: string) => number): boolean {
  let bytes = 0;

  function add(value: unknown): boolean {
    if (Array.isArray(value)) {
      bytes += 2 + value.length;
      return value.every(add);
    }
    if (typeof value === 'object' && value !== null) {
      bytes += 2;
      // GraphQL names need no escaping. Each has its quotes, a colon and a comma.
      for (const name in value) {
        bytes += name.length + 4;
        if (!add(value[name as keyof object])) return false;
      }
    } else {
      bytes += typeof value === 'string' ? bytesOf(value) : String(value).length;
    }
    return bytes <= LIMITS.replyBytes;
  }

  return add(result);
}

/** A result shares its strings, so it can be small in memory and still huge as JSON. */
export function checkReplySize(result: object): void {
  if (fits(result, atMost) || fits(result, exactly)) return;
  throw requestError(`The reply's size would exceed the limit of ${LIMITS.replyBytes} bytes. Ask for less at a time.`);
}
