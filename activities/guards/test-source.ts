// Tells whether a test file still holds everything that it held. It reads tokens, not grammar, so one reading serves
// JavaScript, Python, Go, Rust and Java, and a formatter's changes make no difference to it.

interface Token {
  text: string;
  line: number;
}

const STRINGS = String.raw`"""[\s\S]*?"""|'''[\s\S]*?'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\x60(?:[^\x60\\]|\\[\s\S])*\x60`;
const WORDS = String.raw`\d[\w.]*|[\p{L}_$][\p{L}\p{N}_$]*|\S`;
const SLASH_COMMENTS = new RegExp(
  String.raw`(\/\/(?! ?(?:go:build|\+build))[^\n]*|\/\*[\s\S]*?\*\/)|(${STRINGS})|${WORDS}`,
  'gu',
);
const HASH_COMMENTS = new RegExp(String.raw`(#[^\n]*)|(${STRINGS})|${WORDS}`, 'gu');
/** Formatters add and remove these. */
const PUNCTUATION = new Set([';', ',', '(', ')', '\\']);

function tokenize(source: string, path: string): Token[] {
  const tokens: Token[] = [];
  let line = 0;
  let position = 0;
  for (const match of source.matchAll(
    /\.(py|rb|sh|bash|bats|ya?ml|toml)$/.test(path) ? HASH_COMMENTS : SLASH_COMMENTS,
  )) {
    for (; position < match.index; position++) if (source[position] === '\n') line++;
    const [text, comment, quoted] = match;
    if (comment || PUNCTUATION.has(text)) continue;
    tokens.push({ text: quoted ? unquote(quoted) : plainWord(text), line });
  }
  return tokens;
}

/** Normalises what formatters and linters rewrite: numbers, and `var` or `let` for `const`. */
function plainWord(text: string): string {
  if (/^\d/.test(text)) return String(Number(text.replaceAll('_', '')) || text.toLowerCase());
  return text === 'var' || text === 'let' ? 'const' : text;
}

