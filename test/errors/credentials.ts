import * as fc from 'fast-check';

const LOWER = 'abcdefghijklmnopqrstuvwxyz';
const DIGITS = '0123456789';
const ALPHABETS = {
  hex: `${DIGITS}abcdef`,
  base36: LOWER + DIGITS,
  base32: `${LOWER.toUpperCase()}234567`,
  base62: LOWER + LOWER.toUpperCase() + DIGITS,
  base64: `${LOWER}${LOWER.toUpperCase()}${DIGITS}+/`,
  base64url: `${LOWER}${LOWER.toUpperCase()}${DIGITS}-_`,
};

/** Made-up random values, the same ones on every run. */
export function randomValues(alphabet, length, count, seed = 1) {
  const letter = fc.noBias(fc.constantFrom(...ALPHABETS[alphabet]));
  return fc.sample(fc.string({ unit: letter, minLength: length, maxLength: length }), { seed, numRuns: count });
}

/** Whether eight characters in a row of the secret are in the text. */
export function shows(text, secret) {
  const length = Math.min(8, secret.length);
  return [...secret.slice(length - 1)].some((_, start) => text.includes(secret.slice(start, start + length)));
}
