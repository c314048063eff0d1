import type { Database } from '../db/database.js';
import type { Settings } from '../model/settings.js';
import { Folder } from './folder.js';
import { WakeUps } from './wake-ups.js';

/** What every write needs. */
export interface Store {
  db: Database;
  settings: Settings;
  wakeUps: WakeUps;
  folder: Folder;
}

export function createStore(db: Database, settings: Settings): Store {
  return { db, settings, wakeUps: new WakeUps(db, settings.log), folder: new Folder(db, settings.log) };
}

export async function closeStore({ db, wakeUps, folder }: Store): Promise<void> {
  await Promise.all([wakeUps.close(), folder.close()]);
  await db.close();
}
