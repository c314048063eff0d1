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
import { QUEUED_INDEX, queuedJobs } from '../db/schema/queued-jobs.js';
import { byShape, statement } from '../db/statement.js';
import { textOf } from '../db/time.js';
import type { Scope } from './scope.js';

// A group's figures are its rolled-up totals plus the changes that are not rolled up yet.

type GroupTable = typeof failureGroups | typeof changes | typeof incidents;

/** Whether groups hold the jobs that await a retry or the dead ones. */
type Kind = { isRetrying: boolean };

function isOfKind(table: GroupTable, workspaceId: SQL, { isRetrying }: Kind): SQL {
  return sql`${table.workspaceId} = ${workspaceId} AND ${table.isRetrying} = ${sql.raw(String(isRetrying))}`;
}

function isWantedGroup(table: GroupTable, workspaceId: SQL, kind: Kind): SQL {
  return sql`${isOfKind(table, workspaceId, kind)} AND ${table.signature} = wanted.signature`;
}

const change = columnsOf(changes, 'change');

/** The changes to the group `wanted`, one row for each incident, as `change`, each with its `total`. */
function changesOfWanted(workspaceId: SQL, kind: Kind): SQL {
  return sql`(${netByIncident(sql`${changes} WHERE ${isWantedGroup(changes, workspaceId, kind)}`)}) change ${joinIncidentTotal(change)}`;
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

export type FailureGroup = RowOf<typeof GROUP> & Kind;

/** The groups whose signatures are in `wanted`, in its order. One that has no jobs is left out. */
function groupsOf(workspaceId: SQL, kind: Kind, wanted: SQL): SQL {
  const [jobs, index] = kind.isRetrying ? [queuedJobs, QUEUED_INDEX.byFailure] : [deadJobs, DEAD_INDEX.bySignature];
  const endJob = (direction: SQL): SQL => sql`
    SELECT ${jobs.workspaceId}, ${jobs.type}, ${jobs.pattern}, ${jobs.failedAt} FROM ${jobs}
    WHERE ${index} AND ${jobs.workspaceId} = ${workspaceId} AND ${jobs.signature} = wanted.signature
    ORDER BY ${jobs.failedAt} ${direction} LIMIT 1`;
  return sql`
    SELECT ${selectList({ ...GROUP, isRetrying: sql.raw(String(kind.isRetrying)) })} FROM ${wanted}
    CROSS JOIN LATERAL (${endJob(sql`DESC`)}) newest
    CROSS JOIN LATERAL (${endJob(sql`ASC`)}) oldest
    CROSS JOIN LATERAL (
      SELECT coalesce(sum(${change.jobs}), 0) AS jobs, coalesce(sum(${incidentsGained(change)}), 0) AS incidents
      FROM ${changesOfWanted(workspaceId, kind)}
    ) pending
    LEFT JOIN LATERAL (
      SELECT ${failureGroups.jobs}, ${failureGroups.incidents} FROM ${failureGroups} WHERE ${isWantedGroup(failureGroups, workspaceId, kind)} OFFSET 0
    ) rolled_up ON true`;
}

/** The largest groups are among those that have changed and the largest of those that have not. */
function largestOf(workspaceId: SQL, kind: Kind, type: SQL | undefined, limit: SQL): SQL {
  const isOfType = (table: typeof failureGroups | typeof changes): SQL =>
    type ? sql`${table.type} = ${type}` : sql`true`;
  return sql`
    WITH changed AS MATERIALIZED (
      SELECT ${changes.signature}, sum(${changes.jobs}) AS jobs FROM ${changes}
      WHERE ${isOfKind(changes, workspaceId, kind)} AND ${isOfType(changes)} GROUP BY ${changes.signature}
    ),
    candidates AS (
      (
        SELECT ${failureGroups.signature}, ${failureGroups.jobs} FROM ${failureGroups}
        WHERE ${type ? GROUP_INDEX.byType : GROUP_INDEX.bySize} AND ${isOfKind(failureGroups, workspaceId, kind)}
          AND ${isOfType(failureGroups)} AND ${failureGroups.signature} NOT IN (SELECT signature FROM changed)
        ORDER BY ${failureGroups.jobs} DESC, ${failureGroups.signature} DESC LIMIT ${limit}
      )
      UNION ALL
      SELECT signature, jobs + coalesce((SELECT ${failureGroups.jobs} FROM ${failureGroups} WHERE ${isWantedGroup(failureGroups, workspaceId, kind)}), 0)
      FROM changed wanted
    )
    ${groupsOf(workspaceId, kind, sql`(SELECT signature FROM candidates ORDER BY jobs DESC, signature DESC LIMIT ${limit}) wanted`)}`;
}

const largest = byShape(({ isOfOneType, ...kind }: Kind & { isOfOneType: boolean }) =>
  statement<FailureGroup>()({ workspaceId: 'text', type: 'text', limit: 'int' }, ({ workspaceId, type, limit }) =>
    largestOf(workspaceId, kind, isOfOneType ? type : undefined, limit),
  ),
);

export function largestGroups(
  { read, workspaceId }: Scope,
  isRetrying: boolean,
  type: string | null,
  limit: number,
): Promise<FailureGroup[]> {
  return read(largest({ isRetrying, isOfOneType: type !== null })({ workspaceId, type, limit }));
}

const COMMONEST_CAUSES = statement<{ pattern: string | null }>()(
  { workspaceId: 'text', types: 'text[]' },
  ({ workspaceId, types }) => sql`
    SELECT (SELECT pattern FROM (${largestOf(workspaceId, { isRetrying: true }, sql`each.type`, sql`1`)}) largest) AS pattern
    FROM unnest(${types}) AS each (type)`,
);

/** For each of these types, the pattern of its largest group of jobs that await a retry. */
export async function commonestCauses(
  { read, workspaceId }: Scope,
  types: readonly string[],
): Promise<(string | null)[]> {
  return (await read(COMMONEST_CAUSES({ workspaceId, types }))).map(({ pattern }) => pattern);
}

const bySignatures = byShape((kind: Kind) =>
  statement<FailureGroup>()({ workspaceId: 'text', signatures: 'text[]' }, ({ workspaceId, signatures }) =>
    groupsOf(workspaceId, kind, sql`unnest(${signatures}) AS wanted (signature)`),
  ),
);

export function groupsBySignatures(
  { read, workspaceId }: Scope,
  isRetrying: boolean,
  signatures: readonly string[],
): Promise<FailureGroup[]> {
  return read(bySignatures({ isRetrying })({ workspaceId, signatures }));
}

/** Signatures are in hex, so those that start with a cause's part come before that part with a "g". */
const byCauses = byShape((kind: Kind) =>
  statement<FailureGroup>()(
    { workspaceId: 'text', causes: 'text[]', limit: 'int' },
    ({ workspaceId, causes, limit }) => {
      const signaturesIn = (table: typeof failureGroups | typeof changes): SQL => sql`
      SELECT ${table.signature} FROM ${table}
      WHERE ${isOfKind(table, workspaceId, kind)} AND ${table.signature} > cause AND ${table.signature} < cause || 'g'`;
      const wanted = sql`unnest(${causes}) cause CROSS JOIN LATERAL (${signaturesIn(failureGroups)} UNION ${signaturesIn(changes)}) wanted`;
      return sql`${groupsOf(workspaceId, kind, wanted)} LIMIT ${limit}`;
    },
  ),
);

/** The dead and the retrying groups of every type, for each of these parts of signatures. At most `limit` of each kind. */
export async function groupsByCauses(
  { read, workspaceId }: Scope,
  causes: readonly string[],
  limit: number,
): Promise<FailureGroup[]> {
  const ofKinds = [false, true].map((isRetrying) => read(byCauses({ isRetrying })({ workspaceId, causes, limit })));
  return (await Promise.all(ofKinds)).flat();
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

const incidentsOfGroups = byShape((kind: Kind) =>
  statement<{ incidents: AffectedIncident[] }>()(
    { workspaceId: 'text', signatures: 'text[]', ats: 'timestamptz[]', incidentIds: 'text[]', limits: 'int[]' },
    ({ workspaceId, signatures, ats, incidentIds, limits }) => sql`
    SELECT to_json(ARRAY(
      WITH changed AS MATERIALIZED (
        SELECT ${change.incidentId}, greatest(${change.lastFailedAt}, total.last_failed_at) AS at, ${change.jobs} + coalesce(total.jobs, 0) AS jobs
        FROM ${changesOfWanted(workspaceId, kind)} WHERE ${change.incidentId} IS NOT NULL
      ),
      unchanged AS (
        SELECT ${incidents.incidentId}, ${incidents.lastFailedAt} AS at FROM ${incidents}
        WHERE ${GROUP_INDEX.recentIncidents} AND ${isWantedGroup(incidents, workspaceId, kind)} AND (${incidents.jobs} > 0) IS TRUE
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
  ),
);

/** For each request, the incidents that its cause has hit, most recent first. */
export async function affectedIncidents(
  { read, workspaceId }: Scope,
  isRetrying: boolean,
  wanted: readonly IncidentsWanted[],
): Promise<AffectedIncident[][]> {
  const rows = await read(
    incidentsOfGroups({ isRetrying })({
      workspaceId,
      signatures: wanted.map(({ signature }) => signature),
      ats: wanted.map(({ before }) => before?.at ?? 'infinity'),
      incidentIds: wanted.map(({ before }) => before?.incidentId ?? ''),
      limits: wanted.map(({ limit }) => limit),
    }),
  );
  return rows.map((row) => row.incidents);
}
