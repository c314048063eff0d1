import { type ActionOptions, perform } from '../data/actions.js';
import { offers } from '../data/config.js';
import type { Job } from '../data/replies.js';
import { count } from '../format.js';
import type { Question } from './action-button.js';

export function cancelQuestion(workspaceId: string, jobIds: string[], options?: ActionOptions): Question {
  const jobs = count(jobIds.length, 'job');
  return {
    title: `Cancel ${jobs}?`,
    body: (
      <p>
        Cancelled jobs do not run. Any that have started by now are left alone.{' '}
        {offers('resume') && 'You can undo this, or queue them again from Finished.'}
      </p>
    ),
    yes: `Cancel ${jobs}`,
    no: 'Keep them',
    onYes: () => perform({ action: 'cancel', workspaceId, jobIds }, options),
  };
}

export function abortQuestion(workspaceId: string, { jobId, type }: Job): Question {
  return {
    title: `Abort ${type} #${jobId}?`,
    body: <p>Its handler is told to stop, and the job ends as cancelled. What it has done so far is not taken back.</p>,
    yes: 'Abort the job',
    no: 'Let it run',
    onYes: () => perform({ action: 'abort', workspaceId, jobIds: [jobId] }),
  };
}

const PAUSE_MINUTES: [label: string, minutes: number][] = [
  ['Until it is unpaused', 0],
  ['15 minutes', 15],
  ['1 hour', 60],
  ['4 hours', 240],
  ['1 day', 1440],
];
const REASON_LENGTH = 1000;

/** `now` is the database's clock, since the browser's may be wrong. */
export function pauseQuestion(workspaceId: string, types: string[], now: () => number): Question {
  const answers = { type: '', minutes: '0', reason: '' };
  const note =
    (name: keyof typeof answers) =>
    ({ currentTarget }: { currentTarget: { value: string } }): void => {
      answers[name] = currentTarget.value;
    };
  return {
    title: `Pause work in ${workspaceId}?`,
    body: (
      <div class="fields">
        <p>No paused job starts. Running jobs finish, and new ones are still accepted.</p>
        <label>
          What
          <select onInput={note('type')}>
            <option value="">All work</option>
            {types.map((type) => (
              <option key={type} value={type}>
                {type}
              </option>
            ))}
          </select>
        </label>
        <label>
          How long
          <select onInput={note('minutes')}>
            {PAUSE_MINUTES.map(([label, minutes]) => (
              <option key={label} value={minutes}>
                {label}
              </option>
            ))}
          </select>
        </label>
        <label>
          Reason
          <input type="text" maxLength={REASON_LENGTH} onInput={note('reason')} />
        </label>
      </div>
    ),
    yes: 'Pause',
    no: 'Keep it running',
    onYes(): void {
      const minutes = Number(answers.minutes);
      const until = minutes > 0 ? new Date(now() + minutes * 60_000).toISOString() : undefined;
      perform({
        action: 'pause',
        workspaceId,
        type: answers.type || undefined,
        reason: answers.reason.trim() || undefined,
        until,
      });
    },
  };
}
