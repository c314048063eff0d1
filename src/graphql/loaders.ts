import DataLoader from 'dataloader';
import { causePartOf } from '../errors/signature.js';
import type { Holds, Pause } from '../model/holds.js';
import type { Latency } from '../model/latency.js';
import { LIMITS } from '../model/limits.js';
import type { LiveWorker, Workload } from '../model/workers.js';
import { type ActivityPoint, activity, type ByType, latency } from '../read/activity.js';
import { countDeadJobsOfIncidents, deadJobsOfIncidents } from '../read/dead-jobs.js';
import {
  type AffectedIncident,
  affectedIncidents,
  commonestCauses,
  type FailureGroup,
  groupsByCauses,
  groupsBySignatures,
  type IncidentsWanted,
} from '../read/failure-groups.js';
import { type Verdicts, verdicts } from '../read/health.js';
import { type EndedAttempt, historiesOf } from '../read/history.js';
import { holds, pausesOf } from '../read/holds.js';
import { jobsByIds } from '../read/jobs.js';
import type { DeadJob, ListedJob } from '../read/listed-job.js';
import { type Schedule, schedulesOf } from '../read/schedules.js';
import type { Scope } from '../read/scope.js';
import { type Overview, overview } from '../read/summaries.js';
import type { Window } from '../read/window.js';
import { agents, liveWorkers, workload } from '../read/workers.js';
import type { Host } from './host.js';
import { loadIncidents } from './incidents.js';
import { lazy } from './lazy.js';

type Loader<Key, Value> = () => DataLoader<Key, Value>;

/** Batches a read that gives the rows that exist, in any order. */
function byKey<Row>(
  read: (keys: readonly string[]) => Promise<Row[]>,
  keyOf: (row: Row) => string,
): Loader<string, Row | null> {
  return lazy(
    () =>
      new DataLoader(async (keys) => {
        const rows = new Map((await read(keys)).map((row) => [keyOf(row), row]));
        return keys.map((key) => rows.get(key) ?? null);
      }),
  );
}

/** The loaders for the dead groups, or for the retrying ones. */
interface GroupLoaders {
  bySignature: Loader<string, FailureGroup | null>;
  incidents: () => DataLoader<IncidentsWanted, AffectedIncident[], string>;
}

function groupLoaders(scope: () => Scope, isRetrying: boolean): GroupLoaders {
  return {
    bySignature: byKey(
      (signatures) => groupsBySignatures(scope(), isRetrying, signatures),
      (group) => group.signature,
    ),
    incidents: lazy(
      () =>
        new DataLoader((wanted) => affectedIncidents(scope(), isRetrying, wanted), {
          cacheKeyFn: (wanted) => JSON.stringify(wanted),
        }),
    ),
  };
}

/** What one request reads of one workspace. Each thing is read once at most, and only if a field asks for it. */
export class WorkspaceLoaders {
  readonly workspaceId: string;
  readonly scope: Scope;
  readonly #chargeRows: (rows: number) => void;
  readonly incidents: Loader<string, object | null>;
  #readsVerdicts = false;
  readonly verdicts: () => Promise<Verdicts> = lazy(() => {
    this.#readsVerdicts = true;
    return verdicts(this.scope);
  });
  readonly overview: () => Promise<Overview> = lazy(async () => {
    // The fields beside the one that asks get their turn first, since verdicts bring an overview with them.
    await undefined;
    return this.#readsVerdicts ? (await this.verdicts()).overview : overview(this.scope);
  });
  readonly latency: () => Promise<ByType<Latency | null>> = lazy(() => latency(this.scope));
  readonly activity: () => Promise<ByType<ActivityPoint[]>> = lazy(() => activity(this.scope));
  readonly workers: () => Promise<LiveWorker[]> = lazy(() => liveWorkers(this.scope));
  readonly workload: () => Promise<Workload> = lazy(() => workload(this.scope));
  readonly agents: () => Promise<string[]> = lazy(() => agents(this.scope));
  readonly pauses: () => Promise<Pause[]> = lazy(() => pausesOf(this.scope));
  readonly holds: () => Promise<(type: string) => Holds> = lazy(() => holds(this.scope));
  /** One more than a request may have, so that a longer list is refused and not cut short. */
  readonly schedules: () => Promise<Schedule[]> = lazy(() => schedulesOf(this.scope, LIMITS.rowsPerRequest + 1));
  readonly jobs: Loader<string, ListedJob | null> = byKey(
    (ids) => jobsByIds(this.scope, ids),
    (job) => job.jobId,
  );
  /** By job id. */
  readonly histories: Loader<string, EndedAttempt[]> = lazy(
    () => new DataLoader((ids) => historiesOf(this.scope, ids)),
  );
  readonly #deadGroups = groupLoaders(() => this.scope, false);
  readonly #retryingGroups = groupLoaders(() => this.scope, true);
  /** By the cause's part of a signature. More than a request may have are read, so that a longer list is refused and not cut short. */
  readonly groupsOfCause: Loader<string, FailureGroup[]> = lazy(
    () =>
      new DataLoader(async (causes) => {
        const groups = await groupsByCauses(this.scope, causes, LIMITS.rowsPerRequest + 1);
        this.#chargeRows(groups.length);
        const byCause = Map.groupBy(groups, (group) => causePartOf(group.signature));
        return causes.map((cause) => byCause.get(cause) ?? []);
      }),
  );
  /** By job type. */
  readonly commonestCauses: Loader<string, string | null> = lazy(
    () => new DataLoader((types) => commonestCauses(this.scope, types)),
  );
  readonly deadJobCounts: Loader<string, number> = lazy(
    () => new DataLoader((ids) => countDeadJobsOfIncidents(this.scope, ids)),
  );
  readonly #deadJobsByWindow = new Map<string, DataLoader<string, DeadJob[]>>();

  constructor(host: Host, context: object, scope: Scope, chargeRows: (rows: number) => void) {
    this.#chargeRows = chargeRows;
    const { workspaceId } = scope;
    this.workspaceId = workspaceId;
    this.scope = scope;
    this.incidents = byKey(
      (ids) => loadIncidents(host, context, workspaceId, ids),
      (incident) => String(host.incident.idOf(incident)),
    );
  }

  groups({ isRetrying }: { isRetrying: boolean }): GroupLoaders {
    return isRetrying ? this.#retryingGroups : this.#deadGroups;
  }

  deadJobsOf(incidentId: string, window: Window): Promise<DeadJob[]> {
    const read = async (ids: readonly string[]): Promise<DeadJob[][]> => {
      const pages = new Map<string | null, DeadJob[]>(ids.map((id) => [id, []]));
      for (const job of await deadJobsOfIncidents(this.scope, ids, window)) pages.get(job.incidentId)?.push(job);
      return [...pages.values()];
    };
    const loader = this.#deadJobsByWindow.getOrInsertComputed(JSON.stringify(window), () => new DataLoader(read));
    return loader.load(incidentId);
  }
}
