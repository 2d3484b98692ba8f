import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { brotliDecompressSync } from 'node:zlib';
import type * as TreeSitter from '@vscode/tree-sitter-wasm';
import { shipped } from './disk/shipped.ts';

// Parses source code with tree-sitter. The build puts its runtime and these grammars into dist/grammars/, and each is
// loaded when the first file needs it.

/** The files that each grammar reads. That of TSX reads JavaScript too, and that of C++ reads C. */
export const GRAMMARS = {
  typescript: /\.[cm]?ts$/,
  tsx: /\.([cm]?jsx?|tsx|snap)$/,
  python: /\.py$/,
  go: /\.go$/,
  rust: /\.rs$/,
  java: /\.java$/,
  bash: /\.(sh|bash|bats)$/,
  ruby: /\.rb$/,
  php: /\.php$/,
  'c-sharp': /\.cs$/,
  cpp: /\.(c|cc|cpp|h|hpp)$/,
} as const;
export type Grammar = keyof typeof GRAMMARS;

export interface SyntaxNode {
  /** The grammar's name for it, such as `function_item`. That of a keyword or symbol is its text. */
  type: string;
  /** What it is to its parent, such as `body`. */
  field: string | null;
  /** Its range in the text, as `slice` takes it. */
  start: number;
  end: number;
  children: SyntaxNode[];
}

export interface SyntaxTree {
  root: SyntaxNode;
  /** Some of the text is no valid code to this grammar. The tree then has the parser's best guess. */
  hasErrors: boolean;
}

export type Parse = (text: string) => SyntaxTree;

export function grammarOf(path: string): Grammar | undefined {
  return (Object.keys(GRAMMARS) as Grammar[]).find((grammar) => GRAMMARS[grammar].test(path));
}

let runtime: Promise<typeof TreeSitter> | undefined;
const parsers = new Map<Grammar, Promise<Parse>>();

export function parserOf(grammar: Grammar): Promise<Parse> {
  const parser = parsers.get(grammar) ?? load(grammar);
  parsers.set(grammar, parser);
  return parser;
}

async function load(grammar: Grammar): Promise<Parse> {
  const file = (name: string): string => shipped('dist', 'grammars', name);
  const library: typeof TreeSitter = createRequire(import.meta.url)(file('tree-sitter.cjs'));
  runtime ??= library.Parser.init().then(() => library);
  const { Language, Parser } = await runtime;
  const parser = new Parser();
  parser.setLanguage(await Language.load(brotliDecompressSync(readFileSync(file(`${grammar}.wasm.br`)))));
  return (text) => {
    // It is null only for a parser without a language, or one that is told to stop.
    const tree = parser.parse(text) as TreeSitter.Tree;
    const cursor = tree.walk();
    try {
      return { root: copyOf(cursor), hasErrors: tree.rootNode.hasError };
    } finally {
      cursor.delete();
      tree.delete();
    }
  };
}

/** The tree as plain objects, since the garbage collector does not free the parser's own. */
function copyOf(cursor: TreeSitter.TreeCursor): SyntaxNode {
  const ancestors: SyntaxNode[] = [];
  for (;;) {
    const { nodeType: type, currentFieldName: field, startIndex: start, endIndex: end } = cursor;
    let node: SyntaxNode = { type, field, start, end, children: [] };
    ancestors.at(-1)?.children.push(node);
    if (cursor.gotoFirstChild()) ancestors.push(node);
    else
      while (!cursor.gotoNextSibling()) {
        if (!cursor.gotoParent()) return node;
        node = ancestors.pop() ?? node;
      }
  }
}
