import type { Database } from '../db/database.js';
import type { Settings } from '../model/settings.js';
import { BackgroundRollup } from './background-rollup.js';
import { LockWaits } from './lock-waits.js';
import { Notifier } from './notifier.js';

/** What every write needs. */
export interface WriteContext {
  db: Database;
  settings: Settings;
  notifier: Notifier;
  rollup: BackgroundRollup;
  lockWaits: LockWaits;
}

export function createWriteContext(db: Database, settings: Settings): WriteContext {
  return {
    db,
    settings,
    notifier: new Notifier(db, settings.log),
    rollup: new BackgroundRollup(db, settings.log),
    lockWaits: new LockWaits(),
  };
}

export async function closeWriteContext({ db, notifier, rollup, settings }: WriteContext): Promise<void> {
  await Promise.all([notifier.close(), rollup.close()]);
  await db.close();
  settings.log.flush();
}
