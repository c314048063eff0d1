import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ALL_JOBS } from '../support/recount.ts';
import { fateOf } from './random.ts';

/** Records each outcome apart from the product's own bookkeeping. */
export function watchOutcomes(sql) {
  return sql.unsafe(`
    CREATE TABLE outcomes (job_id bigint, attempts int, error text);
    CREATE FUNCTION note_outcome() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      INSERT INTO outcomes VALUES (NEW.id, NEW.attempts, CASE WHEN NEW.failed_at = statement_timestamp() THEN NEW.last_error END);
      RETURN NULL;
    END $$;
    CREATE TRIGGER note_outcome AFTER INSERT ON workqueue.finished_jobs FOR EACH ROW WHEN (NOT NEW.is_cancelled) EXECUTE FUNCTION note_outcome();
    CREATE TRIGGER note_outcome AFTER INSERT ON workqueue.dead_jobs FOR EACH ROW EXECUTE FUNCTION note_outcome();
    CREATE TRIGGER note_outcome AFTER INSERT ON workqueue.queued_jobs FOR EACH ROW
      WHEN (NEW.failed_at = statement_timestamp()) EXECUTE FUNCTION note_outcome()`);
}

function readJournals(directory) {
  const entries = {};
  for (const name of readdirSync(directory).filter((each) => each.endsWith('.journal'))) {
    for (const line of readFileSync(join(directory, name), 'utf8').split('\n')) {
      const [kind, ...words] = line.split(' ');
      entries[kind] ??= [];
      entries[kind].push(words);
    }
  }
  return (kind) => entries[kind] ?? [];
}

const isRescue = ({ error }) => error?.startsWith('The worker stopped answering');

function isStale(outcome, started) {
  const { job_id: jobId, attempts, error } = outcome;
  if (isRescue(outcome)) return false;
  return (
    !started.has(`${jobId}:${attempts}`) || error !== (fateOf(jobId, attempts).fails ? `attempt ${attempts}` : null)
  );
}

/** The heap after collection, in MB, over the second and the last quarter of a worker's life. */
function heapOf(journal, pid) {
  const sizes = journal('heap')
    .filter(([each]) => Number(each) === pid)
    .map(([, bytes]) => bytes / 1e6);
  const quarter = (index) =>
    sizes.slice((index * sizes.length) / 4, ((index + 1) * sizes.length) / 4).sort((a, b) => a - b);
  return [quarter(1), quarter(3)].map((part) => part[part.length >> 1]);
}

/** Gives the run's figures, and the number of breaches of each guarantee. */
export async function audit(sql, directory, survivor) {
  const journal = readJournals(directory);
  const states = new Map(
    (await sql.unsafe(`SELECT id, state FROM ${ALL_JOBS}`).values()).map(([id, state]) => [id, state]),
  );
  const count = (...wanted) => [...states.values()].filter((state) => wanted.includes(state)).length;
  const acknowledged = journal('acknowledged').flat();
  const started = new Set(journal('started').flat());
  const told = new Set(journal('told').flat());
  const outcomes = await sql`TABLE outcomes`;
  const [early, late] = heapOf(journal, survivor);

  return {
    figures: {
      'jobs acknowledged': acknowledged.length,
      'completed, cancelled, dead': ['completed', 'cancelled', 'dead'].map((state) => count(state)).join(', '),
      'attempts started': started.size,
      'attempts rescued': outcomes.filter(isRescue).length,
      'rounds of bulk actions': journal('acted').length,
      reads: journal('read').length,
      'calls that failed during faults': journal('refused').length,
      'log lines': journal('logged').length,
      "a worker's heap, early and late": `${early?.toFixed(1)} MB, ${late?.toFixed(1)} MB`,
    },
    breaches: {
      'lost jobs': acknowledged.filter((id) => !states.has(id)).length,
      'stuck jobs': count('queued', 'processing'),
      'attempts handed out twice': journal('started').length - started.size,
      'attempts with two outcomes':
        outcomes.length - new Set(outcomes.map((each) => `${each.job_id}:${each.attempts}`)).size,
      'stale outcomes': outcomes.filter((outcome) => isStale(outcome, started)).length,
      'deaths that onJobDead missed': [...states].filter(([id, state]) => state === 'dead' && !told.has(id)).length,
      'unmasked errors': journal('unmasked').length,
      'workers whose memory grew': Number(!(late - early < 3)),
    },
  };
}
