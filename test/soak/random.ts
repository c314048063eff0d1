/** A seeded source of numbers from 0 to 1. */
export function seeded(seed) {
  let state = seed >>> 0;
  return () => {
    state = (state + 0x9e3779b9) >>> 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    return (Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97) >>> 0) / 2 ** 32;
  };
}

/** How an attempt behaves. It depends only on the job and the attempt, so the audit can tell whose outcome was recorded. */
export function fateOf(jobId, attempts) {
  const random = seeded(Number(jobId) * 31 + attempts);
  const draw = random();
  return { fails: draw < 0.25, postpones: draw > 0.95, ms: seeded(Number(jobId))() < 0.03 ? 1500 : random() * 30 };
}
