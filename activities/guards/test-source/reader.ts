import { type Grammar, type Parse, parserOf, type SyntaxNode } from '../../../system/syntax.ts';
import { type Import, importsOf } from './imports.ts';
import { NUMBER, numberShape, STRING, stringShape, withoutDots } from './literals.ts';
import { branch, leaf, type Role, type Shape } from './shape.ts';
import { isJavaScript, simplified } from './spellings.ts';

// Turns source code into its shape. Everything that counts as "only form" is decided here, in literals.ts and in spellings.ts.

export interface Code {
  grammar: Grammar;
  /** Without the imports, whose order and grouping mean nothing. */
  shape: Shape;
  imports: Import[];
  hasErrors: boolean;
}

const ROLES: [Role, RegExp][] = [
  [
    'function',
    /^((generator_)?function(_declaration|_expression|_definition|_item)?|(method|constructor)_(definition|declaration)|(singleton_)?method|(arrow|anonymous)_function|lambda(_expression)?|func_literal|closure_expression|do_block|local_function_statement|macro_definition)$/,
  ],
  ['class', /^(class|(abstract_)?class_(declaration|definition)|(mod|impl|trait)_item)$/],
  [
    'block',
    /^(program|module|source_file|\w+_unit|\w*block|(class|constructor|switch|block)_body|(body|compound)_statement|declaration_list|do_group|then)$/,
  ],
  ['call', /^(\w*call(_expression)?|\w+_invocation|invocation_expression|command)$/],
  ['arguments', /^(arguments|\w*argument_list|type_arguments|token_tree)$/],
  ['attribute', /^(decorator|(marker_)?annotation|attribute_(item|list))$/],
];
const NAME = /identifier|^(name|constant|word|variable_name|this|self)$/;
const STATEMENT = /(statement|declaration|definition|declarator|_case|case_item|_assignment|^command|^elif_clause)$/;
/** Their children are their parent's. */
const SPLICED = /^(statement_list|decorated_definition|modifiers|var_spec_list)$/;
/** Elsewhere a semicolon only ends a statement. */
const HAS_SEMICOLONS = /^(for_statement|for_clause|array_expression|array_type|token_tree)$/;
const FORM = /^([(),;\\]|empty_statement|line_continuation|hash_bang_line)$/;
/** Comments that Go and the kernel act on. */
const DIRECTIVE = /^\/\/ ?(go:|\+build)|^#!/;
const GO_OUTPUT = /^\/\/\s*(unordered )?output:/i;

const roles = new Map<string, Role | undefined>();
function roleOf(type: string): Role | undefined {
  if (!roles.has(type)) roles.set(type, ROLES.find(([, types]) => types.test(type))?.[0]);
  return roles.get(type);
}

/** `hasMoved` leaves out the leading dots of relative paths, which change when a file does. */
export async function readCode(text: string, grammar: Grammar, hasMoved = false): Promise<Code> {
  const parse = await parserOf(grammar);
  const plain = text.replace(/^\ufeff/, '').replaceAll('\r\n', '\n');
  // Bats itself turns each `@test "title" {` into a function.
  const source =
    grammar === 'bash'
      ? plain.replace(/^[ \t]*@test (.*?) \{(?=\s)/gm, (_, title) => `test${title.replace(/\W/g, '_')}() {`)
      : plain;
  const { root, hasErrors } = parse(source);
  const imports: Import[] = [];
  const [shape = branch('', [])] = shapesOf(root, { source, grammar, parse, imports, hasMoved, isInFunction: false });
  return { grammar, shape: { ...shape, kind: 'file', text: '', role: 'block' }, imports, hasErrors };
}

interface Reading {
  source: string;
  grammar: Grammar;
  parse: Parse;
  imports: Import[];
  hasMoved: boolean;
  isInFunction: boolean;
}

/** A node has no shape if it is only form, and several if it only groups them. */
function shapesOf(node: SyntaxNode, reading: Reading): Shape[] {
  if (SPLICED.test(node.type)) return childrenOf(node, reading);
  const shape = shapeOf(node, reading);
  if (!shape) return [];
  const { source } = reading;
  shape.field = node.field;
  shape.isStatement ||= STATEMENT.test(node.type);
  let lineStart = node.start;
  while (lineStart > 0 && ' \t,'.includes(source.charAt(lineStart - 1))) lineStart--;
  shape.startsLine = source[lineStart - 1] === '\n';
  shape.endsLine = /^[ \t,;]*(\n|$|#|\/[/*])/.test(source.slice(node.end, node.end + 200));
  return [shape];
}

function shapeOf(node: SyntaxNode, reading: Reading): Shape | null {
  const { type } = node;
  const { source, grammar } = reading;
  const text = source.slice(node.start, node.end);
  if (FORM.test(type) || !text.trim()) return roleOf(type) === 'block' ? { ...branch(type, []), role: 'block' } : null;
  if (/comment$/.test(type))
    return /^(go|bash)$/.test(grammar) && DIRECTIVE.test(text) ? leaf('directive', text.trim()) : null;
  if (STRING.test(type) && /^\w*#*["'`]/.test(text) && text !== type) {
    const string = stringShape(node, source, grammar, (part) => shapesOf(part, reading));
    if (string && reading.hasMoved) string.text = withoutDots(string.text);
    // In a shell, a plain word is the same with and without quotes.
    if (string) return grammar === 'bash' && /^[\w./:=@%+,-]+$/.test(string.text) ? leaf('name', string.text) : string;
  }
  if (node.children.length === 0) {
    if (NAME.test(type) || (grammar === 'bash' && type === 'number')) return leaf('name', text);
    if (NUMBER.test(type) && text !== type) return numberShape(type, text);
    if (type === 'jsx_text') return leaf(type, text.replace(/\s+/g, ' ').trim());
    return leaf(/^(var|let)$/.test(type) && isJavaScript(grammar) ? 'const' : type, type === text ? '' : text);
  }
  if (type === 'macro_invocation') return macroShape(node, reading);
  const role = roleOf(type) ?? (isBracketedList(node) ? 'list' : undefined);
  const children = childrenOf(node, role === 'function' ? { ...reading, isInFunction: true } : reading);
  return simplified({ ...branch(type, children), role }, node, grammar);
}

function isBracketedList({ type, children }: SyntaxNode): boolean {
  if (/comprehension|generator|subscript|index/.test(type)) return false;
  return type === 'jsx_element' || /^[)\]}]$/.test(children.at(-1)?.type ?? '');
}