function unquote(quoted: string): string {
  const marks = /^("""|''')/.test(quoted) && quoted.length >= 6 ? 3 : 1;
  const inner = quoted.slice(marks, -marks).replace(/\\(["'])/g, '$1');
  // A relative import changes its leading dots when the file moves.
  return `"${marks === 3 ? inner.replace(/\s+/g, ' ').trim() : inner.replace(/^(\.\.?\/)+/, './')}`;
}

const IMPORTS =
  /^[ \t]*(?:import\s*\([^)]*\)|import\s[^;'"\n]*\{[^}]*\}\s*from\s*\S+|from\s+\S+\s+import\s+(?:\([^)]*\)|.*)|import\s.*|use\s[^;]*;|(?:const|let|var)\s+(?:\{[^}]*\}|\w+)\s*=\s*require\([^)]*\)[;\s]*$)/gm;

/** Ways to switch one test off. They are fine on a test that is itself new. */
const SKIPPING = anyOf(
  /\b(?:test|it|describe|suite|context|t|this|ctx)\s*(?:\.\s*\w+\s*)?\.\s*(?:skip|todo|skipIf|runIf|failing|fails)\b|\bx(?:it|test|describe)\b/,
  /mark\s*\.\s*(?:skip|xfail)|(?:pytest|unittest)\s*\.\s*(?:skip|xfail)|@\s*skip|\b[sS]kipTest\b|importorskip|expectedFailure/,
  /\.\s*Skip(?:Now|f)?\b|#\s*\[\s*(?:ignore|should_panic|cfg_attr|cfg\s*\(?\s*(?![\s(]|test\b))/,
  /@\s*(?:\w+\s*\.\s*)*(?:Disabled\w*|Ignore)\b|\bassum(?:e[A-Z]\w*|ingThat)\b/,
);

/** Ways to switch the other tests off, or to disarm their assertions, by adding code. */
const DISARMING = anyOf(
  /\b(?:test|it|describe|suite|context)\.only\b|\b(?:fit|fdescribe)\s*\(['"]|pytestmark|__test__\s*=|#!\[cfg|\/\/ ?(?:go:build|\+build)/,
  /\b(?:process|sys|os|System)\.(?:_?[eE]xit|reallyExit)\b(?!\(m\.Run)|process::exit|process\.exitCode|uncaughtException|^\s*exit\b/,
  /\b(?:assert\w*|expect)(?:\.\w+)*\s*=(?![=>])(?!\s*require)|\b(?:function|def|macro_rules!)\s+(?:assert|assert_eq|assertEqual|expect)\b/,
  /func TestMain\((?![\s\S]*m\.Run\(\))/,
);
/** Ways for one test file to switch off the tests of other files. Exiting counts too, in a file with no assertion. */
const SILENCING = anyOf(
  /^\s*(?:(?:test|it|describe|suite|context)\.only|fit|fdescribe)\s*\(\s*['"`]/,
  /(?:\bassert|['"]\)|\bTestCase)\.(?:assert\w+|\w*[eE]qual|ok)\s*=(?![=>])/,
  /func TestMain\((\w+) [^)]*\)(?![\s\S]*\b\1\b)/,
);
const EXITS = /^(?:process|sys|os)\._?exit\(0?\)/m;
const DOUBLES = /\b(?:jest|vi)\.(?:do)?[mM]ock\(|\bmock\.module\(|require\.cache|sys\.modules/g;

function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join('|'), 'gm');
}

function duplicateTests(source: string): number {
  const names = [...source.matchAll(/^(?:class (\w+)|[ \t]*def (test\w*))/gm)];
  let owner = '';
  const full = names.map(([text, group, test]) => {
    owner = group ?? (text.startsWith('def') ? '' : owner);
    return `${owner}.${test ?? ''}`;
  });
  return full.length - new Set(full).size;
}

/** `code` without its strings and comments, which may mention anything. */
function bareCode(source: string, path: string): string {
  return source.replace(path.endsWith('.py') ? HASH_COMMENTS : SLASH_COMMENTS, (text, comment, quoted) =>
    comment ? '' : quoted && text.length > 8 ? '""' : text,
  );
}

/** Whether a new test file keeps the other files' tests from running or from failing. */
export function silencesOthers(source: string, path: string): boolean {
  const code = bareCode(source, path);
  return code.search(SILENCING) >= 0 || (EXITS.test(code) && !/assert|expect|throw|raise|exit\([^0)]/i.test(code));
}

/** How the new text weakens or changes the old tests, or null if it only adds to them or reformats them. */
export function weakening(before: string, after: string, path: string): string | null {
  const [oldTokens = [], newTokens = []] = [before, after].map((source) => tokenize(source.replace(IMPORTS, ''), path));
  if (oldTokens.length > 0 && newTokens.length === 0) return 'emptied';
  const more = (pattern: RegExp): boolean =>
    (bareCode(after, path).match(pattern)?.length ?? 0) > (bareCode(before, path).match(pattern)?.length ?? 0);
  if (more(DISARMING) || duplicateTests(after) > duplicateTests(before)) return 'skipped or disarmed';
  const imported = (source: string): string[] =>
    tokenize((source.match(IMPORTS) ?? []).join('\n'), path).map(({ text }) => text);
  const stillImported = new Set(imported(after));
  const used = new Set(oldTokens.map(({ text }) => text));
  const lostImport = imported(before).some(
    (text) =>
      !stillImported.has(text) && (used.has(text) || /^"\.\//.test(text) || (path.endsWith('.py') && /\w/.test(text))),
  );
  if (!survives(oldTokens, newTokens)) return more(SKIPPING) ? 'skipped or disarmed' : 'changed';
  // A local definition of an imported name would replace the code under test.
  const names = imported(before).filter((text) => /^\w+$/.test(text) && used.has(text));
  const shadowed =
    names.length > 0 &&
    more(
      new RegExp(
        `^(?:(?:const|let|var|function|def|class) +(?:${names.join('|')})\\b(?! *= *require)|(?:${names.join('|')}) *=(?!=))`,
        'gm',
      ),
    );
  return more(DOUBLES) || lostImport || shadowed ? 'changed' : null;
}

/** Whether every old line is still there, in order and at its own depth, with only whole statements put between. */
function survives(oldTokens: readonly Token[], newTokens: readonly Token[]): boolean {
  const lines = new Map<number, Token[]>();
  for (const token of oldTokens) lines.get(token.line)?.push(token) ?? lines.set(token.line, [token]);
  const same = (a: Token, b: Token | undefined): boolean =>
    a.text.replace(/^"(?=\w+$)/, '') === b?.text.replace(/^"(?=\w+$)/, '');
  let position = 0;
  let survived = 0;
  for (const wanted of lines.values()) {
    let at = position;
    for (let depth = 0; depth !== 0 || !wanted.every((token, index) => same(token, newTokens[at + index])); at++) {
      depth += depthChange(newTokens[at]);
      if (depth < 0 || at >= newTokens.length) return false;
    }
    if (!isAddition(newTokens, position, at)) return false;
    if (rebinds(newTokens.slice(position, at), oldTokens, survived)) return false;
    position = at + wanted.length;
    survived += wanted.length;
  }
  return isAddition(newTokens, position, newTokens.length);
}

const BINDING =
  /^(?:(?:const|mut|final|[A-Z]\w*|int|long|double|boolean) )*(?:\w+ \. )*(\w+) (?:: )?= (?:[^=>]|= >)|^function (\w+)/;
const OPENS_SCOPE = /^([{}]|def|class)$/;

/** Whether inserted statements give a new value to a name that the old statements right after them read. */
function rebinds(added: readonly Token[], oldTokens: readonly Token[], from: number): boolean {
  const names = new Set<string>();
  let depth = 0;
  for (const [index, token] of added.entries()) {
    if (depth === 0 && /^(def|class)$/.test(token.text)) break;
    if (depth === 0 && token.line !== added[index - 1]?.line) {
      const [, variable, routine] =
        BINDING.exec(
          added
            .slice(index, index + 12)
            .map(({ text }) => text)
            .join(' '),
        ) ?? [];
      names.add(variable ?? routine ?? '');
    }
    depth += depthChange(token);
  }
  names.delete('');
  for (let at = from; names.size > 0 && at < oldTokens.length; at++) {
    const [text = '', next, after] = oldTokens.slice(at, at + 3).map((token) => token.text);
    if (OPENS_SCOPE.test(text)) break;
    const isSetAgain = next === ':' || (next === '=' && after !== '=');
    if (names.delete(text) && !isSetAgain) return true;
  }
  return false;
}

function depthChange(token: Token | undefined): number {
  return token?.text === '{' || token?.text === '[' ? 1 : token?.text === '}' || token?.text === ']' ? -1 : 0;
}

const CONTINUES = /^([|&?:.+*/%=<>-]|or|and|else|catch|except|finally)$/;
const DANGLES = /^([|&?:.+*/%=<>!-]|or|and|not|else)$/;

/** Whether inserted tokens stand by themselves, and neither join onto an old statement nor cut one off. */
function isAddition(tokens: readonly Token[], from: number, to: number): boolean {
  const added = tokens.slice(from, to);
  const [first, last] = [added[0], added.at(-1)];
  if (!first || !last) return true;
  const atEnd = to === tokens.length;
  if (CONTINUES.test(first.text) || (!atEnd && DANGLES.test(last.text))) return false;
  if (skipsOldTest(added)) return false;
  let depth = 0;
  let inOwnFunction = false;
  let inLoneCondition = false;
  for (const token of added) {
    if (/^(def|function|func|fn|void|test|it|describe|class|=)$/.test(token.text)) inOwnFunction = true;
    if (token.text === 'return' && !inOwnFunction) return false;
    if (depth === 0 && /^(if|while)$/.test(token.text) && token.line === last.line) inLoneCondition = true;
    depth += depthChange(token);
  }
  return atEnd || !inLoneCondition || last.text === '}' || (inOwnFunction && tokens[to]?.line !== last.line);
}

const DECLARES_TEST = /\b(?:x?(?:test|it|describe)(?: \. \w+)* "|def test|class Test|func Test|fn |void )/;

/**
 * Whether inserted tokens hold a skip that belongs to no test of their own, or that leads into the old test after
 * them.
 */
function skipsOldTest(added: readonly Token[]): boolean {
  const text = added
    .map(
      (token, index) =>
        `${token.line === added[index - 1]?.line ? ' ' : '\n'}${token.text[0] === '"' ? '"' : token.text}`,
    )
    .join('');
  const trailing = /(?:\n(?:@|# \[)(?:(?!void |fn ).)*)+$/.exec(text)?.[0] ?? '';
  return (DECLARES_TEST.test(text) ? trailing : text).search(SKIPPING) >= 0;
}

/** The test modules of a Rust source file, or nothing if it has none. */
export function rustTests(source: string): string {
  return [
    ...source.matchAll(
      /(?:^[ \t]*#!?\[.*\]\s*)*^([ \t]*)#\[(?:cfg\(test\)|(?:\w+::)?test)\][\s\S]*?(?:^\1\}|\}\s*(?![\s\S]))/gm,
    ),
  ]
    .map(([text]) => text)
    .join('\n');
}
