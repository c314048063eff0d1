import { integer, pgTable, text } from 'drizzle-orm/pg-core';

export const incidents = pgTable('incidents', {
  id: text().primaryKey(),
  title: text(),
  version: integer().notNull().default(1),
});
export const messages = pgTable('messages', { incidentId: text(), text: text() });
