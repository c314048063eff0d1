import { AsyncResource } from 'node:async_hooks';

/** The context in which the package was loaded, before any request or job. */
const CLEAN = new AsyncResource('workqueue');

/**
 * Runs the host's code where no AsyncLocalStorage has a value from whoever started the worker, enqueued or ran before.
 * Each call has a resource of its own, because `enterWith` writes to the current one.
 */
export function inCleanContext<Result>(work: () => Result): Result {
  return CLEAN.runInAsyncScope(() => new AsyncResource('workqueue').runInAsyncScope(work));
}
