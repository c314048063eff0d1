import { customType, integer, pgSchema, timestamp } from 'drizzle-orm/pg-core';

// What the tables are made of. Their types are left to inference, since Drizzle reads each column's from it.

export const workqueue = pgSchema('workqueue');

/** Names are opaque, and comparing bytes is several times faster than comparing by locale. */
export const name = customType<{ data: string }>({ dataType: (): string => 'text COLLATE "C"' });
export const instant = (column: string) => timestamp(column, { withTimezone: true });
export const amount = (column: string) => integer(column).notNull().default(0);
export const owner = () => ({ workspaceId: name('workspace_id').notNull(), type: name('type').notNull() });
