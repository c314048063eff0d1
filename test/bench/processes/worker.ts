import { sleep } from '../../support/waiting.ts';
import { CONTENDERS } from '../contenders.ts';

// One contender's worker. It starts when told, and answers each later message with what it has done.

const { contender, url, slots, jobs, kind = 'noop' } = JSON.parse(process.argv[2]);
const queue = await CONTENDERS[contender](url);
const state = { handled: 0, spans: [], delays: [], peakBytes: 0 };

const HANDLERS = {
  noop() {},
  async sleep() {
    const startedAt = performance.now();
    await sleep(5 + Math.random() * 45);
    state.spans.push([startedAt, performance.now()]);
  },
  // The monotonic clock is the machine's, so two processes can compare it.
  delay({ sentAt }) {
    state.delays.push(Number(process.hrtime.bigint() - BigInt(sentAt)) / 1e6);
    process.send('started');
  },
};

function handler(payload) {
  // The kernel's own peak is inherited from the parent process, so it is sampled instead.
  if (state.handled % 1000 === 0) state.peakBytes = Math.max(state.peakBytes, process.memoryUsage.rss());
  if (++state.handled === jobs) process.send('handled');
  return HANDLERS[kind](payload);
}

process.once('message', async () => {
  process.on('message', () => process.send(state));
  await queue.work(slots, handler);
});
process.send('ready');
