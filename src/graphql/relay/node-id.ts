import * as v from 'valibot';
import { name } from '../../validation/input.js';

/** The description that every `id` field shares. */
export const ID_DESCRIPTION: string =
  'An opaque id, unique over all types and workspaces, for `node` and for client caches.';

/** A node's id names its workspace, so that the viewer is checked before anything is read. */
export function nodeKey(workspaceId: string, id: string): string {
  return `${encodeURIComponent(id)}:${workspaceId}`;
}

export function parseNodeKey(key: string): { workspaceId: string; id: string } | null {
  const colon = key.indexOf(':');
  try {
    const parts = { workspaceId: key.slice(colon + 1), id: decodeURIComponent(key.slice(0, colon)) };
    return colon > 0 && v.is(name, parts.id) ? parts : null;
  } catch {
    return null;
  }
}
