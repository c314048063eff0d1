import type { Pool } from '../db/pool.js';
import type { Settings } from '../model/settings.js';

/** Every read is made in a scope, and so for one workspace. */
export interface Scope {
  pool: Pool;
  settings: Settings;
  workspaceId: string;
}
