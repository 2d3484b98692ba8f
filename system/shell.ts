import { basename, normalize, resolve } from 'node:path';
import { type Command, forEachChild, parse, type SyntaxNode } from 'unbash';
import { invocationOf } from './shell/invocation.ts';

export { cannotFail, extendsCommand } from './shell/status.ts';

/** One simple command within a shell line. */
export interface SimpleCommand {
  /** Without its variables and redirections, and without a leading `env` or `exec`. */
  words: string[];
  /** The folder that an earlier `cd` leads to, relative to the start. */
  directory: string;
  /** Its output goes to another command, so its own exit status decides nothing. */
  feeds: boolean;
  /** It stands within `$(…)`, backticks or `<(…)`. */
  isSubstituted: boolean;
  /** The file on its standard input, from `<` or from a `cat` before it. */
  input: string | undefined;
}

interface Reading {
  commands: SimpleCommand[];
  /** It has no syntax error. Otherwise `commands` are those that could be made out. */
  isValid: boolean;
  /** It defines a function or chooses with `case`, so a name in it need not be an installed program. */
  hasLogic: boolean;
}

const BUILTINS = new Set(
  '. : [ [[ alias break case cd command continue echo esac eval exit export false for function getopts hash kill local printf pwd read readonly return set shift source test trap true type ulimit umask unset wait'.split(
    ' ',
  ),
);

function read(line: string): Reading {
  const reading: Reading = { commands: [], isValid: true, hasLogic: false };
  let hasPipefail = false;
  /** A subshell gets a copy of `shell`, so that its `cd` ends with it. */
  const visit = (node: SyntaxNode, shell: Omit<SimpleCommand, 'words'>): void => {
    if (node.type === 'Script' && node.errors) reading.isValid = false;
    if (node.type === 'Function' || node.type === 'Case') reading.hasLogic = true;
    if (node.type === 'Command') {
      const words = wordsOf(node);
      const redirect = node.redirects.findLast(({ operator }) => operator === '<');
      const input = redirect?.type === 'Redirect' ? redirect.target?.value : shell.input;
      if (words[0] === 'cd') shell.directory = `${shell.directory}/${words[1] ?? '.'}`;
      hasPipefail ||= words[0] === 'set' && words.includes('pipefail');
      if (words.length > 0) reading.commands.push({ ...shell, words, input });
    }
    // To a shell that is not Bash, `((a))` is the command `a` in two subshells.
    if (node.type === 'ArithmeticCommand') visit(parse(`( ( ${node.body} ) )`), { ...shell, isSubstituted: true });
    if (node.type === 'Pipeline' && node.commands.length > 1) {
      for (const [index, part] of node.commands.entries()) {
        const source = node.commands[index - 1];
        const [program, file] = source?.type === 'Command' ? wordsOf(source) : [];
        const feeds = shell.feeds || (index < node.commands.length - 1 && !hasPipefail);
        visit(part, { ...shell, feeds, input: program === 'cat' ? file : undefined });
      }
    } else if (/^(CommandExpansion|ArithmeticCommandExpansion|ProcessSubstitution)$/.test(node.type))
      forEachChild(node, (child) => visit(child, { ...shell, feeds: true, isSubstituted: true }));
    else forEachChild(node, (child) => visit(child, node.type === 'Subshell' ? { ...shell } : shell));
  };
  visit(parse(line), { directory: '.', feeds: false, isSubstituted: false, input: undefined });
  return reading;
}

function wordsOf({ name, args }: Command): string[] {
  const words = (name ? [name, ...args] : []).map((word) => (word.type === 'Word' ? word.value : word.text));
  const start = words.findIndex(
    (word, index) => !/^\w+=/.test(word) && (!/^(env|exec)$/.test(word) || words[index + 1]?.startsWith('-')),
  );
  return start < 0 ? [] : words.slice(start);
}

/** The commands in a shell line, without those that only supply a word of another. */
export function simpleCommandsIn(command: string): SimpleCommand[] {
  return read(command).commands.filter(({ isSubstituted }) => !isSubstituted);
}

