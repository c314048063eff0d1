import { type SQL, sql } from 'drizzle-orm';
import { incidentsGained, joinIncidentTotal, netByIncident } from '../db/counts.js';
import { columnsOf, type RowOf, selectList } from '../db/rows.js';
import { DEAD_INDEX, deadJobs } from '../db/schema/dead-jobs.js';
import {
  failureGroupChanges as changes,
  failureGroups,
  GROUP_INDEX,
  affectedIncidents as incidents,
} from '../db/schema/failure-groups.js';
import { byShape, statement } from '../db/statement.js';
import { textOf } from '../db/time.js';
import type { Scope } from './scope.js';

// A group's figures are its rolled-up totals plus the changes that are not rolled up yet.

type GroupTable = typeof failureGroups | typeof changes | typeof incidents;

function isDeadGroupIn(table: GroupTable, workspaceId: SQL): SQL {
  return sql`${table.workspaceId} = ${workspaceId} AND NOT ${table.isRetrying}`;
}

function isWantedGroup(table: GroupTable, workspaceId: SQL): SQL {
  return sql`${isDeadGroupIn(table, workspaceId)} AND ${table.signature} = wanted.signature`;
}

const change = columnsOf(changes, 'change');

/** The changes to the group `wanted`, one row for each incident, as `change`, each with its `total`. */
function changesOfWanted(workspaceId: SQL): SQL {
  return sql`(${netByIncident(sql`${changes} WHERE ${isWantedGroup(changes, workspaceId)}`)}) change ${joinIncidentTotal(change)}`;
}

const GROUP = {
  workspaceId: sql<string>`newest.workspace_id`,
  signature: sql<string>`wanted.signature`,
  type: sql<string>`newest.type`,
  pattern: sql<string>`newest.pattern`,
  jobCount: sql<number>`(coalesce(rolled_up.jobs, 0) + pending.jobs)::int`,
  incidentCount: sql<number>`(coalesce(rolled_up.incidents, 0) + pending.incidents)::int`,
  firstFailedAt: textOf(sql`oldest.failed_at`),
  lastFailedAt: textOf(sql`newest.failed_at`),
};

export type FailureGroup = RowOf<typeof GROUP>;

/** The groups whose signatures are in `wanted`, in its order. One that has no jobs is left out. */
function groupsOf(workspaceId: SQL, wanted: SQL): SQL {
  const endJob = (direction: SQL): SQL => sql`
    SELECT ${deadJobs.workspaceId}, ${deadJobs.type}, ${deadJobs.pattern}, ${deadJobs.failedAt} FROM ${deadJobs}
    WHERE ${DEAD_INDEX.bySignature} AND ${deadJobs.workspaceId} = ${workspaceId} AND ${deadJobs.signature} = wanted.signature
    ORDER BY ${deadJobs.failedAt} ${direction} LIMIT 1`;
  return sql`
    SELECT ${selectList(GROUP)} FROM ${wanted}
    CROSS JOIN LATERAL (${endJob(sql`DESC`)}) newest
    CROSS JOIN LATERAL (${endJob(sql`ASC`)}) oldest
    CROSS JOIN LATERAL (
      SELECT coalesce(sum(${change.jobs}), 0) AS jobs, coalesce(sum(${incidentsGained(change)}), 0) AS incidents
      FROM ${changesOfWanted(workspaceId)}
    ) pending
    LEFT JOIN LATERAL (
      SELECT ${failureGroups.jobs}, ${failureGroups.incidents} FROM ${failureGroups} WHERE ${isWantedGroup(failureGroups, workspaceId)} OFFSET 0
    ) rolled_up ON true`;
}

