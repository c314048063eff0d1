import { Store } from '../store.js';
import { type ActionRequest, doneText, pendingText, unknownText } from './action-texts.js';
import { post, RequestError, unexpected } from './api.js';
import { config, offers } from './config.js';
import { among } from './find-jobs.js';

/** What has become of one action. Reports outlive the screen that they were made on. */
export interface Report {
  id: number;
  request: ActionRequest;
  state: 'pending' | 'done' | 'unknown' | 'failed';
  text: string;
  undo?: ActionRequest | undefined;
}

export const reportStore: Store<Report[]> = new Store<Report[]>([]);
/** Counts the actions that may have changed something. The screen is read again after each. */
export const actionsEnded: Store<number> = new Store(0);

export interface ActionOptions {
  /** Reads which jobs are still what the person saw. The action touches no others. */
  stillListed?: (jobIds: string[]) => Promise<string[]>;
  onDone?: () => void;
  /** The report that it takes the place of, as an undo does. */
  replaces?: Report;
}

let lastId = 0;
/** Actions are sent one after another, in the order in which they were asked for. */
let lastAction: Promise<void> = Promise.resolve();

/** `crypto.randomUUID` is missing from a page that is served over plain HTTP. */
function newCancelId(): string {
  return `page-${crypto.getRandomValues(new Uint32Array(4)).join('-')}`;
}

/** Asks the host's own route, and gives the number of things that it changed. */
async function send(request: ActionRequest): Promise<number> {
  if (request.jobIds?.length === 0) return 0;
  const { expected, ...body } = request;
  const [response, reply] = await post(config.actionsUrl as string, body);
  // `queue.pause` gives nothing, so a route that passes its result on has no count.
  const isPaused = request.action === 'pause' && !response.headers.get('content-type')?.includes('html');
  const changed = reply.changed ?? (isPaused ? 1 : undefined);
  if (!response.ok || typeof changed !== 'number') throw unexpected(response, reply);
  return changed;
}

/** It goes by the cancel's own name, so it touches no job that this cancel did not, however often it is sent. */
function undoOf(sent: ActionRequest, expected?: number): ActionRequest | undefined {
  if (sent.action !== 'cancel' || sent.jobIds?.length === 0 || !offers('resume')) return undefined;
  return { ...sent, action: 'resume', expected };
}

type Result = Pick<Report, 'state' | 'text' | 'undo'>;

/** Never rejects. */
async function resultOf(
  request: ActionRequest,
  turn: Promise<void>,
  { stillListed, replaces }: ActionOptions,
): Promise<Result> {
  let sent: ActionRequest | undefined;
  try {
    const asked = request.jobIds;
    const jobIds = asked && stillListed ? among(asked, await stillListed(asked)) : asked;
    await turn;
    sent = { ...request, jobIds, ...(request.action === 'cancel' && { cancelId: newCancelId() }) };
    const changed = await send(sent);
    // A cancel whose reply was lost may still be on its way, so an undo that found nothing can be sent again.
    const mayRepeat = replaces !== undefined && changed === 0 && request.expected === undefined;
    const undo = mayRepeat ? replaces.undo : undoOf(sent, changed || undefined);
    return { state: 'done', text: doneText(request, changed), undo };
  } catch (error) {
    const { message } = error as Error;
    if (sent && error instanceof RequestError && error.failure === 'unknown')
      return { state: 'unknown', text: `${message} ${unknownText(sent)}`, undo: undoOf(sent) ?? replaces?.undo };
    return { state: 'failed', text: `${pendingText(request)} did not work. ${message}`, undo: replaces?.undo };
  }
}

export function dismiss({ id }: Report): void {
  reportStore.set(reportStore.value.filter((report) => report.id !== id));
}

export function perform(request: ActionRequest, options: ActionOptions = {}): void {
  const isSame = (report: Report): boolean => JSON.stringify(report.request) === JSON.stringify(request);
  // Pressing a button again while its action is under way must not promote twice.
  if (reportStore.value.some((report) => report.state === 'pending' && isSame(report))) return;

  // A success makes way for the next action, unless it can still be undone.
  const stays = (report: Report): boolean =>
    report.id !== options.replaces?.id && (report.undo !== undefined || (report.state !== 'done' && !isSame(report)));
  lastId += 1;
  const report: Report = { id: lastId, request, state: 'pending', text: `${pendingText(request)}…` };
  reportStore.set([report, ...reportStore.value.filter(stays)]);

  const turn = lastAction;
  const ended = resultOf(request, turn, options).then((result) => {
    reportStore.set(reportStore.value.map((each) => (each === report ? { ...report, ...result } : each)));
    if (result.state === 'failed') return;
    options.onDone?.();
    actionsEnded.set(actionsEnded.value + 1);
  });
  lastAction = turn.then(() => ended);
}
