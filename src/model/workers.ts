import type { Holds } from './holds.js';

/** A worker that is answering. */
export interface LiveWorker {
  workerId: string;
  agent: string;
  /** The agents whose jobs it takes. The empty name stands for unassigned jobs. */
  agentsServed: string[];
  types: string[];
  /** How many jobs of each of `types` it runs at once. */
  concurrency: number[];
  capacity: number;
  draining: boolean;
  startedAt: string;
  lastSeenAt: string;
}

/** How many jobs are running, for any workspace, by worker id and then by type. */
export type Workload = Map<string, Map<string, number>>;

export type WaitReason =
  'BACKING_OFF' | 'SCHEDULED' | 'PAUSED' | 'NO_WORKER' | 'DRAINING' | 'LIMITED' | 'AT_CAPACITY' | 'READY';

interface WaitingJob {
  type: string;
  agent: string | null;
  isDue: boolean;
  isPostponed: boolean;
  lastError: string | null;
}

function freeSlots(worker: LiveWorker, workload: Workload): number {
  const busy = [...(workload.get(worker.workerId)?.values() ?? [])].reduce((sum, jobs) => sum + jobs, 0);
  return Math.max(0, worker.capacity - busy);
}

function hasRoom(worker: LiveWorker, type: string, workload: Workload): boolean {
  const busy = workload.get(worker.workerId)?.get(type) ?? 0;
  return busy < (worker.concurrency[worker.types.indexOf(type)] ?? 0) && freeSlots(worker, workload) > 0;
}

export function capacityOf(workers: readonly LiveWorker[]): number {
  return workers.reduce((sum, worker) => sum + (worker.draining ? 0 : worker.capacity), 0);
}

export function availableSlotsOf(workers: readonly LiveWorker[], workload: Workload): number {
  return workers.reduce((sum, worker) => sum + (worker.draining ? 0 : freeSlots(worker, workload)), 0);
}

export function waitReasonOf(
  job: WaitingJob,
  holds: Holds,
  workers: readonly LiveWorker[],
  workload: Workload,
): WaitReason {
  if (!job.isDue) return job.lastError === null || job.isPostponed ? 'SCHEDULED' : 'BACKING_OFF';
  if (holds.pause) return 'PAUSED';
  const able = workers.filter(
    ({ types, agentsServed }) => agentsServed.includes(job.agent ?? '') && types.includes(job.type),
  );
  if (able.length === 0) return 'NO_WORKER';
  const willing = able.filter(({ draining }) => !draining);
  if (willing.length === 0) return 'DRAINING';
  if (holds.fullLimit) return 'LIMITED';
  return willing.some((worker) => hasRoom(worker, job.type, workload)) ? 'READY' : 'AT_CAPACITY';
}
