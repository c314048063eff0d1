import { LIMITS } from '../../model/limits.js';
import { shorten } from '../../model/text.js';
import { integer, object, type Schema } from '../../validation/input.js';
import { parseArguments } from '../errors.js';

// What the fields that give an error's text have in common.

export const errorLength: Schema<number> = integer(0, LIMITS.errorLength);
const errorArguments = object({ maxLength: errorLength });

export const MAX_LENGTH = {
  required: true,
  defaultValue: 300,
  description: 'The most characters to give, up to 4000.',
} as const;

export function shortenedError(field: string, error: string | null, args: { maxLength: number }): string | null {
  // This runs for every row, so the full check, which words the error, is made only for a wrong length.
  if (args.maxLength < 0 || args.maxLength > LIMITS.errorLength) parseArguments(field, errorArguments, args);
  return error === null ? null : shorten(error, args.maxLength);
}
