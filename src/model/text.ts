/** Whether PostgreSQL would store the text unchanged. */
export function isStorable(text: string): boolean {
  return !text.includes('\0') && text.isWellFormed();
}

export function toStorable(text: string): string {
  return text.toWellFormed().replaceAll('\0', '\uFFFD');
}

/** Cuts to at most `maxLength` characters, the ellipsis included, and never inside a surrogate pair. */
export function shorten(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  if (maxLength === 0) return '';
  const splitsAPair = (text.codePointAt(maxLength - 2) ?? 0) > 0xffff;
  return `${text.slice(0, maxLength - (splitsAPair ? 2 : 1))}…`;
}
