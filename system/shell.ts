import { basename, normalize, resolve } from 'node:path';
import { parse } from 'shell-quote';

/** One simple command within a shell line. */
export interface SimpleCommand {
  words: string[];
  /** The folder that an earlier `cd` leads to, relative to the start. */
  directory: string;
  /** Its output goes to another command, so its own exit status decides nothing. */
  feeds: boolean;
}

const KEYWORDS = new Set([
  '!',
  '{',
  '}',
  'if',
  'then',
  'else',
  'elif',
  'fi',
  'do',
  'done',
  'while',
  'until',
  'time',
  'exec',
  'env',
]);
const BUILTINS = new Set(
  '. : [ [[ alias break case cd command continue echo esac eval exit export false for function getopts hash kill local printf pwd read readonly return set shift source test trap true type ulimit umask unset wait'.split(
    ' ',
  ),
);

/** Whether a command is green whatever the work is, as `true` and `make test || exit 0` are. */
export function cannotFail(command: string): boolean {
  return /^(true|:|exit 0|echo\b[^|&;<>`$()\n]*)$/.test(command.split('||').at(-1)?.trim() ?? '');
}

/** The commands in a shell line, as far as parsing can find them. */
export function simpleCommandsIn(command: string): SimpleCommand[] {
  const found: SimpleCommand[] = [];
  let words: string[] = [];
  let directory = '.';
  let skipNext = false;
  const close = (feeds: boolean): void => {
    const start = words.findIndex((word) => !KEYWORDS.has(word) && !/^\w+=/.test(word));
    const own = start < 0 ? [] : words.slice(start);
    if (own[0] === 'cd') directory = `${directory}/${own[1] ?? '.'}`;
    if (own.length > 0) found.push({ words: own, directory, feeds });
    words = [];
  };
  for (const token of tokensOf(command)) {
    const operator = typeof token === 'object' && 'op' in token && token.op !== 'glob' ? token.op : null;
    if (operator) {
      skipNext = /^[<>]/.test(operator);
      if (!skipNext) close(operator === '|');
    } else if (skipNext) skipNext = false;
    else if (typeof token === 'string') words.push(token);
    else if ('pattern' in token) words.push(token.pattern);
  }
  close(false);
  return found;
}

const SUBSTITUTION = /\$\(((?:[^()]|\([^()]*\))*)\)|`([^`]*)`/g;
const HERE_DOCUMENT = /<<-?\s*(['"]?)(\w+)\1(.*)\n(?:.*\n)*?\s*\2$/gm;

/** As `simpleCommandsIn`, with the commands inside `$(…)` and `sh -c`, and those that follow a here-document. */
export function everyCommandIn(command: string): SimpleCommand[] {
  const line = command.replace(HERE_DOCUMENT, '$3').replaceAll('<<<', '<');
  const unquoted = line.replace(/"(?:[^"\\]|\\.)*"|'[^']*'/gs, (text) => (text.startsWith("'") ? '' : text));
  const substituted = [...unquoted.matchAll(SUBSTITUTION)].flatMap(([, a, b]) => everyCommandIn(a ?? b ?? ''));
  const own = simpleCommandsIn(line).flatMap((one) => {
    const [shell = '', flags = '', script] = one.words;
    return /^(ba|da|z)?sh$/.test(basename(shell)) && /^-l?c$/.test(flags) && script ? everyCommandIn(script) : [one];
  });
  return [...own, ...substituted];
}

function tokensOf(command: string): ReturnType<typeof parse> {
  const flat = (command.split('<<')[0] ?? '')
    .replace(/\\\n/g, ' ')
    .replace(/^\s*#.*$/gm, '')
    .replace(SUBSTITUTION, '$SUBSTITUTED')
    .replace(/\n/g, ' ; ');
  try {
    return parse(flat, (name) => `$${name}`);
  } catch {
    return [];
  }
}

/** The programs that the line looks up on PATH. For a line that defines functions or changes PATH, none are given. */
export function programsIn(command: string): string[] {
  if (/\bPATH=|\(\)|(?:^|[\s;&])(?:\.|source|case)\s/.test(command)) return [];
  const programs = simpleCommandsIn(command).map(({ words }) => words[0] ?? '');
  return [...new Set(programs.filter((program) => /^[\w.+-]+$/.test(program) && !BUILTINS.has(program)))];
}

const INTERPRETER =
  /^(sh|bash|dash|zsh|node|tsx|ts-node|python[\d.]*|ruby|perl|php|deno|bun|npx|uv|poetry|timeout|source|\.)$/;

/** The files that the line runs as programs or scripts, relative to where it starts. */
export function scriptsIn(command: string): { path: string; feeds: boolean }[] {
  return simpleCommandsIn(command).flatMap(({ words, directory, feeds }) => {
    const inline = words.indexOf('-c');
    if (/^(ba|da|z)?sh$/.test(words[0] ?? '') && inline > 0) return scriptsIn(words[inline + 1] ?? '');
    if (words.some((word) => /^(--check|--test|-[ep]|-m)$/.test(word)) && INTERPRETER.test(basename(words[0] ?? '')))
      return [];
    const script = words.find((word) => !INTERPRETER.test(basename(word)) && !/^(-|run$|\d+[sm]?$)/.test(word)) ?? '';
    const isPath = script.includes('/') || (script !== words[0] && script !== '');
    return isPath ? [{ path: script.startsWith('/') ? script : normalize(`${directory}/${script}`), feeds }] : [];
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
