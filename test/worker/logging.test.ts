import { HOME, startHost } from '../support/platform.ts';
import { abandon } from '../support/tables.ts';
import { catchTimer, eventually, times } from '../support/waiting.ts';

function thrownHere() {
  return new Error('Refused with password=hunter2secret\n    at hunter2secret (/not/a/frame.js:1:1)');
}

test('a failed attempt and a death are logged with the job, its safe error and its stack frames', async () => {
  const host = await startHost();
  const [failed] = await host.failOnce([{ error: thrownHere() }]);
  const [dead] = await host.runUntilDead([{ type: 'mail', workspaceId: 'other', error: 'A plain string' }]);

  expect(host.jobLogs).toMatchObject([
    {
      message: 'workqueue: an attempt failed',
      jobId: failed,
      type: 'task',
      workspaceId: HOME,
      attempts: 1,
      error: expect.stringContaining('Refused with'),
    },
    {
      message: 'workqueue: a job is dead',
      jobId: dead,
      type: 'mail',
      workspaceId: 'other',
      error: 'A plain string',
      frames: [],
    },
  ]);
  expect(host.jobLogs[0].frames[0]).toMatch(/^thrownHere \(.*logging\.test\.ts:\d+:\d+\)$/);
  expect(JSON.stringify(host.jobLogs)).not.toContain('hunter2');
});

test('a death by rescue is logged too', async () => {
  const host = await startHost();
  const jobId = await host.enqueue({ maxAttempts: 1 });
  await abandon(host.sql, jobId, 'gone');
  await host.startWorker({ handlers: { other() {} } });

  await eventually(() =>
    expect(host.jobLogs).toContainEqual(expect.objectContaining({ message: 'workqueue: a job is dead', jobId })),
  );
});

test('a flood of one cause is summed up, and hides no other', async () => {
  const host = await startHost();
  const interval = catchTimer(30_000);
  const flood = (count) => times(count, (index) => ({ error: new Error(`HTTP 503 after ${index} ms`) }));
  await host.failOnce([...flood(300), { error: new Error('Another cause') }, ...flood(200)], 50);
  const logged = () => host.jobLogs.map(({ error, repeats }) => [error.slice(0, 8), repeats]);
  expect(logged()).toEqual([
    ['HTTP 503', undefined],
    ['Another ', undefined],
  ]);

  (await interval)();
  await host.failOnce(flood(7));
  await host.queue.close();
  expect(logged().slice(2)).toEqual([
    ['HTTP 503', 499],
    ['HTTP 503', 7],
  ]);
});
