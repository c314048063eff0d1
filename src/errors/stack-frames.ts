import { isObject } from './error-details.js';
import { removeSecrets } from './secrets.js';

const MOST_FRAMES = 10;
const FRAME = /^ {4}at (.{1,500}(?::\d+:\d+\)?|\((?:<anonymous>|index \d+|native)\)))$/;

/** Where something was thrown, innermost first. A stack also repeats the message with all its secrets, so only frames are taken. */
export function stackFramesOf(thrown: unknown): string[] {
  try {
    if (!isObject(thrown) || typeof thrown.stack !== 'string') return [];
    const message = String(thrown.message);
    // A message may have lines that look like frames.
    const lines = thrown.stack.replace(message, '').split('\n');
    return lines
      .flatMap((line) => FRAME.exec(line)?.[1] ?? [])
      .slice(0, MOST_FRAMES)
      .map(removeSecrets);
  } catch {
    // Anything can be thrown, even an object whose getters throw.
    return [];
  }
}