/** The largest groups are among those that have changed and the largest of those that have not. */
const largest = byShape((isOfOneType: boolean) =>
  statement<FailureGroup>()({ workspaceId: 'text', type: 'text', limit: 'int' }, ({ workspaceId, type, limit }) => {
    const isOfType = (table: typeof failureGroups | typeof changes): SQL =>
      isOfOneType ? sql`${table.type} = ${type}` : sql`true`;
    return sql`
      WITH changed AS MATERIALIZED (
        SELECT ${changes.signature}, sum(${changes.jobs}) AS jobs FROM ${changes}
        WHERE ${isDeadGroupIn(changes, workspaceId)} AND ${isOfType(changes)} GROUP BY ${changes.signature}
      ),
      candidates AS (
        (
          SELECT ${failureGroups.signature}, ${failureGroups.jobs} FROM ${failureGroups}
          WHERE ${isOfOneType ? GROUP_INDEX.byType : GROUP_INDEX.bySize} AND ${isDeadGroupIn(failureGroups, workspaceId)}
            AND ${isOfType(failureGroups)} AND ${failureGroups.signature} NOT IN (SELECT signature FROM changed)
          ORDER BY ${failureGroups.jobs} DESC, ${failureGroups.signature} DESC LIMIT ${limit}
        )
        UNION ALL
        SELECT signature, jobs + coalesce((SELECT ${failureGroups.jobs} FROM ${failureGroups} WHERE ${isWantedGroup(failureGroups, workspaceId)}), 0)
        FROM changed wanted
      )
      ${groupsOf(workspaceId, sql`(SELECT signature FROM candidates ORDER BY jobs DESC, signature DESC LIMIT ${limit}) wanted`)}`;
  }),
);

export function largestGroups(
  { read, workspaceId }: Scope,
  type: string | null,
  limit: number,
): Promise<FailureGroup[]> {
  return read(largest(type !== null)({ workspaceId, type, limit }));
}

const BY_SIGNATURES = statement<FailureGroup>()(
  { workspaceId: 'text', signatures: 'text[]' },
  ({ workspaceId, signatures }) => groupsOf(workspaceId, sql`unnest(${signatures}) AS wanted (signature)`),
);

export function groupsBySignatures(
  { read, workspaceId }: Scope,
  signatures: readonly string[],
): Promise<FailureGroup[]> {
  return read(BY_SIGNATURES({ workspaceId, signatures }));
}

/** An incident that a cause has hit, which is also a place in the list of them. */
export interface AffectedIncident {
  incidentId: string;
  at: string;
}

export interface IncidentsWanted {
  signature: string;
  before: AffectedIncident | undefined;
  limit: number;
}

const AFFECTED_INCIDENTS = statement<{ incidents: AffectedIncident[] }>()(
  { workspaceId: 'text', signatures: 'text[]', ats: 'timestamptz[]', incidentIds: 'text[]', limits: 'int[]' },
  ({ workspaceId, signatures, ats, incidentIds, limits }) => sql`
    SELECT to_json(ARRAY(
      WITH changed AS MATERIALIZED (
        SELECT ${change.incidentId}, greatest(${change.lastFailedAt}, total.last_failed_at) AS at, ${change.jobs} + coalesce(total.jobs, 0) AS jobs
        FROM ${changesOfWanted(workspaceId)} WHERE ${change.incidentId} IS NOT NULL
      ),
      unchanged AS (
        SELECT ${incidents.incidentId}, ${incidents.lastFailedAt} AS at FROM ${incidents}
        WHERE ${GROUP_INDEX.recentIncidents} AND ${isWantedGroup(incidents, workspaceId)} AND (${incidents.jobs} > 0) IS TRUE
          AND (${incidents.lastFailedAt}, ${incidents.incidentId}) < (wanted.at, wanted.incident_id)
          AND ${incidents.incidentId} NOT IN (SELECT incident_id FROM changed)
        ORDER BY ${incidents.lastFailedAt} DESC, ${incidents.incidentId} DESC LIMIT wanted.size
      )
      SELECT json_build_object('incidentId', incident_id, 'at', ${textOf(sql`at`)})
      FROM (
        SELECT incident_id, at FROM changed WHERE jobs > 0 AND (at, incident_id) < (wanted.at, wanted.incident_id)
        UNION ALL TABLE unchanged
      ) affected
      ORDER BY at DESC, incident_id DESC LIMIT wanted.size
    )) AS incidents
    FROM unnest(${signatures}, ${ats}, ${incidentIds}, ${limits}) AS wanted (signature, at, incident_id, size)`,
);

/** For each request, the incidents that its cause has hit, most recent first. */
export async function affectedIncidents(
  { read, workspaceId }: Scope,
  wanted: readonly IncidentsWanted[],
): Promise<AffectedIncident[][]> {
  const rows = await read(
    AFFECTED_INCIDENTS({
      workspaceId,
      signatures: wanted.map(({ signature }) => signature),
      ats: wanted.map(({ before }) => before?.at ?? 'infinity'),
      incidentIds: wanted.map(({ before }) => before?.incidentId ?? ''),
      limits: wanted.map(({ limit }) => limit),
    }),
  );
  return rows.map((row) => row.incidents);
}
