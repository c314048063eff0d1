import {
  context,
  INVALID_SPAN_CONTEXT,
  isSpanContextValid,
  type Link,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  type TracerProvider,
  trace,
} from '@opentelemetry/api';
import { attributesOf, SCOPE } from './attributes.js';

// Until the host sets up OpenTelemetry, every span is one that records nothing.

let current: { provider: TracerProvider; tracer: Tracer } | undefined;

/** The host may set up its provider after the queue is made, so this looks each time. */
function tracer(): Tracer {
  const provider = trace.getTracerProvider();
  if (provider !== current?.provider) current = { provider, tracer: provider.getTracer(SCOPE) };
  return current.tracer;
}

function startSpan(operation: 'send' | 'process', type: string | undefined, links: Link[] = []): Span {
  const attributes = attributesOf(type, operation);
  attributes['messaging.operation.type'] = operation;
  return tracer().startSpan(type === undefined ? operation : `${operation} ${type}`, {
    kind: operation === 'send' ? SpanKind.PRODUCER : SpanKind.CONSUMER,
    attributes,
    links,
  });
}

export function inSpan<Result>(span: Span, work: () => Result): Result {
  const ids = span.spanContext();
  return ids !== INVALID_SPAN_CONTEXT && isSpanContextValid(ids)
    ? context.with(trace.setSpan(context.active(), span), work)
    : work();
}

/** `error` must be safe to show. The thrown value itself is never recorded, since it may hold secrets. */
export function endSpan(span: Span, error?: string): void {
  if (error !== undefined)
    span.setAttribute('error.type', '_OTHER').setStatus({ code: SpanStatusCode.ERROR, message: error });
  span.end();
}

/** `type` is undefined for a batch of several types. */
export function startEnqueueSpan(type: string | undefined): Span {
  return startSpan('send', type);
}

/** The active span in the W3C's format, to store with the jobs that are enqueued in it. */
export function activeTraceparent(): string | undefined {
  const active = trace.getActiveSpan()?.spanContext();
  if (!active || !isSpanContextValid(active)) return undefined;
  return `00-${active.traceId}-${active.spanId}-${active.traceFlags.toString(16).padStart(2, '0')}`;
}

interface TracedJob {
  jobId: string;
  type: string;
  workspaceId: string;
  attempts: number;
  traceparent: string | null;
}

/** An attempt may come weeks after its request, so it has a trace of its own, with a link to the enqueue. */
export function startAttemptSpan({ jobId, type, workspaceId, attempts, traceparent }: TracedJob): Span {
  const [, traceId, spanId, flags] = traceparent?.split('-') ?? [];
  const links =
    traceId && spanId && flags
      ? [{ context: { traceId, spanId, traceFlags: Number.parseInt(flags, 16), isRemote: true } }]
      : [];
  const span = startSpan('process', type, links);
  if (!span.isRecording()) return span;
  return span.setAttributes({
    'messaging.message.id': jobId,
    'workqueue.workspace.id': workspaceId,
    'workqueue.attempt': attempts,
  });
}
