import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { blocksOf } from '../support/markdown.ts';
import { promtool, promtoolTest, serverTest } from '../support/needs.ts';
import { HOME, startHost } from '../support/platform.ts';
import { startScript } from '../support/processes.ts';
import { freePort } from '../support/programs.ts';
import { scratchProject } from '../support/scratch.ts';
import { eventually } from '../support/waiting.ts';

// The SDK registers itself globally, so each test sets it up in a process of its own, after the queue is made.

const TRACING = `
  const { context, trace } = await import('@opentelemetry/api');
  const { AsyncLocalStorageContextManager } = await import('@opentelemetry/context-async-hooks');
  const { SimpleSpanProcessor, TracerProvider } = await import('@opentelemetry/sdk-trace');
  const print = ({ name, kind, attributes, links, status, events, parentSpanContext: parent }, own) =>
    console.log(JSON.stringify({ name, kind, attributes, links, status, events, parent, ...own }));
  const exporter = { export: (spans, done) => done({ code: 0, printed: spans.map((span) => print(span, span.spanContext())) }), async shutdown() {} };
  context.setGlobalContextManager(new AsyncLocalStorageContextManager());
  trace.setGlobalTracerProvider(new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter })] }));
  const inSpan = (name, work) => trace.getTracer('host').startActiveSpan(name, (span) => Promise.resolve(work()).finally(() => span.end()));`;

const spansOf = (run, count) =>
  eventually(() => {
    const spans = run.stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    expect(spans).toHaveLength(count);
    return spans;
  });

serverTest('a request, its enqueue and the attempts in another process are connected', async () => {
  const host = await startHost();
  const producer = startScript(
    host.url,
    `${TRACING} await inSpan('request', () => queue.enqueue({ workspaceId: '${HOME}', type: 'task' }));`,
  );
  const [send, request] = await spansOf(producer, 2);
  const worker = startScript(
    host.url,
    `${TRACING} await inSpan('start-up', () => queue.startWorker({ handlers: {
      task: ({ attempts }) => attempts > 1 ? inSpan('inside', () => {}) : Promise.reject(new Error('Refused with password=hunter2secret')),
    } }));`,
  );
  const [failed, inside, completed] = (await spansOf(worker, 4)).filter(({ name }) => name !== 'start-up');

  const attributes = {
    'messaging.system': 'workqueue',
    'messaging.destination.name': 'task',
    'messaging.message.id': '1',
  };
  expect(send).toMatchObject({ name: 'send task', kind: 3, attributes, parent: { spanId: request.spanId } });
  for (const attempt of [failed, completed]) {
    expect(attempt).toMatchObject({
      name: 'process task',
      kind: 4,
      attributes,
      links: [{ context: { traceId: request.traceId, spanId: send.spanId } }],
    });
    expect(attempt.parent).toBeUndefined();
  }
  expect([failed.status, completed.status]).toEqual([
    { code: 2, message: expect.stringContaining('Refused with') },
    { code: 0 },
  ]);
  expect(inside.parent.spanId).toBe(completed.spanId);
  expect(worker.stdout).not.toContain('hunter2');
});

test('without OpenTelemetry, no trace context is stored', async () => {
  const host = await startHost();
  await host.enqueue();
  expect([...(await host.sql`SELECT traceparent FROM workqueue.jobs`)]).toEqual([{ traceparent: null }]);
});

promtoolTest(
  "Prometheus gets metrics by type that promtool accepts, the docs' alerts use them, and an emptied queue reads zero",
  async () => {
    const host = await startHost();
    await host.enqueueMany([{ type: 'mail', workspaceId: 'private-name' }, { type: 'mail' }]);
    const port = await freePort();
    startScript(
      host.url,
      `const { metrics } = await import('@opentelemetry/api');
    const { MeterProvider } = await import('@opentelemetry/sdk-metrics');
    const { PrometheusExporter } = await import('@opentelemetry/exporter-prometheus');
    metrics.setGlobalMeterProvider(new MeterProvider({ readers: [new PrometheusExporter({ host: '127.0.0.1', port: ${port} })] }));
    await queue.enqueueMany([true, false].map((payload) => ({ workspaceId: 'private-name', type: 'task', maxAttempts: 2, payload })));
    await queue.startWorker({ handlers: { task: ({ payload }) => payload && Promise.reject(new Error('It failed')) } });`,
    );
    let text;
    const value = (name, ...labels) =>
      text
        .split('\n')
        .filter((line) => line.startsWith(`${name}{`) && labels.every((label) => line.includes(`="${label}"`)))
        .map((line) => Number(line.split(' ').at(-1)));
    const scrapeUntil = (check) =>
      eventually(async () => {
        text = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
        check();
      });

    await scrapeUntil(() =>
      expect({
        due: value('workqueue_jobs', 'mail', 'due'),
        dead: value('workqueue_jobs', 'task', 'dead'),
        sent: value('messaging_client_sent_messages_total', 'task'),
        started: value('messaging_client_consumed_messages_total', 'task'),
        waits: value('workqueue_wait_duration_count', 'task'),
        durations: value('messaging_process_duration_count', 'task').sort(),
        failures: value('workqueue_failures_total', 'task'),
        deaths: value('workqueue_deaths_total', 'task'),
      }).toEqual({
        due: [2],
        dead: [1],
        sent: [2],
        started: [3],
        waits: [3],
        durations: [1, 2],
        failures: [2],
        deaths: [1],
      }),
    );
    expect(value('workqueue_oldest_wait', 'mail')[0]).toBeGreaterThan(0);
    expect(text).not.toContain('private-name');
    expect(spawnSync(promtool, ['check', 'metrics'], { input: text, encoding: 'utf8' })).toMatchObject({
      status: 0,
      stderr: '',
    });

    const [rules] = blocksOf('docs/monitoring.md', 'yaml');
    const checked = spawnSync(promtool, ['check', 'rules', join(scratchProject({ 'rules.yml': rules }), 'rules.yml')], {
      encoding: 'utf8',
    });
    expect(checked).toMatchObject({ status: 0, stdout: expect.stringContaining('3 rules found') });
    expect(rules.match(/\b(?:workqueue|messaging)_\w+/g).filter((name) => !text.includes(name))).toEqual([]);

    for (const workspaceId of [HOME, 'private-name']) await host.queue.cancel({ workspaceId, all: true });
    await scrapeUntil(() =>
      expect([value('workqueue_jobs', 'mail'), value('workqueue_oldest_wait', 'mail')]).toEqual([[0, 0, 0, 0, 0], [0]]),
    );
  },
);
