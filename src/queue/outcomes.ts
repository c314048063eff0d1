import { sqlStateOf } from '../db/statement.js';
import type { Claim, Job } from '../model/job.js';
import { type Claimant, completeIfStillHeldAndClaim, type Room } from './claim.js';
import { type Failure, failIfStillHeld, requeueIfStillHeld } from './failures.js';
import type { Store } from './store.js';

export type Outcome = (Claim & { kind: 'completed' | 'interrupted' }) | (Failure & { kind: 'failed' });

export const NO_ROOM: Room = { types: [], rooms: [], free: 0 };

/** Whether the server refused a value, so that the same statement would fail again. */
function isRefusal(error: unknown): boolean {
  return /^(22|23|54|P0)/.test(sqlStateOf(error) ?? '');
}

async function send(store: Store, claimant: Claimant, outcomes: Outcome[], room: Room): Promise<Job[]> {
  const completed = outcomes.filter(({ kind }) => kind === 'completed');
  // Failures commit apart from the claim. They lock rows that workers share, and a worker that is
  // paused while a large reply is on its way would hold those locks.
  if (completed.length < outcomes.length) {
    await failIfStillHeld(
      store,
      store.db.claims,
      outcomes.filter((outcome) => outcome.kind === 'failed'),
    );
    await requeueIfStillHeld(
      store,
      outcomes.filter(({ kind }) => kind === 'interrupted'),
    );
  }
  return completed.length > 0 || room.free > 0 ? completeIfStillHeldAndClaim(store, claimant, completed, room) : [];
}

/** Records the outcomes and fills the room. If it rejects, calling it again with the same outcomes is safe. */
export async function recordAndClaim(
  store: Store,
  claimant: Claimant,
  outcomes: Outcome[],
  room: Room,
): Promise<Job[]> {
  try {
    return await send(store, claimant, outcomes, room);
  } catch (error) {
    if (outcomes.length === 0 || !isRefusal(error)) throw error;
  }
  // One bad outcome may not hold back the others. Its own claim lapses and is rescued.
  for (const outcome of outcomes) {
    await send(store, claimant, [outcome], NO_ROOM).catch((error) => {
      if (!isRefusal(error)) throw error;
      store.settings.log.error('the database refused the outcome of a job', error);
    });
  }
  return [];
}
