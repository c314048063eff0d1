import { LIMITS } from '../model/limits.js';
import { settledWithin } from '../model/waiting.js';
import { clientError } from './errors.js';
import type { Host } from './host.js';

/** Asks the host for incidents. A failure is an error, because a null would say that they were deleted. */
export async function loadIncidents(
  host: Host,
  context: object,
  workspaceId: string,
  ids: readonly string[],
): Promise<object[]> {
  const { load, workspaceOf } = host.incident;
  try {
    // A Drizzle query runs again each time that it is awaited.
    const loading = Promise.resolve(load(workspaceId, [...ids], context));
    if (!(await settledWithin(loading, LIMITS.readMs))) throw new Error(`No answer within ${LIMITS.readMs} ms.`);
    // A loader that forgets the workspace must not become a leak.
    return (await loading).filter(
      (incident): incident is object => !!incident && String(workspaceOf(incident)) === workspaceId,
    );
  } catch (error) {
    host.reader.settings.log.error('could not load incidents', error);
    throw clientError('INCIDENTS_UNAVAILABLE', 'Incidents cannot be looked up right now.');
  }
}
