const LARGEST_ID = 2n ** 63n - 1n;

/** Reads an id as people type it (" #12"). Null for what no job's id could be. */
export function cleanJobId(typed: string): string | null {
  const digits = /^#?0{0,19}([1-9]\d{0,18})$/.exec(typed.trim())?.[1];
  return digits && (digits.length < 19 || BigInt(digits) <= LARGEST_ID) ? digits : null;
}

/** Numeric order for clean ids, which may be too large for a number. */
export function compareJobIds(a: string, b: string): number {
  return a.length - b.length || (a < b ? -1 : Number(a > b));
}
