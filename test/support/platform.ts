import { createWorkQueue, createWorkQueueHandler } from 'workqueue';
import { afterTest } from './cleanup.ts';
import { createDatabase } from './database.ts';
import { miscounts } from './recount.ts';
import { age } from './tables.ts';
import { eventually } from './waiting.ts';

export const HOME = 'home';

/** A queue whose workers are stopped, and which is closed, when the test ends. `jobLogs` is what it has logged of failed jobs, and `logs` the rest. */
export function openQueue(options) {
  const [logs, jobLogs] = [[], []];
  const record = (fields, message) => ('jobId' in fields ? jobLogs : logs).push({ ...fields, message });
  const queue = createWorkQueue({ logger: { warn: record, error: record }, ...options });
  afterTest(() => queue.close());
  async function startWorker(workerOptions) {
    const worker = await queue.startWorker(workerOptions);
    afterTest(() => worker.stop({ graceMs: 0 }));
    return worker;
  }
  return { queue, logs, jobLogs, startWorker };
}

export async function post(handler, query, variables, headers) {
  const response = await handler.fetch('http://localhost/graphql', {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify({ query, variables }),
  });
  return JSON.parse(await response.text());
}

/** A small host around a queue: incidents, a GraphQL handler, and short cuts that use the public API. */
export function hostOn(storage, options) {
  const opened = openQueue({ database: storage.database, ...options });
  const { queue, startWorker } = opened;
  const incidents = new Map();
  const host = {
    ...storage,
    ...opened,
    viewer: { workspaceId: HOME },
    lookups: [],
    loadIncidents: (workspaceId, ids) => ids.flatMap((id) => incidents.get(`${workspaceId}/${id}`) ?? []),
    addIncident: ({ workspaceId = HOME, ...incident }) => incidents.set(`${workspaceId}/${incident.id}`, incident),
    deleteIncident: (id) => incidents.delete(`${HOME}/${id}`),

    handler: createWorkQueueHandler({
      queue,
      viewer: ({ headers }) => (headers.has('x-workspace') ? { workspaceId: headers.get('x-workspace') } : host.viewer),
      loadIncidents(workspaceId, ids) {
        host.lookups.push(ids);
        return host.loadIncidents(workspaceId, ids);
      },
    }),
    request: (query, variables, workspaceId) =>
      post(host.handler, query, variables, workspaceId && { 'x-workspace': workspaceId }),

    /** Reads fields of `workQueue`, and expects no error. */
    async read(fields, workspaceId) {
      const { data, errors } = await host.request(`{ workQueue { ${fields} } }`, undefined, workspaceId);
      expect(errors).toBeUndefined();
      return data.workQueue;
    },

    /** The job ids on one page of a list, given as a field with its arguments. */
    ids: async (list, workspaceId) =>
      (await host.read(`list: ${list} { nodes { jobId } }`, workspaceId)).list.nodes.map(({ jobId }) => jobId),

    enqueue: async (job) => (await queue.enqueue({ workspaceId: HOME, type: 'task', ...job })).jobId,
    enqueueMany: async (jobs) =>
      (await queue.enqueueMany(jobs.map((job) => ({ workspaceId: HOME, type: 'task', ...job })))).map(
        ({ jobId }) => jobId,
      ),
    getJob: (jobId, workspaceId = HOME) => queue.getJob({ workspaceId, jobId }),

    /** Waits until the job has these values, and gives it. */
    until: (jobId, expected, workspaceId) =>
      eventually(async () => {
        const job = await host.getJob(jobId, workspaceId);
        expect(job).toMatchObject(typeof expected === 'string' ? { state: expected } : expected);
        return job;
      }),

    /** Runs one attempt of each job, which throws the job's `error`. Other due jobs of their types must not be waiting. */
    async failOnce(jobs, slots = 1) {
      const ids = await host.enqueueMany(jobs.map(({ error, ...job }, index) => ({ ...job, payload: index })));
      const types = [...new Set(jobs.map(({ type = 'task' }) => type))];
      let failed = 0;
      const fail = ({ payload }) => {
        failed += 1;
        throw 'error' in jobs[payload] ? jobs[payload].error : new Error('It failed');
      };
      const worker = await startWorker({
        handlers: Object.fromEntries(types.map((type) => [type, fail])),
        concurrency: Object.fromEntries(types.map((type) => [type, slots])),
      });
      await eventually(() => expect(failed).toBe(jobs.length), 60_000);
      await worker.stop();
      return ids;
    },
    runUntilDead: (jobs, slots) =>
      host.failOnce(
        jobs.map((job) => ({ maxAttempts: 1, ...job })),
        slots,
      ),

    /** Moves every time of these jobs into the past, which stands in for waiting. */
    age: (jobIds, interval) => age(storage.sql, jobIds, interval),
  };
  return host;
}

/** A host on a database of its own. Every test that uses one ends by checking the counts against a recount. */
export async function startHost(options) {
  const storage = await createDatabase();
  afterTest(async () => expect(await miscounts(storage.sql)).toEqual([]));
  return hostOn(storage, options);
}

export const NO_BACKOFF = { types: { task: { backoffMs: () => 0 } } };
