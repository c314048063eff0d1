/** Markup, as opposed to text. */
export class Html {
  readonly markup: string;

  constructor(markup: string) {
    this.markup = markup;
  }
}

function render(value: unknown): string {
  if (Array.isArray(value)) return value.map(render).join('');
  if (value instanceof Html) return value.markup;
  return String(value === false ? '' : (value ?? '')).replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

/** Whatever is put into this template stays text, unless it came from the template itself. */
export function html(parts: TemplateStringsArray, ...values: unknown[]): Html {
  return new Html(String.raw({ raw: parts }, ...values.map(render)));
}