/** Every command that a shell line runs, also within `$(…)` and `sh -c`. None if any of it cannot be parsed. */
export function everyCommandIn(command: string): SimpleCommand[] {
  const { commands, isValid } = read(command);
  const each = commands.map((one) => {
    const [shell = '', flags = '', code] = one.words;
    return /^(ba|da|z)?sh$/.test(basename(shell)) && /^-[leux]*c[leux]*$/.test(flags) && code
      ? everyCommandIn(code)
      : [one];
  });
  return isValid && each.every((some) => some.length > 0) ? each.flat() : [];
}

/** The programs that the line looks up on PATH. For a line that defines functions or changes PATH, none are given. */
export function programsIn(command: string): string[] {
  const { commands, isValid, hasLogic } = read(command);
  const programs = commands.filter(({ isSubstituted }) => !isSubstituted).map(({ words }) => words[0] ?? '');
  const mayFindOthers = /\bPATH=/.test(command) || programs.some((program) => /^(\.|source|alias)$/.test(program));
  if (!isValid || hasLogic || mayFindOthers) return [];
  return [...new Set(programs.filter((program) => /^\w[\w.+-]*$/.test(program) && !BUILTINS.has(program)))];
}

export interface Script {
  /** Relative to where the line starts, unless the line gives it in full. */
  path: string;
  /** It is not known to decide the line's exit status. */
  feeds: boolean;
}

/** Ways to spell the current folder or the repository's root at the start of a path. */
const HERE = /^(\$PWD|\$\{PWD\}|\$\(pwd\)|`pwd`|\$\(git rev-parse --show-toplevel\))\//;

/** The files that the line runs as programs or scripts. */
export function scriptsIn(command: string): Script[] {
  return read(command).commands.flatMap(({ words, directory, feeds, input }) => {
    const located = (path: string, isFeeding = false): Script => ({
      path: path.startsWith('/') ? path : normalize(`${directory}/${path.replace(HERE, '')}`),
      feeds: feeds || isFeeding,
    });
    const invocation = invocationOf(words);
    switch (invocation.kind) {
      case 'shell':
        return scriptsIn(invocation.code).map((inner) => located(inner.path, inner.feeds));
      case 'file':
        return [located(invocation.path)];
      case 'input':
        return input ? [located(input)] : [];
      case 'module':
        // A module outside any package is an installed tool, or the product itself.
        return invocation.name.includes('.') ? [located(`${invocation.name.replaceAll('.', '/')}.py`, true)] : [];
      default:
        return [];
    }
  });
}

/** The commands that a line runs in the end: `npm test` for `timeout 60 npm test` and for `sh -c 'npm test'`. */
export function commandsBehind(command: string): Pick<SimpleCommand, 'words' | 'directory'>[] {
  return read(command).commands.flatMap((one) => {
    const invocation = invocationOf(one.words);
    if (invocation.kind === 'program') return [{ ...one, words: invocation.words }];
    if (invocation.kind !== 'shell') return [one];
    return commandsBehind(invocation.code).map(({ words, directory }) => ({
      words,
      directory: `${one.directory}/${directory}`,
    }));
  });
}

/** The same files by their absolute paths, for a line that starts in `directory`. */
export function scriptFilesOf(command: string, directory: string): string[] {
  return scriptsIn(command).map(({ path }) => resolve(directory, path));
}

const GENERAL =
  /^(npm|pnpm|yarn|bun|npx|cargo|go|dotnet|uv|poetry|bundle|deno|make|git|gh|docker|node|python[\d.]*|ruby|sh|bash)$/;

/**
 * The prefixes of commands that an agent needs in order to run a check: `npm test` for `npm test -- parse`. A
 * general program, such as `node` or `git`, is never allowed without a subcommand.
 */
export function allowedPrefixes(command: string): string[] {
  return simpleCommandsIn(command)
    .map(({ words }) => {
      if (!GENERAL.test(basename(words[0] ?? ''))) return words[0] ?? '';
      return words.slice(0, /^(run|exec|-m)$/.test(words[1] ?? '') ? 3 : 2).join(' ');
    })
    .filter((prefix) => /^[\w./@:=+ -]+$/.test(prefix) && !/ -[cep]$/.test(prefix) && !GENERAL.test(prefix));
}
