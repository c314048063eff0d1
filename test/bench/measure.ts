import { fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 5);
/** For the runs that take long to set up. */
export const FEW_ROUNDS = Math.min(3, ROUNDS);

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}

export const median = (values) => percentile(values, 0.5);
const figure = (value) => Number(value.toPrecision(3)).toLocaleString('en-US', { maximumFractionDigits: 4 });

export function progress(text) {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text}`);
  else if (text) process.stderr.write(`  … ${text}\n`);
}

export async function timed(work) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

/** Runs the contenders in turn, starting with another one each round, and gives each one's results. */
export async function alternate(title, contenders, rounds = ROUNDS) {
  const names = Object.keys(contenders);
  const results = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < rounds; round += 1) {
    if (rounds <= ROUNDS) progress(`${title}, round ${round + 1} of ${rounds}`);
    for (const index of names.keys()) {
      const name = names[(index + round) % names.length];
      results[name].push(await contenders[name]());
    }
  }
  progress('');
  return results;
}

/** Prints each contender's median and range, and the first contender's median divided by it. */
export function report(title, unit, results, pick = Number) {
  console.log(`\n${title} (${unit})`);
  let first;
  for (const [name, runs] of Object.entries(results)) {
    const values = runs.map(pick);
    const range = `${figure(Math.min(...values))}–${figure(Math.max(...values))}`;
    const ratio = first === undefined ? '' : `first/this ${(first / median(values)).toFixed(2)}`;
    first ??= median(values);
    console.log(`  ${name.padEnd(52)}${figure(median(values)).padStart(10)}  ${range.padEnd(20)}${ratio}`);
  }
}

export async function compare(title, unit, contenders, rounds) {
  report(title, unit, await alternate(title, contenders, rounds));
}

/** One line for two sizes of the same work. */
export function reportPair(name, [small, large]) {
  const cell = (values) =>
    `${figure(median(values))} (${figure(percentile(values, 0.1))}–${figure(percentile(values, 0.9))})`.padEnd(26);
  console.log(`  ${name.padEnd(46)}${cell(small)}${cell(large)}${(median(large) / median(small)).toFixed(2)}`);
}

const running = new Set();
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL');
});

/** Starts one of `processes/`. `next()` gives its next message. */
export function startProcess(script, settings, execArgv = []) {
  const child = fork(fileURLToPath(new URL(`processes/${script}`, import.meta.url)), [JSON.stringify(settings)], {
    execArgv,
  });
  running.add(child);
  const exited = new Promise((resolve) => child.on('exit', resolve)).then(() => running.delete(child));
  return {
    send: (message) => child.send(message),
    next: () =>
      Promise.race([
        new Promise((resolve) => child.once('message', resolve)),
        exited.then(() => Promise.reject(new Error(`${script} exited.`))),
      ]),
    stop: () => child.kill('SIGKILL') && exited,
  };
}
