import { and, asc, eq, inArray, notExists, type SQL, sql } from 'drizzle-orm';
import { integer, type PgDatabase, pgSchema, serial, text, timestamp } from 'drizzle-orm/pg-core';
import type { PostgresJsQueryResultHKT } from 'drizzle-orm/postgres-js';

// The platform's own tables. The queue knows nothing of them.

const demo = pgSchema('workqueue_demo');

const incidents = demo.table('incidents', {
  workspaceId: text('workspace_id').notNull(),
  id: text('id').notNull(),
  title: text('title').notNull(),
  /** Goes up with every change, so that a page can tell whether it is stale. */
  version: integer('version').notNull().default(1),
});

const messages = demo.table('messages', {
  id: serial('id').primaryKey(),
  workspaceId: text('workspace_id').notNull(),
  incidentId: text('incident_id').notNull(),
  text: text('text').notNull(),
  at: timestamp('at', { withTimezone: true }).notNull().defaultNow(),
});

export type Db = PgDatabase<PostgresJsQueryResultHKT>;
export type Incident = typeof incidents.$inferSelect;
export type Message = typeof messages.$inferSelect;
export type IncidentKey = Pick<Incident, 'workspaceId' | 'id'>;

const is = ({ workspaceId, id }: IncidentKey): SQL | undefined =>
  and(eq(incidents.workspaceId, workspaceId), eq(incidents.id, id));

export async function createTables(db: Db): Promise<void> {
  await db.execute(sql`
    CREATE SCHEMA IF NOT EXISTS workqueue_demo;
    CREATE TABLE IF NOT EXISTS ${incidents} (
      workspace_id text, id text, title text NOT NULL,
      version integer NOT NULL DEFAULT 1, PRIMARY KEY (workspace_id, id)
    );
    CREATE TABLE IF NOT EXISTS ${messages} (
      id serial PRIMARY KEY, workspace_id text NOT NULL, incident_id text NOT NULL, text text NOT NULL,
      at timestamptz NOT NULL DEFAULT now()
    )`);
}

/** Says whether the incident is new. */
export async function openIncident(db: Db, incident: IncidentKey & { title: string }): Promise<boolean> {
  return (await db.insert(incidents).values(incident).onConflictDoNothing().returning()).length > 0;
}

export async function deleteIncident(db: Db, key: IncidentKey): Promise<void> {
  await db.delete(incidents).where(is(key));
}

export function findIncidents(db: Db, workspaceId: string, ids: string[]): Promise<Incident[]> {
  return db
    .select()
    .from(incidents)
    .where(and(eq(incidents.workspaceId, workspaceId), inArray(incidents.id, ids)));
}

export function conversationOf(db: Db, { workspaceId, id }: IncidentKey): Promise<Message[]> {
  return db
    .select()
    .from(messages)
    .where(and(eq(messages.workspaceId, workspaceId), eq(messages.incidentId, id)))
    .orderBy(asc(messages.id));
}

/** Moves the incident to its next version if `condition` holds, and says why in its conversation. */
async function change(db: Db, key: IncidentKey, condition: SQL, text: string): Promise<boolean> {
  const changed = await db
    .update(incidents)
    .set({ version: sql`${incidents.version} + 1` })
    .where(and(is(key), condition))
    .returning();
  if (changed.length > 0) await db.insert(messages).values({ workspaceId: key.workspaceId, incidentId: key.id, text });
  return changed.length > 0;
}

export function addNote(db: Db, key: IncidentKey, text: string): Promise<boolean> {
  return db.transaction((tx) => change(tx, key, sql`true`, text));
}

/** Safe to call twice for one job, as `onJobDead` may be. */
export function markDegraded(db: Db, key: IncidentKey, jobId: string): Promise<boolean> {
  const text = `Job #${jobId} was given up on, which degraded the investigation.`;
  const told = db.select().from(messages).where(eq(messages.text, text));
  return db.transaction((tx) => change(tx, key, notExists(told), text));
}

/** Refuses, by giving false, when the incident is no longer at the version that the person saw. */
export function recordRetryIfUnchanged(tx: Db, key: IncidentKey, seenVersion: number, text: string): Promise<boolean> {
  return change(tx, key, eq(incidents.version, seenVersion), text);
}
