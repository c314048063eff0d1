/** Splits "ListObjectsV2" into "List", "Objects", "V" and "2". */
const PIECES = /[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g;
const SHORT_WORDS = /^(?:by|id|in|is|no|of|on|or|to|up|db)$/i;

function isPronounceable(piece: string): boolean {
  if (piece.length < 3) return SHORT_WORDS.test(piece);
  const vowels = piece.match(/[aeiouy]/gi)?.length ?? 0;
  // Long runs of letters are told from words by their share of vowels: random ones have under a quarter.
  const leastVowels = piece.length > 12 ? 0.3 * piece.length : 1;
  return piece.length <= 24 && vowels >= leastVowels && !/[^aeiouy]{6}|q(?!u)/i.test(piece);
}

/** Whether letters and digits look drawn at random, as keys and ids do, and not like words or a camelCase name. */
export function looksRandom(text: string): boolean {
  const pieces: string[] = text.match(PIECES) ?? [];
  const numbers = pieces.filter((piece) => /^\d/.test(piece));
  if (numbers.length === pieces.length) return false;
  if (numbers.length >= 3) return true;

  const isMixedCase = /[a-z]/.test(text) && /[A-Z]/.test(text);
  // In a mixed-case name, capitals that stand together are an acronym, as in "XMLHttpRequest". One is allowed.
  const acronym = isMixedCase ? pieces.find((piece) => /^[A-Z]{2,5}$/.test(piece)) : undefined;
  const words = pieces.filter((piece) => !(isMixedCase && /^[A-Z]+$/.test(piece)) && isPronounceable(piece));
  const wordLength = words.join('').length;
  const allLength = pieces.join('').length - (acronym?.length ?? 0);
  const hasShortPieces = wordLength < allLength && allLength / pieces.length < 3;
  return hasShortPieces || wordLength < 0.7 * allLength;
}
