import type { NewJob, WorkQueue } from '../index.js';
import { triageOf } from './incident-jobs.js';
import { type Db, deleteIncident, openIncident } from './incidents.js';
import type { Payloads, Task } from './jobs.js';

type Job = NewJob<Payloads>;

export const WORKSPACES = ['storefront', 'payments'] as const;

const TITLES = [
  'Checkout is slow in Europe',
  'Search returns stale prices',
  'Order emails are delayed',
  'A duplicate alert',
  'Image uploads fail on mobile',
  'Login errors after the deploy',
  'Inventory sync is behind',
  'Cart totals are wrong with coupons',
];
/** Deleted once its work is enqueued, which leaves dead jobs without an incident. */
const DELETED = TITLES.indexOf('A duplicate alert');

const incidentIdOf = (index: number): string => `inc-${101 + index}`;
const minutesAhead = (minutes: number): Date => new Date(Date.now() + minutes * 60_000);
const times = <Item>(count: number, make: (index: number) => Item): Item[] =>
  Array.from({ length: count }, (_, index) => make(index));

/** What the platform starts for a new incident. The doomed work goes first, so there is something to see at once. */
function workFor(workspaceId: string, index: number): Job[] {
  const about = { workspaceId, incidentId: incidentIdOf(index), workflowId: triageOf(incidentIdOf(index)) };
  const doomed = (fault: Task['fault'], maxAttempts: number): Pick<Job, 'payload' | 'priority' | 'maxAttempts'> => ({
    payload: { ms: 30, fault },
    priority: 'CRITICAL',
    maxAttempts,
  });
  const jobs: Job[] = [
    {
      ...about,
      type: 'investigation',
      description: 'Find the likely cause',
      ...doomed(index % 3 === 2 ? 'metricsDown' : 'modelOverloaded', 3),
    },
    ...times(
      4,
      (alert): Job => ({
        ...about,
        type: 'classification',
        description: `Classify alert ${alert + 1}`,
        ...doomed(alert < 3 ? 'modelOverloaded' : 'slowQuery', 1),
      }),
    ),
    ...times(
      2,
      (update): Job => ({
        ...about,
        type: 'follow-up',
        description: `Post status update ${update + 1}`,
        ...doomed('chatRefused', 5),
      }),
    ),
    {
      ...about,
      type: 'follow-up',
      description: 'Check that the error rate has recovered',
      payload: { ms: 200, fault: 'metricsDown' },
    },
    // The outage: these have their 25 attempts ahead of them, so none is dead yet.
    ...times(
      3,
      (person): Job => ({
        ...about,
        type: 'notification',
        description: `Page responder ${person + 1}`,
        payload: { ms: 30, fault: 'pagerDown' },
      }),
    ),
    {
      ...about,
      type: 'postmortem',
      description: 'Draft the postmortem',
      priority: 'LOW',
      runAt: minutesAhead(45 * index),
      payload: { ms: 20_000 },
    },
  ];
  if (workspaceId !== 'storefront') return jobs;
  const runbook = { ...about, type: 'runbook', agent: 'datacenter-1' } as const;
  return [
    ...jobs,
    ...(index % 4 === 1 ? [{ ...runbook, description: 'Restart the cache', ...doomed('stepMissing', 3) }] : []),
    {
      ...runbook,
      description: 'Collect diagnostics',
      priority: index % 2 ? 'HIGH' : 'NORMAL',
      payload: { ms: 25_000 },
    },
    // No worker goes by this name, so these jobs show what an offline agent looks like.
    ...(index < 2
      ? [{ ...runbook, agent: 'datacenter-2', description: 'Drain the failing node', payload: { ms: 5000 } }]
      : []),
  ];
}

const QUESTIONS = [
  'Compare with the last deploy',
  'Search the logs',
  'Check upstream services',
  'Read the traces',
  'Look for similar incidents',
];

/** A piece of ordinary work for a random incident. */
export function everydayJob(workspaceId: string): Job {
  const pick = (count: number): number => Math.floor(Math.random() * count);
  const index = pick(TITLES.length);
  return {
    workspaceId,
    type: 'investigation',
    incidentId: incidentIdOf(index),
    workflowId: `questions-${101 + index}`,
    description: QUESTIONS[pick(QUESTIONS.length)],
    priority: (['HIGH', 'NORMAL', 'NORMAL', 'LOW'] as const)[pick(4)],
    payload: { ms: 8000 + pick(20_000), flakiness: 0.15 },
  };
}

/** Payments brings its whole history. Storefront's few jobs start at once all the same, because workspaces take turns. */
function importFor(workspaceId: string): Job[] {
  return times(workspaceId === 'payments' ? 5000 : 12, (page) => ({
    workspaceId,
    type: 'import',
    workflowId: 'history-import',
    description: `Import past alerts, page ${page + 1}`,
    payload: { ms: 15_000, throttling: 0.1 },
  }));
}

export async function addSampleData(db: Db, queue: WorkQueue<Payloads>): Promise<void> {
  for (const workspaceId of WORKSPACES) {
    const titles = workspaceId === 'storefront' ? TITLES : ['Card payments time out', 'Refunds are queued twice'];
    // The incidents and their jobs commit together, and only on the first run against a database.
    await db.transaction(async (tx) => {
      for (const [index, title] of titles.entries()) {
        if (!(await openIncident(tx, { workspaceId, id: incidentIdOf(index), title }))) return;
        await queue.enqueueMany(workFor(workspaceId, index), { tx });
      }
      await queue.enqueue(
        {
          workspaceId,
          type: 'connector-poll',
          description: 'Check the credentials of every connector',
          runAt: minutesAhead(600),
          payload: { ms: 9000 },
        },
        { tx },
      );
      await queue.enqueueMany(importFor(workspaceId), { tx });
      await deleteIncident(tx, { workspaceId, id: incidentIdOf(DELETED) });
    });
    for (const key of ['alerts', 'deploys']) {
      await queue.schedule({
        workspaceId,
        key,
        type: 'connector-poll',
        description: `Poll for new ${key}`,
        everyMs: 10_000,
        payload: { ms: 1200 },
      });
    }
    await queue.schedule({
      workspaceId,
      key: 'nightly-resync',
      type: 'connector-poll',
      description: 'Resync every connector',
      cron: '0 2 * * *',
      timeZone: 'Europe/Berlin',
      payload: { ms: 9000 },
    });
  }
  await queue.pause({
    workspaceId: 'storefront',
    type: 'postmortem',
    until: minutesAhead(180),
    reason: 'The template is being revised',
  });
}
