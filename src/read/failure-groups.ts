import { type SQL, sql } from 'drizzle-orm';
import { INDEXED } from '../db/indexed.js';
import { array, instant, template } from '../db/statement.js';
import type { Scope } from './scope.js';

export interface FailureGroup {
  workspaceId: string;
  signature: string;
  type: string;
  pattern: string;
  jobCount: number;
  incidentCount: number;
  firstFailedAt: string;
  lastFailedAt: string;
}

function failedAt(direction: SQL): SQL {
  return sql`(
    SELECT ${instant(sql`finished_at`)} FROM workqueue.jobs
    WHERE workspace_id = cause.workspace_id AND signature = cause.signature AND ${INDEXED.deadBySignature}
    ORDER BY finished_at ${direction} LIMIT 1
  )`;
}

function groups(workspaceId: SQL, rest: SQL): SQL {
  return sql`
    SELECT workspace_id AS "workspaceId", signature, type, pattern, job_count AS "jobCount", incident_count AS "incidentCount",
      ${failedAt(sql`ASC`)} AS "firstFailedAt", ${failedAt(sql`DESC`)} AS "lastFailedAt"
    FROM workqueue.failure_groups cause WHERE workspace_id = ${workspaceId} AND ${rest}`;
}

type Values = { workspaceId: string; type: string | null; limit: number };

const largestFirst = (limit: SQL): SQL => sql`ORDER BY job_count DESC, signature DESC LIMIT ${limit}`;

const LARGEST = template<Values>(({ workspaceId, limit }) =>
  groups(workspaceId, sql`${INDEXED.groupsBySize} ${largestFirst(limit)}`),
);

const LARGEST_OF_TYPE = template<Values>(({ workspaceId, type, limit }) =>
  groups(workspaceId, sql`type = ${type} AND ${INDEXED.groupsByType} ${largestFirst(limit)}`),
);

export function largestGroups(
  { pool, workspaceId }: Scope,
  type: string | null,
  limit: number,
): Promise<FailureGroup[]> {
  return pool.run((type === null ? LARGEST : LARGEST_OF_TYPE)({ workspaceId, type, limit }));
}

const BY_SIGNATURES = template<{ workspaceId: string; signatures: readonly string[] }>(
  ({ workspaceId, signatures }) => sql`
    SELECT found.* FROM unnest(${signatures}::text[]) AS wanted (key),
    LATERAL (${groups(workspaceId, sql`signature = wanted.key LIMIT 1`)}) found`,
);

export function groupsBySignatures(
  { pool, workspaceId }: Scope,
  signatures: readonly string[],
): Promise<FailureGroup[]> {
  return pool.run(BY_SIGNATURES({ workspaceId, signatures }));
}

/** An incident that a cause has hit, which is also a place in the list of them. */
export interface Hit {
  incidentId: string;
  at: string;
}

export interface HitsWanted {
  signature: string;
  before: Hit | undefined;
  limit: number;
}

/** For each request, the incidents that its cause has hit, most recent first. */
export async function incidentsHit({ pool, workspaceId }: Scope, wanted: readonly HitsWanted[]): Promise<Hit[][]> {
  const column = (read: (each: HitsWanted) => string | number): SQL => array(wanted.map(read), 'text');
  const rows = await pool.run<{ hits: Hit[] }>(sql`
    SELECT to_json(ARRAY(
      SELECT json_build_object('incidentId', incident_id, 'at', ${instant(sql`last_failed_at`)})
      FROM workqueue.failure_incidents
      WHERE workspace_id = ${workspaceId} AND signature = wanted.key AND ${INDEXED.recentIncidents}
        AND (last_failed_at, incident_id) < (wanted.at::timestamptz, wanted.incident)
      ORDER BY last_failed_at DESC, incident_id DESC LIMIT wanted.size::int
    )) AS hits
    FROM unnest(
      ${column(({ signature }) => signature)}, ${column(({ before }) => before?.at ?? 'infinity')},
      ${column(({ before }) => before?.incidentId ?? '')}, ${column(({ limit }) => limit)}
    ) AS wanted (key, at, incident, size)`);
  return rows.map(({ hits }) => hits);
}
