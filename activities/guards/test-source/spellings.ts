import type { Grammar, SyntaxNode } from '../../../system/syntax.ts';
import { withoutDots } from './literals.ts';
import { branch, leaf, type Shape } from './shape.ts';

// Gives one shape to the spellings of an expression that mean the same, such as `x => 1` and `(x) => 1`.

/** Around a single thing, these say nothing. The tree already holds what brackets group. */
const WRAPPER =
  /^(parenthesized_\w+|expression_statement|required_parameter|parameter_declaration|literal_element|union_type|intersection_type|command_name|qualified_name|type|case_pattern)$/;
const TUPLE = /^(tuple|expression_list|pattern_list|tuple_pattern)$/;

export const isJavaScript = (grammar: Grammar): boolean => grammar === 'tsx' || grammar === 'typescript';

export function simplified(whole: Shape, node: SyntaxNode, grammar: Grammar): Shape {
  const { kind, role } = whole;
  const has = (symbol: string): boolean => node.children.some(({ type }) => type === symbol);
  const isBracket = ({ kind: symbol }: Shape): boolean => /^[{}[\]]$/.test(symbol);
  const attributes = whole.children.filter((child) => child.role === 'attribute');
  let children = whole.children.filter((child) => child.role !== 'attribute' && !(role && isBracket(child)));
  // A leading `|` or `&` only lines up a type's members.
  if (/^(union|intersection)_type$/.test(kind) && /^[|&]$/.test(children[0]?.kind ?? '')) children = children.slice(1);
  const [first, second] = children;
  if (role === 'block') for (const child of children) child.isStatement = true;
  const shape = { ...whole, children, attributes };
  const only = children.length === 1 && attributes.length === 0 ? first : undefined;
  if (only && WRAPPER.test(kind)) return only;
  if (TUPLE.test(kind) && /^(python|go)$/.test(grammar))
    return only && !has(',') ? only : { ...shape, kind: 'tuple', role: has('(') ? 'list' : undefined };
  switch (kind) {
    case 'variable_declaration':
      return isJavaScript(grammar) ? { ...shape, kind: 'lexical_declaration' } : shape;
    case 'formal_parameters':
    case 'inferred_parameters':
      return { ...shape, kind: 'parameters' };
    case 'arrow_function':
    case 'lambda_expression':
      return mapChildren(shape, (child) =>
        child.kind === 'name' && child.field?.startsWith('parameter')
          ? { ...branch('parameters', [child]), field: 'parameters' }
          : child,
      );
    case 'parameter_list':
      return only && node.field === 'result' ? only : shape;
    case 'new_expression':
    case 'class_definition':
      return {
        ...shape,
        children: children.filter((child) => child.role !== 'arguments' || child.children.length > 0),
      };
    case 'call':
    case 'call_expression':
      if (second?.kind === 'generator_expression')
        return { ...shape, children: [first as Shape, { ...branch('argument_list', [second]), role: 'arguments' }] };
      if (grammar === 'ruby') {
        const said = children.filter((child) => child.role !== 'arguments' || child.children.length > 0);
        return said.length === 1 && first ? first : { ...shape, children: said };
      }
      if (first?.kind === 'import' || first?.text === 'require')
        for (const path of second?.children ?? []) path.text = withoutDots(path.text);
      return shape;
    // Python's grammar reads an annotation as a type, but as an expression once it is in brackets.
    case 'generic_type': {
      const given = second?.children ?? [];
      const index = given.length > 1 ? [branch('tuple', given)] : given;
      return grammar === 'python'
        ? branch('subscript', [first as Shape, leaf('[', ''), ...index, leaf(']', '')])
        : shape;
    }
    case 'union_type':
    case 'binary_operator':
      return grammar === 'python' && second?.kind === '|' ? chained({ ...shape, kind: 'binary_operator' }) : shape;
    case 'member_type':
      return { ...shape, kind: 'attribute' };
    case 'subscript':
      return grammar === 'python' && has(',')
        ? {
            ...shape,
            children: [...children.slice(0, 2), branch('tuple', children.slice(2, -1)), ...children.slice(-1)],
          }
        : shape;
    case 'pair':
    case 'pair_pattern':
    case 'property_signature':
    case 'method_definition':
    case 'public_field_definition':
    case 'enum_assignment':
      // JavaScript's keys are strings with or without quotes.
      return mapChildren(shape, (child) =>
        isJavaScript(grammar) && /^(key|name)$/.test(child.field ?? '') && /^(string|number)$/.test(child.kind)
          ? { ...child, kind: 'name' }
          : child,
      );
    case 'binary_expression':
    case 'boolean_operator':
      return /^(&&|\|\||\?\?|and|or)$/.test(second?.kind ?? '') ? chained(shape) : shape;
    case 'token_tree':
      return grouped(shape);
    case 'simple_expansion':
    case 'expansion':
    case 'command_substitution':
      return {
        ...shape,
        kind: kind.replace('simple_', ''),
        role: undefined,
        children: children.filter((child) => !/^(\$[{(]?|[`}])$/.test(child.kind)),
      };
    default:
      return shape;
  }
}

function mapChildren(shape: Shape, change: (child: Shape) => Shape): Shape {
  return { ...shape, children: shape.children.map(change) };
}

/** `a && (b && c)` is `a && b && c`. */
function chained(shape: Shape): Shape {
  const isLink = ({ kind, children }: Shape): boolean =>
    kind === shape.kind && children[1]?.kind === shape.children[1]?.kind;
  return { ...shape, children: shape.children.flatMap((child) => (isLink(child) ? child.children : [child])) };
}

/** A Rust macro's tokens, as the statements or the elements that they would be in ordinary code. */
function grouped(tokens: Shape): Shape {
  const isBlock = tokens.children.some(
    ({ kind }, index) => kind === ';' && tokens.children[index + 1]?.startsLine !== false,
  );
  const groups: Shape[][] = [[]];
  for (const token of tokens.children) {
    if (token.kind === (isBlock ? ';' : ',')) groups.push([]);
    else groups.at(-1)?.push(token);
  }
  const children = groups
    .filter((group) => group.length > 0)
    .map(([first, ...rest]): Shape => {
      const isPair = rest[0]?.kind === ':';
      const parts = [{ ...(first as Shape), field: isPair ? 'key' : null }, ...rest];
      const { startsLine } = first as Shape;
      return {
        ...branch(isPair ? 'pair' : 'tokens', parts),
        isStatement: isBlock,
        startsLine,
        endsLine: parts.at(-1)?.endsLine,
      };
    });
  return { ...tokens, children, role: isBlock ? 'block' : children[0]?.kind === 'pair' ? 'list' : tokens.role };
}
