import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ALL_JOBS } from '../support/recount.ts';
import { sleep } from '../support/waiting.ts';
import { limitsFor } from './limits.ts';
import { fateOf } from './random.ts';
import { TRIAL } from './trials.ts';

/** Records each start, abort and outcome apart from the product's own bookkeeping. */
export function watchOutcomes(sql) {
  return sql.unsafe(`
    CREATE TABLE outcomes (job_id bigint, attempts int, error text);
    CREATE FUNCTION note_outcome() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      INSERT INTO outcomes SELECT NEW.id, NEW.attempts, CASE WHEN NEW.failed_at = statement_timestamp() THEN NEW.last_error END
      WHERE NEW.workspace_id <> '${TRIAL}';
      RETURN NULL;
    END $$;
    CREATE TRIGGER note_outcome AFTER INSERT ON workqueue.finished_jobs FOR EACH ROW WHEN (NOT NEW.is_cancelled) EXECUTE FUNCTION note_outcome();
    CREATE TRIGGER note_outcome AFTER INSERT ON workqueue.dead_jobs FOR EACH ROW EXECUTE FUNCTION note_outcome();
    CREATE TRIGGER note_outcome AFTER INSERT ON workqueue.queued_jobs FOR EACH ROW
      WHEN (NEW.failed_at = statement_timestamp()) EXECUTE FUNCTION note_outcome();

    CREATE TABLE starts (job_id bigint, attempts int, workspace_id text, type text, at timestamptz, running int, running_in_workspace int);
    CREATE INDEX ON starts (workspace_id, type);
    CREATE FUNCTION note_starts() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      INSERT INTO starts SELECT id, attempts, workspace_id, type, started_at, running, running_in_workspace
      FROM added JOIN (
        SELECT workspace_id, type, count(*) AS running_in_workspace, sum(count(*)) OVER (PARTITION BY type) AS running
        FROM workqueue.processing_jobs WHERE attempts <> -1 GROUP BY 1, 2
      ) counts USING (workspace_id, type);
      RETURN NULL;
    END $$;
    CREATE TRIGGER note_starts AFTER INSERT ON workqueue.processing_jobs REFERENCING NEW TABLE AS added EXECUTE FUNCTION note_starts();

    CREATE TABLE aborts (job_id bigint, attempts int);
    CREATE FUNCTION note_abort() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      INSERT INTO aborts VALUES (NEW.id, NEW.attempts);
      RETURN NULL;
    END $$;
    CREATE TRIGGER note_abort AFTER UPDATE OF is_aborted ON workqueue.processing_jobs FOR EACH ROW EXECUTE FUNCTION note_abort()`);
}

/** How many starts met a limit exactly, and how many passed one. */
async function startsAtLimits(sql, { runbook, mail }) {
  const { maxRunning, maxRunningPerWorkspace } = runbook;
  const { starts, perMs } = mail.rateLimit;
  const [counts] = await sql`
    SELECT count(*) FILTER (WHERE excess = 0)::int AS met, count(*) FILTER (WHERE excess > 0)::int AS passed FROM (
      SELECT greatest(running - ${maxRunning}, running_in_workspace - ${maxRunningPerWorkspace}) AS excess FROM starts WHERE type = 'runbook'
      UNION ALL
      SELECT count(*) OVER (ORDER BY at RANGE ${`${perMs - 0.001} ms`}::text::interval PRECEDING) - ${starts} FROM starts WHERE type = 'mail'
    ) each_start`;
  return counts;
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

async function unrolledChanges(sql) {
  const count = async () => (await sql`SELECT count(*)::int FROM workqueue.job_count_changes`)[0].count;
  for (let tries = 0; tries < 20 && (await count()) > 0; tries += 1) await sleep(250);
  return count();
}

/** Gives the run's figures, and the number of breaches of each guarantee. */
export async function audit(sql, directory, survivor, jobsPerSecond) {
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
  const limits = await startsAtLimits(sql, limitsFor(jobsPerSecond));
  const ended = await sql`
    SELECT outcome, aborts.job_id IS NOT NULL AS "wasAborted" FROM workqueue.attempts
    FULL JOIN aborts ON (aborts.job_id, aborts.attempts) = (attempts.job_id, attempts.number)`;
  const exercised = {
    'attempts postponed': ended.filter(({ outcome }) => outcome === 'postponed').length,
    'attempts aborted': ended.filter(({ wasAborted }) => wasAborted).length,
    'starts that filled a limit': limits.met,
    'pauses of the queue': journal('paused').length,
  };

  return {
    figures: {
      'jobs acknowledged': acknowledged.length,
      'completed, cancelled, dead': ['completed', 'cancelled', 'dead'].map((state) => count(state)).join(', '),
      'attempts started': started.size,
      'attempts rescued': outcomes.filter(isRescue).length,
      ...exercised,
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
      'starts past a limit': limits.passed,
      'pauses with a claim in them': journal('claimedWhilePaused').length,
      'aborts that did not cancel': ended.filter(({ outcome, wasAborted }) => wasAborted !== (outcome === 'aborted'))
        .length,
      'features that were never met': Object.values(exercised).filter((count) => count === 0).length,
      'deaths that onJobDead missed': [...states].filter(([id, state]) => state === 'dead' && !told.has(id)).length,
      'counts that were never rolled up': await unrolledChanges(sql),
      'unmasked errors': journal('unmasked').length,
      'workers whose memory grew': Number(!(late - early < 3)),
    },
  };
}
