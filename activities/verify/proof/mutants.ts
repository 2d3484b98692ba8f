import { isTestFile } from '../../../project/checks/file-kinds.ts';
import { grammarOf, parserOf, type SyntaxNode } from '../../../system/syntax.ts';
import { rustTests } from '../../guards/test-source.ts';

// A mutant is a source file in which one changed function returns at once. A test that still passes does not test it.

export interface Mutant {
  /** The function, such as `parse` or `Shelf.add`. */
  name: string;
  /** The old file had no function of this name. */
  isNew: boolean;
  text: string;
}

type TextOf = (node: SyntaxNode | undefined) => string;
type Edit = { start: number; end: number; text: string };

interface Language {
  functions: RegExp;
  /** Null for a function that cannot be emptied. */
  empty(node: SyntaxNode, body: SyntaxNode, textOf: TextOf): Edit | null;
}

const LARGEST_PARSED = 1024 * 1024;
const OWNERS = /^((abstract_)?class(_declaration|_definition)?|(enum|interface|record)_declaration|(impl|trait)_item)$/;
const fieldOf = (node: SyntaxNode | undefined, ...names: string[]): SyntaxNode | undefined =>
  node?.children.find(({ field }) => field && names.includes(field));
const isComment = ({ type }: SyntaxNode): boolean => type.endsWith('comment');

/** The old body stays, behind a condition, so that no compiler finds an unused import or unreachable code. */
const inFront = ({ start }: SyntaxNode, text: string): Edit => ({ start: start + 1, end: start + 1, text: ` ${text}` });

function script(always: string, nothing: string): Language {
  return {
    functions: /^((generator_)?function(_declaration|_expression)?|arrow_function|method_definition)$/,
    empty(node, body, textOf) {
      if (textOf(fieldOf(node, 'name')) === 'constructor') return null;
      if (body.type !== 'statement_block') return { ...body, text: `${always} ? ${nothing} : (${textOf(body)})` };
      const isSetter = node.children.some(({ type }) => type === 'set');
      return inFront(body, `if (${always}) return${isSetter ? '' : ` ${nothing}`};`);
    },
  };
}

const JAVASCRIPT = script('true', 'undefined');
const TYPESCRIPT = script('(true as boolean)', '(undefined as never)');

const PYTHON: Language = {
  functions: /^function_definition$/,
  empty(_, body) {
    const [first = body, second] = body.children.filter((one) => !isComment(one) && one.type !== ';');
    // A docstring stays, since it may hold a doctest.
    const from = second && first.children[0]?.type === 'string' ? second : first;
    return { start: from.start, end: body.end, text: 'return' };
  },
};

const GO: Language = {
  functions: /^(function|method)_declaration$/,
  empty(node, body, textOf) {
    const result = fieldOf(node, 'result');
    const listed = result?.type === 'parameter_list' ? result.children.filter((one) => fieldOf(one, 'type')) : null;
    const types = listed?.map((one) => fieldOf(one, 'type')) ?? (result ? [result] : []);
    const zeros = listed?.some((one) => fieldOf(one, 'name')) ? [] : types.map((type) => `*new(${textOf(type)})`);
    return inFront(body, `if true { return ${zeros.join(', ')} };`);
  },
};

const RUST: Language = {
  functions: /^function_item$/,
  empty(node, body, textOf) {
    const type = textOf(fieldOf(node, 'return_type'));
    const value = /^(\w+::)*\w*Result\b/.test(type) ? 'Ok(Default::default())' : 'Default::default()';
    return type === '!' ? null : inFront(body, `if true { return${type && ` ${value}`}; }`);
  },
};

const JAVA_ZEROS: Record<string, string> = {
  void_type: '',
  boolean_type: ' false',
  integral_type: ' 0',
  floating_point_type: ' 0',
};
const JAVA: Language = {
  functions: /^method_declaration$/,
  empty: (node, body) => inFront(body, `if (true) return${JAVA_ZEROS[fieldOf(node, 'type')?.type ?? ''] ?? ' null'};`),
};