function childrenOf(node: SyntaxNode, reading: Reading): Shape[] {
  const { source, grammar } = reading;
  const found: Shape[] = [];
  let [position, isOutput] = [node.start, false];
  /** A grammar gives no node to some text, such as the width in Python's `f"{a:>3}"`. */
  const addTextUpTo = (end: number): void => {
    const text = source.slice(position, end).trim();
    if (/[^\s\\;]/.test(text)) found.push(leaf('text', text));
  };
  for (const [index, child] of node.children.entries()) {
    addTextUpTo(child.start);
    position = child.end;
    // A Go example's last comment is its expected output.
    isOutput =
      grammar === 'go' &&
      child.type === 'comment' &&
      (isOutput || GO_OUTPUT.test(source.slice(child.start, child.end)));
    // A comma counts where it leaves a hole in an array, and among a macro's tokens.
    const isHole = node.type === 'array' && /^[[,]$/.test(node.children[index - 1]?.type ?? '');
    const counts =
      child.type === ',' ? isHole || node.type === 'token_tree' : child.type === ';' && HAS_SEMICOLONS.test(node.type);
    if (isOutput) addOutput(found, source.slice(child.start + 2, child.end).trim());
    else if (counts) found.push(leaf(child.type, ''));
    else for (const shape of shapesOf(child, reading)) found.push(shape);
  }
  addTextUpTo(node.end);
  if (SPLICED.test(node.type) && node.type !== 'decorated_definition') return found;
  return withAttributesAttached(found, node).filter((shape) => {
    if (grammar === 'python' && shape.isStatement && shape.kind === 'string') {
      // A docstring is a comment, unless it holds a doctest.
      shape.text = shape.text.replace(/\s+/g, ' ').trim();
      return shape.text.includes('>>>');
    }
    const imports = importsOf(shape);
    for (const one of imports ?? []) reading.imports.push({ ...one, isLocal: reading.isInFunction });
    return !imports && !(shape.kind === 'lexical_declaration' && shape.children.length === 1);
  });
}

function addOutput(found: Shape[], line: string): void {
  const last = found.at(-1);
  if (last?.kind === 'output') last.text = `${last.text} ${line}`.trim();
  else found.push(leaf('output', line));
}

/** In a block, an attribute belongs to the item after it. Elsewhere it belongs to its parent, which takes it itself. */
function withAttributesAttached(shapes: readonly Shape[], { type }: SyntaxNode): Shape[] {
  if (roleOf(type) !== 'block' && type !== 'decorated_definition') return [...shapes];
  const found: Shape[] = [];
  let waiting: Shape[] = [];
  for (const shape of shapes) {
    if (shape.role === 'attribute') waiting.push(shape);
    else {
      found.push(waiting.length > 0 ? { ...shape, attributes: [...waiting, ...shape.attributes] } : shape);
      waiting = [];
    }
  }
  return [...found, ...waiting];
}

/** To Rust's grammar a macro's input is only tokens. Most are expressions or items, and are read again as those. */
function macroShape(node: SyntaxNode, reading: Reading): Shape {
  const input = node.children.at(-1) as SyntaxNode;
  const name = childrenOf({ ...node, end: input.start, children: node.children.slice(0, -1) }, reading);
  const inner = reading.source.slice(input.start + 1, input.end - 1);
  const readAs = (source: string): Shape[] | undefined => {
    const { root, hasErrors } = reading.parse(source);
    return hasErrors ? undefined : childrenOf(root, { ...reading, source });
  };
  const expressions = readAs(`[${inner}];`)?.[0]?.children;
  const items = expressions ? undefined : readAs(inner);
  const read = expressions ?? items;
  const given = read
    ? [{ ...branch('input', read), role: items ? 'block' : 'arguments' } as const]
    : shapesOf(input, reading);
  return { ...branch(node.type, [...name, ...given]), role: 'call' };
}
