import { createHash } from 'node:crypto';
import { cleanJobId } from '../../model/job-id.js';
import type { Position } from '../../read/window.js';

/** The checksum ties a cursor to its list, and makes a garbled one an error instead of another place. */
export function encodeCursor(list: string, { rank, at, jobId }: Position): string {
  const place = `${rank}/${at}/${jobId}`;
  const checksum = createHash('sha256').update(`${list}\0${place}`).digest('hex').slice(0, 8);
  return Buffer.from(`${place}/${checksum}`).toString('base64url');
}

const PLACE = /^([1-4]0)\/((?!0000)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z)\/([1-9]\d{0,18})\//;

/** Null unless `encodeCursor` makes exactly this cursor for this list. */
export function decodeCursor(list: string, cursor: string): Position | null {
  const [, rank, at, jobId] = PLACE.exec(Buffer.from(cursor.slice(0, 200), 'base64url').toString()) ?? [];
  if (!at || !jobId || !cleanJobId(jobId) || new Date(at).toJSON()?.slice(0, 23) !== at.slice(0, 23)) return null;
  const position = { rank: Number(rank), at, jobId };
  return encodeCursor(list, position) === cursor ? position : null;
}
