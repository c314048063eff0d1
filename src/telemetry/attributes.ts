import type { Attributes } from '@opentelemetry/api';

/** The name of the tracer and the meter, and of the messaging system. */
export const SCOPE: string = 'workqueue';

/** In OpenTelemetry's messaging conventions, a job is a message and its type is the destination. */
export function attributesOf(type: string | undefined, operation?: 'send' | 'process'): Attributes {
  const attributes: Attributes = { 'messaging.system': SCOPE };
  if (type !== undefined) attributes['messaging.destination.name'] = type;
  if (operation) attributes['messaging.operation.name'] = operation;
  return attributes;
}
