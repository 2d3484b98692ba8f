/** Markup that is known to be safe. Everything else that goes into a page is escaped. */
export class Html {
  constructor(readonly source: string) {}
}

type Part = Html | string | number | false | null | undefined | readonly Part[];

function toSource(part: Part): string {
  if (part instanceof Html) return part.source;
  if (Array.isArray(part)) return part.map(toSource).join('');
  return part === false || part === null || part === undefined
    ? ''
    : String(part).replace(/[&<>"']/g, (letter) => `&#${letter.charCodeAt(0)};`);
}

export function html(literals: TemplateStringsArray, ...parts: Part[]): Html {
  return new Html(literals.reduce((source, literal, index) => source + toSource(parts[index - 1]) + literal));
}
