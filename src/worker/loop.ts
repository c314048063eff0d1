import type { Log } from '../errors/log.js';

const FIRST_RETRY_MS = 50;

/** Runs one tick after another, never two at once. A tick gives the time until the next. */
export class Loop {
  readonly #done: Promise<void>;
  #isStopped = false;
  #isWoken = false;
  #isBackingOff = false;
  #endPause: (() => void) | undefined;

  /** After a tick fails, the pause doubles up to `longestRetryMs`. */
  constructor(log: Log, task: string, longestRetryMs: number, tick: () => Promise<number>) {
    this.#done = this.#run(log, task, longestRetryMs, tick);
  }

  async #run(log: Log, task: string, longestRetryMs: number, tick: () => Promise<number>): Promise<void> {
    // A tick may use the loop, so the first one waits until the constructor has returned.
    await undefined;
    let failures = 0;
    while (!this.#isStopped) {
      this.#isWoken = false;
      let pauseMs: number;
      try {
        pauseMs = await tick();
        failures = 0;
      } catch (error) {
        if (!this.#isStopped) log.error(`could not ${task}`, error);
        pauseMs = Math.min(FIRST_RETRY_MS * 2 ** failures++, longestRetryMs) * (0.5 + Math.random() / 2);
      }
      this.#isBackingOff = failures > 0;
      if (!this.#isStopped) await this.#pause(this.#isWoken && failures === 0 ? 0 : pauseMs);
    }
  }

  /** Always ends in `setImmediate`, so that whatever else is ready now joins the next tick. */
  #pause(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = ms > 0 ? setTimeout(() => end(), ms) : undefined;
      const end = (): void => {
        clearTimeout(timer);
        this.#endPause = undefined;
        setImmediate(resolve);
      };
      if (timer) this.#endPause = end;
      else end();
    });
  }

  /** Brings the next tick forward, unless the last one failed. */
  wake(): void {
    this.#isWoken = true;
    if (!this.#isBackingOff) this.#endPause?.();
  }

  /** Resolves when the tick under way has ended. */
  stop(): Promise<void> {
    this.#isStopped = true;
    this.#endPause?.();
    return this.#done;
  }
}
