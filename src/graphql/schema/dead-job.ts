import { causeOf } from '../../errors/signature.js';
import { countDeadJobs, deadJobsIn } from '../../read/dead-jobs.js';
import type { FailureGroup } from '../../read/failure-groups.js';
import type { DeadJob } from '../../read/listed-job.js';
import { deadJobFilter } from '../../validation/filters.js';
import { object } from '../../validation/input.js';
import { parseArguments } from '../errors.js';
import { addConnection, pageArgumentRefs } from '../relay/connection.js';
import { type JobList, Page, pageArguments } from '../relay/paging.js';
import { nonNull, nullable, optional } from './fields.js';
import { addJobList, patternField } from './job-list.js';
import { addJobType } from './queue-job.js';
import type { Ref, SchemaContext } from './schema-context.js';

type JobRetry = NonNullable<DeadJob['retry']> & { workspaceId: string };

function addJobRetry({ builder, refs, requestOf, loadersOf, time }: SchemaContext): Ref<JobRetry> {
  return builder.objectRef<JobRetry>('JobRetry').implement({
    description: 'Who retried a dead job, and how that went.',
    fields: (t) => ({
      requestedBy: t.exposeString('requestedBy', nonNull('Who asked, as the host named them.')),
      requestedAt: time(t, 'When they asked.', (retry) => retry.requestedAt),
      job: t.field({
        type: refs.queueJob,
        ...nullable('The job that the retry created, as it is now.'),
        resolve: (retry, _, context) => {
          requestOf(context).chargeRows(1);
          return loadersOf(retry, context).jobs().load(retry.jobId);
        },
      }),
    }),
  });
}

/** The group of a job that was pruned, with all its group, after its row was read. */
function prunedGroup({ workspaceId, signature, type, lastError, at }: DeadJob): FailureGroup {
  const { pattern } = causeOf(type, lastError);
  return {
    isRetrying: false,
    workspaceId,
    signature,
    type,
    pattern,
    jobCount: 1,
    incidentCount: 0,
    firstFailedAt: at,
    lastFailedAt: at,
  };
}

const incidentArguments = pageArguments(object({}));

function addIncidentDeadJobs({ builder, host, requestOf }: SchemaContext, connection: Ref<Page<DeadJob>>): void {
  builder.objectField(host.incident.type, 'deadJobs', (t) =>
    t.field({
      type: connection,
      ...nonNull("This incident's dead jobs, newest failure first."),
      ...host.fieldOptions?.deadJobs,
      args: pageArgumentRefs(t.arg),
      resolve: async (incident, args, context) => {
        const page = parseArguments('deadJobs', incidentArguments, args);
        const request = requestOf(context);
        // The host's schema has its own ways to an incident, so the viewer is checked here too.
        const loaders = await request.enter(String(host.incident.workspaceOf(incident)));
        const incidentId = String(host.incident.idOf(incident));
        const list: JobList<DeadJob> = {
          field: 'deadJobs',
          scope: loaders.scope,
          filter: {},
          read: (window) => loaders.deadJobsOf(incidentId, window),
          count: () => loaders.deadJobCounts().load(incidentId),
        };
        return new Page(request, list, page);
      },
    }),
  );
}

/** Adds DeadJob, its connection, and the two fields that list dead jobs. */
export function addDeadJob(schemaContext: SchemaContext): void {
  const { builder, refs, loadersOf, time } = schemaContext;
  const retry = addJobRetry(schemaContext);
  const deadJob = addJobType<DeadJob>(schemaContext, 'DeadJob', 'A job that failed its last allowed attempt.');
  builder.objectFields(deadJob, (t) => ({
    failedAt: time(t, 'When the job was given up on.', (job) => job.at),
    failureGroup: t.field({
      type: refs.failureGroup,
      ...nonNull('The dead jobs that failed the same way, this one included: is it only this incident?'),
      resolve: async (job, _, context) =>
        (await loadersOf(job, context).groups({ isRetrying: false }).bySignature().load(job.signature)) ??
        prunedGroup(job),
    }),
    retry: t.field({
      type: retry,
      ...nullable('Null until someone retries it.'),
      resolve: (job) => job.retry && { ...job.retry, workspaceId: job.workspaceId },
    }),
  }));

  const connection = addConnection(schemaContext, deadJob, 'dead jobs');
  addIncidentDeadJobs(schemaContext, connection);
  addJobList(schemaContext, {
    field: 'deadJobs',
    description: 'The jobs that were given up on, newest failure first.',
    connection,
    filterName: 'DeadJobFilter',
    what: 'dead jobs',
    filter: deadJobFilter,
    filterFields: (t) => ({
      signature: t.string(optional('Jobs of the failure group with this signature.')),
      ...patternField(t),
      retried: t.boolean(optional('Jobs that someone has, or nobody has, retried.')),
    }),
    read: deadJobsIn,
    count: countDeadJobs,
  });
}
