import { CODE_SPAN, isJoiningWord, wordSet } from './sentences.ts';

// Tells a command from a sentence. A shell parser cannot: "make the domain lower case" is valid shell. The answer rests on
// the text alone, and not on what is installed, so that a plan reads the same on every machine.

const PROGRAMS = wordSet(`npm npx pnpm yarn bun bunx deno tsc tsx vitest jest mocha eslint biome playwright turbo nx
  python python3 py pytest tox nox uv uvx poetry pipenv hatch pdm ruff mypy pyright flake8
  cargo gofmt golangci-lint mvn gradle sbt dotnet rake rspec rubocop php phpunit composer flutter xcodebuild
  cmake ctest bazel zig cabal docker kubectl terraform git gh sh bash zsh grep rg curl jq ls cmp shellcheck bats [ [[ !`);
/** Programs whose names may also begin a sentence. */
const WORD_PROGRAMS = wordSet(
  'make just task go test node ruby java swift dart mix bundle rails stack find diff cat echo exit true false env timeout touch sleep',
);
const SUBCOMMANDS = wordSet(
  'test tests check run exec build lint typecheck verify validate vet fmt clippy nextest compose ci e2e all clean',
);
/** Words with which a sentence says how a command ended. */
const OUTCOMES = wordSet('passes passed pass passing succeeds succeeded fails failed works green returns prints shows');

const SCRIPT =
  /^(?:\.{1,2}|~|\$\w+|\.?venv|bin|scripts?|tools|vendor|node_modules|\/usr|\/bin)\/\S|^[\w./-]+\.(?:sh|bats)$/;
const FLAG = /^--?\w/;
/** A flag, a path, a variable, a number or a quotation. */
const ARGUMENT = /^-|^\.+$|^\d+$|[/$=*\]]|\w[.:]\w/;
const OPERATOR = /&&|\|\|?|;/;
const PREPARATION = /^(?:[(\s]|\w+=\S*\s|cd \S+ *(?:&&|;))*/;

const withoutStrings = (text: string): string => text.replace(/(?<!\w)'[^']*'|"[^"]*"/g, () => '$string');

/** The program and arguments of the first command, after any `cd` and variables. */
function firstWords(text: string): string[] {
  return (withoutStrings(text).replace(PREPARATION, '').split(OPERATOR)[0] ?? '').trim().split(/\s+/);
}

function hasWordsOfSentence(text: string): boolean {
  const words = withoutStrings(text).split(/\s+/);
  return words.some(
    (word, index) =>
      /[\w)][,.:]$/.test(word) || ((isJoiningWord(word) || OUTCOMES.has(word)) && !FLAG.test(words[index - 1] ?? '')),
  );
}

/** Whether text in backticks is a command, and not the name of a variable, a value or a pattern. */
function namesCommand(code: string): boolean {
  const [program = '', ...rest] = firstWords(code);
  if (PROGRAMS.has(program) || SCRIPT.test(program)) return true;
  if (WORD_PROGRAMS.has(program)) return rest.length > 0;
  return /^[a-z][\w./-]*$/.test(program) && (SUBCOMMANDS.has(rest[0] ?? '') || rest.some((word) => FLAG.test(word)));
}

/** Whether text without backticks can only be a command: a known program or a script, with arguments that are no sentence. */
function isBareCommand(text: string): boolean {
  const [program = '', ...rest] = firstWords(text);
  if (hasWordsOfSentence(text)) return false;
  if (SCRIPT.test(program)) return true;
  const plain = rest.filter(
    (word, index) =>
      !ARGUMENT.test(word) && !SUBCOMMANDS.has(word) && !PROGRAMS.has(word) && !FLAG.test(rest[index - 1] ?? ''),
  );
  if (WORD_PROGRAMS.has(program)) return plain.length === 0;
  return PROGRAMS.has(program) && (rest.length < 2 || plain.length < rest.length);
}

const CONNECTIVES = /^(?:[\s,;:.+&]|\b(?:run|and|then|passes|pass|succeeds|exits 0)\b)*$/i;
const SAYS_IT_RUNS = /^\W*run\b|`\s+(?:(?:should|must)\s+)?(?:prints?|exits?|pass(?:es)?|succeeds?)\b/i;

/**
 * How firmly the place of a value says that it is a command:
 * - `field`: a line of its own that is named `validation`.
 * - `title`: a part of a title that is named so. "(validation: `zod`)" also stands there.
 * - `remark`: a line with a looser name, such as "Verify".
 */
export type Place = 'field' | 'title' | 'remark';

/** The commands that a value in Markdown plainly names. None for a sentence. */
export function commandsIn(value: string, place: Place): string[] {
  const spans = [...value.matchAll(CODE_SPAN)];
  if (spans.length === 0) return place !== 'remark' && isBareCommand(value) ? [value] : [];
  // "`npm test` passes and prints `ok`" names one command: a span counts only while connectives lead up to it.
  const commands: string[] = [];
  let position = 0;
  for (const span of spans) {
    if (!CONNECTIVES.test(value.slice(position, span.index))) break;
    commands.push((span[2] ?? '').trim());
    position = span.index + span[0].length;
  }
  const isWhole = CONNECTIVES.test(value.slice(position));
  const [first = ''] = commands;
  // "Verify: `scripts/build.sh`" names a file to look at.
  const isFile = place === 'remark' && /^\w\S*\/\S*$/.test(first);
  const isNamed = (namesCommand(first) && !isFile) || SAYS_IT_RUNS.test(value.slice(0, position + 20));
  if (place === 'field') return isWhole || isNamed ? commands : [];
  return isWhole && (isNamed || (place === 'title' && WORD_PROGRAMS.has(first))) ? commands : [];
}

/** The commands in a `validation` of JSON or YAML. A string there is a command as it stands, unless it reads as a sentence. */
export function commandsInData(value: string): string[] {
  if (/^(run )?`/i.test(value)) return commandsIn(value, 'field');
  const words = firstWords(value);
  const [program = '', next = ''] = words;
  const beginsAsCommand =
    PROGRAMS.has(program) ||
    SCRIPT.test(program) ||
    program === 'echo' ||
    FLAG.test(next) ||
    (WORD_PROGRAMS.has(program) && (ARGUMENT.test(next) || SUBCOMMANDS.has(next)));
  const isOnlyWords =
    words.length > (WORD_PROGRAMS.has(program) ? 3 : 2) &&
    words.every((word) => /^\p{L}+$/u.test(word) && !SUBCOMMANDS.has(word));
  const isSentence = isOnlyWords || hasWordsOfSentence(value) || /^[A-Z][a-z]+ [a-z]+( |$)/.test(value);
  return beginsAsCommand || !isSentence || /\$[\w({]|&&|\||;\s*(then|do)\b|\n./.test(value) ? [value] : [];
}