const LANGUAGES: readonly [files: RegExp, Language][] = [
  [/\.[cm]?jsx?$/, JAVASCRIPT],
  [/\.[cm]?tsx?$/, TYPESCRIPT],
  [/\.py$/, PYTHON],
  [/\.go$/, GO],
  [/\.rs$/, RUST],
  [/\.java$/, JAVA],
];

export function canMutate(path: string): boolean {
  return !isTestFile(path) && LANGUAGES.some(([files]) => files.test(path));
}

/** One mutant for each outermost named function whose code differs between two versions of a file. */
export async function mutantsOf(path: string, before: string, after: string): Promise<Mutant[]> {
  const language = LANGUAGES.find(([files]) => files.test(path))?.[1];
  const grammar = grammarOf(path);
  if (!language || !grammar || Math.max(before.length, after.length) > LARGEST_PARSED) return [];
  const parse = await parserOf(grammar);
  try {
    const [old = [], now = []] = [before, after].map((text) => functionsIn(parse(text).root, text, language));
    const tests = language === RUST ? await rustTests(after) : '';
    return now.flatMap(({ name, code, source, edit }) => {
      const namesakes = old.filter((one) => one.name === name);
      if (!edit || tests.includes(source) || namesakes.some((one) => one.code === code)) return [];
      const text = after.slice(0, edit.start) + edit.text + after.slice(edit.end);
      return { name, isNew: namesakes.length === 0, text };
    });
  } catch (error) {
    // The code is nested too deeply to be walked.
    if (error instanceof RangeError) return [];
    throw error;
  }
}

interface NamedFunction {
  name: string;
  source: string;
  /** Its syntax, without layout and comments. */
  code: string;
  edit: Edit | null;
}

function functionsIn(root: SyntaxNode, text: string, language: Language): NamedFunction[] {
  const textOf: TextOf = (node) => (node ? text.slice(node.start, node.end) : '');
  const codeOf = (node: SyntaxNode): string =>
    node.children.length === 0 || node.type.includes('string')
      ? textOf(node)
      : `(${node.children.flatMap((child) => (isComment(child) ? [] : codeOf(child))).join(' ')})`;
  const nameOf = (node: SyntaxNode, parent: SyntaxNode): string => {
    const isAssigned = node.field === 'value' || (node.field === 'right' && parent.type === 'assignment_expression');
    const given = isAssigned ? textOf(fieldOf(parent, 'name', 'key', 'left')) : '';
    const own = textOf(fieldOf(node, 'name'));
    if (parent.type === 'export_statement') return own || 'default';
    return (given === 'module.exports' && own) || given.replace(/^(module\.)?exports\.|prototype\./, '') || own;
  };
  /** A callback is named after the variable that its call sets, or after a call such as `app.get('/books')`. */
  const nameOfCall = (call: SyntaxNode, parent: SyntaxNode): string => {
    const label = fieldOf(call, 'arguments')?.children.find(({ type }) => type === 'string');
    const callee = /[\w$.]*$/.exec(textOf(fieldOf(call, 'function')).slice(-80))?.[0];
    return label ? `${callee}(${textOf(label)})` : nameOf(call, parent);
  };
  const walk = (parent: SyntaxNode, owner: string, call = ''): NamedFunction[] =>
    parent.children.flatMap((node) => {
      const body = fieldOf(node, 'body');
      const name = body && language.functions.test(node.type) && (nameOf(node, parent) || call);
      if (!body || !name) {
        const type = OWNERS.test(node.type) && textOf(fieldOf(node, 'name', 'type')).replace(/<.*/s, '');
        if (node.type === 'call_expression') return walk(node, owner, nameOfCall(node, parent) || call);
        return walk(node, type || owner, node.type === 'arguments' ? call : '');
      }
      const receiver = /(\w+)(\[.*\])?\s*\)$/.exec(textOf(fieldOf(node, 'receiver')))?.[1] ?? owner;
      return {
        name: receiver ? `${receiver}.${name}` : name,
        source: textOf(node),
        code: codeOf(node),
        edit: language.empty(node, body, textOf),
      };
    });
  return walk(root, '');
}
