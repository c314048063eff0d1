import type { VNode } from 'preact';
import type { WaitReason } from '../data/replies.js';
import { stateOf } from '../format.js';
import { Badge, type Tone } from './cells.js';

interface Wording {
  tone: Tone;
  label: string;
  /** For a job that is assigned to an agent. */
  assignedLabel?: string;
  sentence: string;
}

export const WAIT_REASONS: Record<WaitReason, Wording> = {
  BACKING_OFF: {
    tone: 'warn',
    label: 'Backing off',
    sentence: 'An attempt failed, and the wait before the next has not ended.',
  },
  SCHEDULED: {
    tone: 'plain',
    label: 'Scheduled',
    sentence: 'It was enqueued for later, or its handler has postponed it.',
  },
  PAUSED: { tone: 'info', label: 'Paused', sentence: 'It is due, but a pause holds it.' },
  NO_WORKER: {
    tone: 'bad',
    label: 'No worker',
    assignedLabel: 'Agent offline',
    sentence: 'It is due, but no worker that may take it is running.',
  },
  DRAINING: {
    tone: 'warn',
    label: 'Workers draining',
    assignedLabel: 'Agent draining',
    sentence: 'It is due, but every worker that may take it is draining.',
  },
  LIMITED: { tone: 'info', label: 'At its limit', sentence: 'It is due, but a limit on its type is full.' },
  AT_CAPACITY: {
    tone: 'info',
    label: 'Workers full',
    assignedLabel: 'Agent full',
    sentence: 'It is due, but no worker that may take it has a free slot for its type.',
  },
  READY: { tone: 'good', label: 'Ready', sentence: 'A worker has room, and takes jobs in order of priority.' },
};

const STATE_TONES: Record<string, Tone> = { Running: 'good', Completed: 'good', Stopped: 'bad', Dead: 'bad' };

interface JobInState {
  __typename: string;
  agent: string | null;
  waitReason?: WaitReason;
}

/** Why a queued job waits, or the state of any other. */
export function JobStatus({ job }: { job: JobInState }): VNode {
  if (!job.waitReason) return <Badge tone={STATE_TONES[stateOf(job)] ?? 'plain'}>{stateOf(job)}</Badge>;
  const { tone, label, assignedLabel = label } = WAIT_REASONS[job.waitReason];
  return <Badge tone={tone}>{job.agent ? assignedLabel : label}</Badge>;
}
