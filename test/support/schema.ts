import { printSchema } from 'graphql';
import { createWorkQueue, createWorkQueueHandler } from 'workqueue';

/** The handler's schema. No connection is opened to make it. */
export function servedSchema() {
  const queue = createWorkQueue({ database: 'postgres://127.0.0.1/unused' });
  return createWorkQueueHandler({ queue, viewer: () => null, loadIncidents: () => [] }).getEnveloped().schema;
}

export function printedSchema() {
  return `${printSchema(servedSchema())}\n`;
}
