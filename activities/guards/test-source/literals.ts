import type { Grammar, SyntaxNode } from '../../../system/syntax.ts';
import { branch, leaf, type Shape } from './shape.ts';

// Gives a string or a number one spelling for its value.

export const STRING = /^(string|template_string|encapsed_string|raw_string|(interpreted_|raw_)?string_literal)$/;
export const NUMBER = /^(number|integer|float)$|(int|integer|float|floating_point|number|real)_literal$/;
const INTERPOLATION = /interpolation|substitution|expansion|^variable_name$|_expression$/;
const OPENING = /^([a-zA-Z]*)(#*)("""|'''|["'`])/;

/** Null for a form of string that is not known here, such as Ruby's `%q(…)`. */
export function stringShape(
  node: SyntaxNode,
  source: string,
  grammar: Grammar,
  shapeOf: (part: SyntaxNode) => Shape[],
): Shape | null {
  const [opening, prefix = '', hashes = '', quote = ''] = OPENING.exec(source.slice(node.start, node.end)) ?? [];
  if (!opening) return null;
  const isRaw =
    /r/i.test(prefix) || (quote === '`' && grammar === 'go') || (quote === "'" && /^(ruby|php|bash)$/.test(grammar));
  const piece = (start: number, end: number): Shape => {
    const written = source.slice(start, end);
    const text = isRaw
      ? written.replace(/\\(?!['"])/g, '\\\\').replace(/\\(['"])/g, /^(ruby|php)$/.test(grammar) ? '$1' : '\\\\$1')
      : written.replace(/\\(.)/gs, (escaped, character) => ('"\'`'.includes(character) ? character : escaped));
    return leaf(/b/i.test(prefix) ? 'bytes' : 'string', quote.length === 3 ? dedented(text) : text);
  };
  const pieces: Shape[] = [];
  let position = node.start + opening.length;
  for (const part of node.children.filter(({ type }) => INTERPOLATION.test(type))) {
    pieces.push(piece(position, part.start), ...shapeOf(part));
    position = part.end;
  }
  const last = piece(position, node.end - quote.length - hashes.length);
  if (pieces.length === 0) return last;
  return branch(
    'template',
    [...pieces, last].filter(({ kind, text }) => kind !== 'string' || text),
  );
}

/** A relative path without the leading dots, which change when a file moves. */
export function withoutDots(path: string): string {
  return path.replace(/^(\.\.?\/)+/, './');
}

/** A block of text moves with the code around it. */
function dedented(text: string): string {
  const indents = text.match(/(?<=\n)[ \t]*(?=\S)/g) ?? [];
  const margin = indents.reduce((least, { length }) => Math.min(least, length), text.length);
  return text.replace(/[ \t]+(?=\n)|(?<=\n)[ \t]+$/g, '').replace(new RegExp(`\n[ \t]{0,${margin}}`, 'g'), '\n');
}

export function numberShape(type: string, written: string): Shape {
  const text = written
    .toLowerCase()
    .replaceAll('_', '')
    .replace(/^0(?=[0-7]+$)/, '0o');
  // A float cannot tell large integers apart.
  const isInteger = /^(\d+|0x[\da-f]+|0o[0-7]+|0b[01]+)$/.test(text);
  const value = isInteger ? BigInt(text) : Number(text);
  const kind = /^(hex|octal|binary|decimal)_/.test(type) ? type.replace(/^[a-z]+_/, '') : type;
  return leaf(kind, Number.isNaN(value) ? text : String(value));
}
