import { createBullBoard } from '@bull-board/api';
import { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import { FastifyAdapter } from '@bull-board/fastify';
import { Queue, Worker } from 'bullmq';
import Fastify from 'fastify';
import { Redis } from 'ioredis';
import { eventually, times } from '../../support/waiting.ts';
import { errorOf, TYPES } from '../fixtures.ts';

// bull-board over the same six types, with 9,000 waiting and 1,000 failed jobs. Stack traces are off, as we store none.

const { port } = JSON.parse(process.argv[2]);
const connection = new Redis({ port, host: '127.0.0.1', maxRetriesPerRequest: null });
const queues = TYPES.map((type) => new Queue(type, { connection }));
const jobs = (count) => times(count, (index) => ({ name: 'job', data: { index }, opts: { stackTraceLimit: 0 } }));

await queues[0].addBulk(jobs(1000));
const worker = new Worker(TYPES[0], ({ data }) => Promise.reject(errorOf(data.index)), { connection, concurrency: 50 });
await eventually(
  async () => (await queues[0].getFailedCount()) === 1000 || Promise.reject(new Error('Jobs are still failing.')),
);
await worker.close();
for (const queue of queues) await queue.addBulk(jobs(1500));

const serverAdapter = new FastifyAdapter();
createBullBoard({ queues: queues.map((queue) => new BullMQAdapter(queue)), serverAdapter });
const origin = await Fastify().register(serverAdapter.registerPlugin()).listen({ host: '127.0.0.1', port: 0 });
process.send(`${origin}/api/queues?activeQueue=${TYPES[0]}&status=failed&page=1&jobsPerPage=50`);
