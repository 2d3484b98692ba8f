// A shape is a syntax tree without what formatters change. Two pieces of code that differ only in form have one shape.

/** What a node does, whatever its grammar calls it. */
export type Role = 'block' | 'function' | 'class' | 'call' | 'arguments' | 'attribute' | 'list';

export interface Shape {
  /** The grammar's type for it, or `name`, `string`, `tuple` or `parameters` for the many types of those. */
  kind: string;
  /** Only a leaf has text. */
  text: string;
  children: Shape[];
  /** Its decorators, annotations or attributes. */
  attributes: Shape[];
  role?: Role;
  field?: string | null;
  isStatement?: boolean;
  /** Nothing but punctuation stands before it, or after it, on its line. */
  startsLine?: boolean;
  endsLine?: boolean;
}

export const leaf = (kind: string, text: string): Shape => ({ kind, text, children: [], attributes: [] });

export const branch = (kind: string, children: Shape[]): Shape => ({ kind, text: '', children, attributes: [] });

export function childOf(shape: Shape | undefined, ...fields: string[]): Shape | undefined {
  return shape?.children.find(({ field }) => field && fields.includes(field));
}

/** The shape and everything in it. */
export function partsOf(shape: Shape, found: Shape[] = []): Shape[] {
  found.push(shape);
  for (const part of shape.attributes) partsOf(part, found);
  for (const part of shape.children) partsOf(part, found);
  return found;
}

export function namesIn(shape: Shape): string[] {
  return partsOf(shape).flatMap(({ kind, text }) => (kind === 'name' ? [text] : []));
}

/** The dotted name of what is called or referred to: `expect.not.toBe` for `expect(a).not.toBe(b)`. */
export function nameOf({ kind, text, role, field, children }: Shape): string {
  if (role === 'arguments' || role === 'function' || role === 'block' || field === 'argument') return '';
  if (kind === 'name') return text;
  return children.map(nameOf).filter(Boolean).join('.');
}

export function argumentsOf(call: Shape): Shape[] {
  return call.children.find(({ role }) => role === 'arguments')?.children ?? [];
}

export function isSame(a: Shape, b: Shape): boolean {
  const areSame = (some: Shape[], others: Shape[]): boolean =>
    some.length === others.length && some.every((one, index) => isSame(one, others[index] as Shape));
  return (
    a.kind === b.kind && a.text === b.text && areSame(a.children, b.children) && areSame(a.attributes, b.attributes)
  );
}
