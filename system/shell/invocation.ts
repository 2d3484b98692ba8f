import { basename } from 'node:path';

// Reads the words of one command for what it runs. An option means something else to each program: `-e` is code to
// Node and "stop at an error" to a shell. And whatever follows a script's name is that script's own.

export type Invocation =
  /** Shell code, as in `sh -c CODE`. */
  | { kind: 'shell'; code: string }
  | { kind: 'file'; path: string }
  /** The name in `python -m NAME`. */
  | { kind: 'module'; name: string }
  /** An interpreter that takes its script from standard input. */
  | { kind: 'input' }
  /** A program on PATH, or an interpreter that runs no script. */
  | { kind: 'program'; words: string[] };

/** A program that starts something else. Each list is of options, with spaces between. */
interface Launcher {
  name: RegExp;
  /** Whether its first operand is a script that it reads, or the start of another command. */
  runs: 'script' | 'command';
  /** Options that take the next word as their value. */
  valued?: string;
  /** Options with which it runs no script. */
  scriptless?: string;
  /** Operands that come before the script or command, such as a subcommand or a duration. */
  leading?: RegExp;
  /** It starts something else only with a `leading` operand. */
  needsLeading?: boolean;
}

const SHELL: Launcher = {
  name: /^(ba|da|z|k|mk|a)?sh$/,
  runs: 'script',
  valued: '-o -O --rcfile --init-file',
  scriptless: '-n',
};
const PYTHON: Launcher = { name: /^(python|pypy)[\d.]*$/, runs: 'script', valued: '-W -X -m', scriptless: '-c' };

const LAUNCHERS: readonly Launcher[] = [
  SHELL,
  PYTHON,
  { name: /^(source|\.)$/, runs: 'script' },
  {
    name: /^(node(js|\d+)?|tsx|ts-node|bun|deno)$/,
    runs: 'script',
    valued:
      '-r --require --import --loader --experimental-loader --preload -C --conditions --env-file --env-file-if-exists --disable-warning --input-type --title --tsconfig -P --project --config --import-map',
    scriptless: '-e --eval -p --print -c --check --test --run',
    leading: /^run$/,
  },
  { name: /^ruby$/, runs: 'script', valued: '-I -r -C -E', scriptless: '-e -c' },
  { name: /^perl$/, runs: 'script', valued: '-I -M -m', scriptless: '-e -E -c' },
  { name: /^php$/, runs: 'script', valued: '-d -c', scriptless: '-r -l' },
  { name: /^(env|cross-env)$/, runs: 'command', valued: '-u --unset', leading: /^\w+=/ },
  { name: /^(exec|command|nohup|setsid|busybox)$/, runs: 'command', valued: '-a', scriptless: '-v -V' },
  { name: /^g?timeout$/, runs: 'command', valued: '-s --signal -k --kill-after', leading: /^[\d.]+[smhd]?$|^\$/ },
  { name: /^(nice|time|stdbuf)$/, runs: 'command', valued: '-n -f -o -e -i' },
  { name: /^sudo$/, runs: 'command', valued: '-u -g', leading: /^\w+=/ },
  { name: /^(xvfb-run|dotenv)$/, runs: 'command', valued: '-s -n -e -f', leading: /^run$/ },
  { name: /^(c8|nyc)$/, runs: 'command', valued: '-r --reporter --lines --branches --functions --statements' },
  { name: /^(npx|bunx|pnpx)$/, runs: 'command', valued: '-p --package' },
  { name: /^(npm|pnpm|yarn|bundle)$/, runs: 'command', leading: /^exec$/, needsLeading: true },
  {
    name: /^(uv|poetry|pipenv|pdm|hatch|coverage)$/,
    runs: 'command',
    valued: '--with --with-requirements -p --python --extra --group --package --project --env-file',
    scriptless: '-m --module',
    leading: /^run$/,
    needsLeading: true,
  },
];

/** The launcher's options with their values, and the words from its first operand on. */
function readOptions(launcher: Launcher, words: readonly string[]): { options: Map<string, string>; rest: string[] } {
  const valued = launcher.valued?.split(' ') ?? [];
  const options = new Map<string, string>();
  const rest = [...words];
  const isOption = (word: string): boolean => (launcher === SHELL ? /^[-+]./ : /^-./).test(word);
  // What follows Python's module is the module's own.
  while (rest[0] !== undefined && !(launcher === PYTHON && options.has('-m'))) {
    if (!isOption(rest[0]) && !launcher.leading?.test(rest[0])) break;
    const word = rest.shift() ?? '';
    if (!isOption(word)) options.set('leading', word);
    else if (word.startsWith('--'))
      options.set(word.replace(/=.*/s, ''), (valued.includes(word) && rest.shift()) || '');
    else
      for (let at = 1; at < word.length; at++) {
        const [option, attached] = [`-${word[at]}`, word.slice(at + 1)];
        // A shell's `-o` takes the next word even from within a group, as in `-oe pipefail`.
        const takesRest = valued.includes(option) && launcher !== SHELL && attached !== '';
        options.set(option, takesRest ? attached : (valued.includes(option) && rest.shift()) || '');
        if (takesRest) break;
      }
  }
  return { options, rest };
}

/** What a command runs in the end, through any programs that only start another. */
export function invocationOf(words: readonly string[], isLaunched = false): Invocation {
  const [program = '', ...given] = words;
  const launcher = LAUNCHERS.find(({ name }) => name.test(basename(program)));
  // `uv run` and its like also take a script by its bare name.
  if (!launcher)
    return program.includes('/') || (isLaunched && /\.\w+$/.test(program))
      ? { kind: 'file', path: program }
      : { kind: 'program', words: [...words] };
  const { options, rest } = readOptions(launcher, given);
  const [first = '-'] = rest;
  const isScriptless = launcher.scriptless?.split(' ').some((option) => options.has(option));
  if (isScriptless || (launcher.needsLeading && !options.has('leading'))) return { kind: 'program', words: [...words] };
  if (launcher.runs === 'command') return invocationOf(rest, true);
  if (launcher === SHELL && options.has('-c')) {
    const settings = [options.has('-e') && 'set -e', given.includes('pipefail') && 'set -o pipefail'];
    return { kind: 'shell', code: [...settings, rest[0]].filter(Boolean).join('\n') };
  }
  if (launcher === PYTHON && options.has('-m')) return { kind: 'module', name: options.get('-m') ?? '' };
  return first === '-' || (launcher === SHELL && options.has('-s')) ? { kind: 'input' } : { kind: 'file', path: first };
}
