import { ROW_WEIGHTS } from '../../model/limits.js';
import type { AffectedIncident } from '../../read/failure-groups.js';
import { object } from '../../validation/input.js';
import { parseArguments } from '../errors.js';
import type { WorkspaceLoaders } from '../loaders.js';
import { pageSize } from '../relay/paging.js';
import { nonNull } from './fields.js';
import type { SchemaContext } from './schema-context.js';

const LARGEST_STEP = 1000;
const incidentsArguments = object({ first: pageSize });

/** Only the host knows which incidents were deleted, so this looks further back, in growing steps, until it has enough. */
async function existingIncidents(loaders: WorkspaceLoaders, signature: string, first: number): Promise<object[]> {
  const found: object[] = [];
  let before: AffectedIncident | undefined;
  for (let limit = 2 * first; found.length < first; limit = Math.min(4 * limit, LARGEST_STEP)) {
    const affected = await loaders.affectedIncidents().load({ signature, before, limit });
    const incidents = await Promise.all(affected.map(({ incidentId }) => loaders.incidents().load(incidentId)));
    found.push(...incidents.filter((incident) => incident !== null));
    if (affected.length < limit) break;
    before = affected.at(-1);
  }
  return found.slice(0, first);
}

export function addFailureGroup({ host, refs, requestOf, loadersOf, time }: SchemaContext): void {
  refs.failureGroup.implement({
    description:
      'Dead jobs of one type whose errors are the same once ids, amounts, times and addresses are set aside. Status and error codes count.',
    fields: (t) => ({
      signature: t.exposeString('signature', nonNull("Pass it to `DeadJobFilter.signature` for the group's jobs.")),
      jobCount: t.exposeInt('jobCount', nonNull('How many dead jobs failed this way. Exact.')),
      type: t.exposeString('type', nonNull('The type of its jobs.')),
      pattern: t.exposeString('pattern', nonNull('The error with its variable parts replaced by placeholders.')),
      firstFailedAt: time(t, 'When the oldest of its jobs was given up on.', (group) => group.firstFailedAt),
      lastFailedAt: time(t, 'When the newest of its jobs was given up on.', (group) => group.lastFailedAt),
      incidentCount: t.exposeInt(
        'incidentCount',
        nonNull('How many different incidents its jobs belonged to, deleted ones included.'),
      ),
      incidents: t.field({
        type: [host.incident.type],
        nullable: { list: true, items: false },
        description: 'The most recently affected incidents that still exist. Null only with an error.',
        args: { first: t.arg.int({ required: true, defaultValue: 10, description: 'How many, up to 500.' }) },
        resolve: (group, args, context) => {
          const first = Math.min(parseArguments('incidents', incidentsArguments, args).first, group.incidentCount);
          requestOf(context).chargeRows(first * ROW_WEIGHTS.incident);
          return existingIncidents(loadersOf(group, context), group.signature, first);
        },
      }),
    }),
  });
}
