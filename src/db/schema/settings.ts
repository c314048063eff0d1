import { doublePrecision } from 'drizzle-orm/pg-core';
import { name, workqueue } from './columns.js';

/** What holds for every process, such as retention, as the latest worker to set it has it. */
export const settings = workqueue.table('settings', {
  name: name('name').primaryKey(),
  value: doublePrecision('value').notNull(),
});
