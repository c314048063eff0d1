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

/** Shows a refused value without giving away what an object or a long text holds. */
export function show(value: unknown): string {
  if (typeof value === 'string') {
    return value.length > 80 ? `${value.length} characters` : JSON.stringify(value);
  }
  if (Array.isArray(value)) return `a list of ${value.length}`;
  if (typeof value === 'function') return 'a function';
  return typeof value === 'object' && value !== null ? 'an object' : String(value);
}
