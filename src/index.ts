export { type AddWorkQueueOptions, addWorkQueue } from './graphql/add-work-queue.js';
export type { Awaitable, Viewer } from './graphql/host.js';
export type { Incident, LoadIncidents } from './graphql/standalone-schema.js';
// biome-ignore lint/performance/noReExportAll: that file names each export, and this entry must have all that it has.
export * from './queue.js';
export { createWorkQueueHandler, type WorkQueueHandlerOptions } from './server/handler.js';
export { createWorkQueuePage, type WorkQueuePageOptions } from './server/page.js';
