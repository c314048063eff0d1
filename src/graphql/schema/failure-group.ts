import * as v from 'valibot';
import { causePartOf } from '../../errors/signature.js';
import { ROW_WEIGHTS } from '../../model/limits.js';
import { type AffectedIncident, type FailureGroup, largestGroups } from '../../read/failure-groups.js';
import { name, object } from '../../validation/input.js';
import { parseArguments } from '../errors.js';
import type { WorkspaceLoaders } from '../loaders.js';
import { pageSize } from '../relay/paging.js';
import { nonNull, optional } from './fields.js';
import type { SchemaContext } from './schema-context.js';

const LARGEST_STEP = 1000;
const incidentsArguments = object({ first: pageSize });
const listArguments = object({ first: pageSize, type: v.optional(name) });

/** Only the host knows which incidents were deleted, so this looks further back, in growing steps, until it has enough. */
async function existingIncidents(loaders: WorkspaceLoaders, group: FailureGroup, first: number): Promise<object[]> {
  const found: object[] = [];
  let before: AffectedIncident | undefined;
  for (let limit = 2 * first; found.length < first; limit = Math.min(4 * limit, LARGEST_STEP)) {
    const affected = await loaders.groups(group).incidents().load({ signature: group.signature, before, limit });
    const incidents = await Promise.all(affected.map(({ incidentId }) => loaders.incidents().load(incidentId)));
    found.push(...incidents.filter((incident) => incident !== null));
    if (affected.length < limit) break;
    before = affected.at(-1);
  }
  return found.slice(0, first);
}

function addGroupList(
  { builder, refs, requestOf }: SchemaContext,
  field: string,
  isRetrying: boolean,
  description: string,
): void {
  builder.objectField(refs.workQueue, field, (t) =>
    t.field({
      type: [refs.failureGroup],
      ...nonNull(description),
      args: {
        first: t.arg.int({ required: true, defaultValue: 20, description: 'How many groups, up to 500.' }),
        type: t.arg.string(optional('Only groups of this job type.')),
      },
      resolve: (loaders, args, context) => {
        const { first, type = null } = parseArguments(field, listArguments, args);
        requestOf(context).chargeRows(first);
        return largestGroups(loaders.scope, isRetrying, type, first);
      },
    }),
  );
}

/** Adds FailureGroup, and the two lists of them. */
export function addFailureGroup(schemaContext: SchemaContext): void {
  const { host, refs, requestOf, loadersOf, time } = schemaContext;
  addGroupList(schemaContext, 'failureGroups', false, 'Dead jobs grouped by cause, largest group first.');
  addGroupList(
    schemaContext,
    'retryingGroups',
    true,
    "As `failureGroups`, for the jobs that await a retry. A group's `signature` is the one that its jobs would have if they died.",
  );

  refs.failureGroup.implement({
    description:
      'The dead jobs of one type, or those that await a retry, whose errors are the same once ids, amounts, times and addresses are set aside. Status and error codes count.',
    fields: (t) => ({
      signature: t.exposeString(
        'signature',
        nonNull(
          "Pass it to `DeadJobFilter.signature`, or for a retrying group to `QueuedJobFilter.signature`, for the group's jobs.",
        ),
      ),
      retrying: t.exposeBoolean('isRetrying', nonNull('Whether it holds jobs that await a retry, and not dead ones.')),
      jobCount: t.exposeInt('jobCount', nonNull('How many jobs failed this way. Exact.')),
      type: t.exposeString('type', nonNull('The type of its jobs.')),
      pattern: t.exposeString('pattern', nonNull('The error with its variable parts replaced by placeholders.')),
      firstFailedAt: time(t, 'The earliest of the last failures of its jobs.', (group) => group.firstFailedAt),
      lastFailedAt: time(t, 'The latest failure among its jobs.', (group) => group.lastFailedAt),
      incidentCount: t.exposeInt(
        'incidentCount',
        nonNull('How many different incidents its jobs belonged to, deleted ones included.'),
      ),
      related: t.field({
        type: [refs.failureGroup],
        ...nonNull(
          "This workspace's other groups with the same cause, largest first: those of other types, and the dead or retrying twin of this one.",
        ),
        resolve: async (group, _, context) => {
          const ofCause = await loadersOf(group, context).groupsOfCause().load(causePartOf(group.signature));
          const related = ofCause.filter(
            (other) => other.signature !== group.signature || other.isRetrying !== group.isRetrying,
          );
          requestOf(context).chargeRows(related.length * ROW_WEIGHTS.relatedGroup);
          return requestOf(context).checkList(
            'related',
            related.sort((a, b) => b.jobCount - a.jobCount || (a.type < b.type ? -1 : 1)),
          );
        },
      }),
      incidents: t.field({
        type: [host.incident.type],
        nullable: { list: true, items: false },
        description: 'The most recently affected incidents that still exist. Null only with an error.',
        args: { first: t.arg.int({ required: true, defaultValue: 10, description: 'How many, up to 500.' }) },
        resolve: (group, args, context) => {
          const first = Math.min(parseArguments('incidents', incidentsArguments, args).first, group.incidentCount);
          requestOf(context).chargeRows(first * ROW_WEIGHTS.incident);
          return existingIncidents(loadersOf(group, context), group, first);
        },
      }),
    }),
  });
}
