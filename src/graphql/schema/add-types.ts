import type { Builder, Host } from '../host.js';
import type { RequestOf } from '../request-context.js';
import { addDeadJob } from './dead-job.js';
import { addFailureGroup } from './failure-group.js';
import { addFinishedJob } from './finished-job.js';
import { addProcessingJob } from './processing-job.js';
import { addQueueActivity } from './queue-activity.js';
import { addQueueJob } from './queue-job.js';
import { addQueuePause } from './queue-pause.js';
import { addQueueSchedule } from './queue-schedule.js';
import { addQueueSummary } from './queue-summary.js';
import { addQueueWorker } from './queue-worker.js';
import { addQueuedJob } from './queued-job.js';
import { createSchemaContext } from './schema-context.js';
import { addWorkQueueType } from './work-queue.js';

const TYPES = [
  addWorkQueueType,
  addQueueSummary,
  addQueueActivity,
  addQueueWorker,
  addQueuePause,
  addQueueSchedule,
  addFailureGroup,
  addQueueJob,
  addDeadJob,
  addProcessingJob,
  addQueuedJob,
  addFinishedJob,
];

export function addTypes(builder: Builder, host: Host, requestOf: RequestOf): void {
  const schemaContext = createSchemaContext(builder, host, requestOf);
  for (const addType of TYPES) addType(schemaContext);
}
