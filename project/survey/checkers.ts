import { quote } from 'shell-quote';
import { simpleCommandsIn } from '../../system/shell.ts';
import { textBehind } from './behind.ts';
import { SHIPPING_NAME } from './ecosystem.ts';
import type { Folder } from './folder.ts';
import { localTool, scriptCommand, scriptsOf } from './node.ts';
import { inEnvironment } from './python.ts';

// Which of a project's commands only check. A CI also installs, publishes and deploys, so nothing else is taken from it.

const PYTHON =
  /^(ruff check|ruff format(?=.* --(check|diff)\b)|flake8|pylint|mypy|(based)?pyright|(black|isort)(?=.* --check))(?= |$)/;
const NODE =
  /^(eslint|oxlint|stylelint|knip|svelte-check|check-dts|(vue-)?tsc|biome (check|ci|lint)|prettier(?=.* (--check|-c|-l|--list-different)\b))(?= |$)/;
const OTHER = /^(cargo (clippy|fmt(?=.* --check\b))|go vet|staticcheck|golangci-lint run)(?= |$)/;
/** What starts a tool of the project's environment. */
const STARTER =
  /^((uv|poetry|pipenv) run( --[\w-]+)* |python[\d.]* -m |npx( --[\w-]*)* |(pnpm|yarn|bun)( exec| run)? )+/;
const SCRIPT = /^(?:(?:npm|pnpm|yarn|bun)(?: run)?|(make|just)) ([\w:.-]+)$/;
const DOES_MORE = /--(fix|write|apply|watch|install-types|add-noqa)\b|\s-w\b/;
/** It lets a command run other tools without making it more than a check. */
const HARMLESS = /^(echo|cd|set|true|npm run|(pnpm|yarn|bun) run|run-[sp]|make|just)( |$)/;

const lineOf = (words: readonly string[]): string =>
  words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : quote([word]))).join(' ');

/** The tool that checks, such as `ruff check` or `mypy`. */
function checkerOf(line: string): string | undefined {
  const bare = line.replace(STARTER, '');
  return (PYTHON.exec(bare) ?? NODE.exec(bare) ?? OTHER.exec(bare))?.[1];
}

function linesBehind(command: string, folder: Folder): string[] {
  // A recipe of make's begins a line with `@` to keep it from being printed.
  return simpleCommandsIn(textBehind(command, folder.path).replace(/^\s+@/gm, '')).map(({ words }) => words.join(' '));
}

/** The tools that a command checks with, also through scripts and recipes. */
export function checkersBehind(command: string, folder: Folder): string[] {
  return linesBehind(command, folder).flatMap((line) => checkerOf(line) ?? []);
}

/** The command as the engine runs it in `folder`. Null unless all that it does is to check. */
export function asCheck(words: readonly string[], folder: Folder): string | null {
  const line = lineOf(words);
  if (words.some((word) => /[${`]/.test(word))) return null;
  const [, runner, name = ''] = SCRIPT.exec(line) ?? [];
  if (runner || scriptsOf(folder).has(name)) {
    const command = runner ? line : scriptCommand(folder, name);
    const [, ...behind] = linesBehind(command, folder);
    const onlyChecks = behind.every((one) => HARMLESS.test(one) || onlyReports(one, folder));
    return onlyChecks && behind.some(checkerOf) && !SHIPPING_NAME.test(name) ? command : null;
  }
  if (!onlyReports(line, folder)) return null;
  // Ruff's settings may tell it to fix what it finds.
  const bare = line.replace(STARTER, '').replace(/^ruff check(?!.* --no-fix)/, '$& --no-fix');
  return PYTHON.test(bare) ? inEnvironment(folder, bare) : NODE.test(bare) ? localTool(folder, bare) : bare;
}

function onlyReports(line: string, folder: Folder): boolean {
  const checker = checkerOf(line);
  const emits = checker?.endsWith('tsc') && !/--noEmit\b|"noEmit": *true/.test(line + folder.text('tsconfig.json'));
  return checker !== undefined && !emits && !DOES_MORE.test(line);
}
