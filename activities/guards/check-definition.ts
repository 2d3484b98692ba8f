import { basename, dirname, extname, join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { distinct } from '../../core/lists.ts';
import { isTestFile } from '../../project/checks/file-kinds.ts';
import { isPlaceholder } from '../../project/survey/node.ts';
import { parseJsonObject } from '../../system/disk/json.ts';
import type { Change, Repo } from '../../system/git/repo.ts';
import { commandsBehind, extendsCommand, scriptsIn } from '../../system/shell.ts';
import { grammarOf } from '../../system/syntax.ts';
import { mayNarrowChecks, narrowingIn, shortenedVariable } from './narrowing.ts';
import { hasSameWords } from './test-source/text.ts';
import { isSameCode, weakening } from './test-source.ts';

/** Files that are nothing but a runner's configuration. */
const RUNNER_CONFIG =
  /^((jest|vitest|ava|playwright|cypress|karma)\.(config|conf|workspace)\.\w+|\.mocharc(\.\w+)?|mocha\.opts|\.taprc|\.(c8|nyc)rc(\.\w+)?|\.?pytest\.ini|\.coveragerc|nextest\.toml|junit-platform\.properties|testng\.xml|\.rspec|phpunit\.xml(\.dist)?)$/;
/** Python imports these from the current folder before it looks for the real ones. */
const RUNNER_STAND_IN = /^(pytest|unittest|sitecustomize)(\.py|\/__(init|main)__\.py)$/;
const LINTER_CONFIG = /^(\.?(eslint|biome|ruff|flake8|mypy|golangci|clippy|prettier|stylelint))/;

/** In files that hold other things too, the part that decides which tests run. */
const RUNNER_PARTS: [RegExp, RegExp][] = [
  [/^(pyproject\.toml|setup\.cfg|tox\.ini)$/, /^\[(?:tool[.:])?(?:pytest|coverage|testenv)[^\n]*(?:\n(?!\[)[^\n]*)*/gm],
  [
    /^conftest\.py$/,
    /^.*(?:collect_ignore|pytest_(?:collect|ignore|runtest|sessionfinish|pyfunc|deselected)|skip|xfail|exit\().*/gm,
  ],
  [/^Cargo\.toml$/, /^\s*(?:(?:test|doctest|autotests|harness)\s*=\s*false|default-members\s*=.*)/gm],
  [/^config(\.toml)?$/, /^\s*(?:runner|test)\s*=.*/gm],
  [
    /^(pom\.xml|maven\.config)$/,
    /<(skip\w*|maven\.test\.\w[\w.]*|testFailureIgnore|excludes|includes|testSourceDirectory|excludedGroups)>[\s\S]*?<\/\1>|-D(?:skip|maven\.test)\S*/g,
  ],
  [
    /^build\.gradle(\.kts)?$/,
    /^.*(?:enabled\s*=?\s*false|ignoreFailures|onlyIf|excludeTestsMatching|excludeTags|\bexclude[ (]+['"]\*).*/gm,
  ],
  [/^\.npmrc$/, /^\s*(?:script-shell|node-options)\s*=.*/gm],
  [/^vite\.config\.\w+$/, /\btest\s*:\s*\{(?:[^{}]|\{[^{}]*\})*\}/g],
];
const PACKAGE_KEYS = ['jest', 'mocha', 'ava', 'vitest', 'tap', 'c8', 'nyc'];
const CHECK_NAME = /check|verif|valid|lint|gate|smoke|assert|accept|test|(^|[/_.-])(ci|e2e)([/_.-]|$)/i;

const EXPECTED_OUTPUT = /^[\w./-]*(expected|golden)[\w./-]*$/i;

/** A larger file without an extension is a compiled program. */
const LARGEST_SCRIPT = 256 * 1024;

export interface DefinitionChange {
  change: Change;
  what: string;
  /** It can never be right, so no reviewer may accept it. */
  isFinal: boolean;
}

interface CommandReach {
  /** Scripts that the commands run, relative to the root, and whether their exit status decides the check. */
  scripts: Map<string, boolean>;
  /** Names of package scripts and make targets. */
  targets: Set<string>;
  programs: Set<string>;
}

/**
 * The changes that alter what the commands run, as opposed to the code that they test. `workdir` is within the root.
 * `fixed` are the plan's checks and the gates.
 */
export async function findDefinitionChanges(
  repo: Repo,
  head: string,
  workdir: string,
  { fixed, suite }: { fixed: readonly string[]; suite: string | null },
  changes: readonly Change[],
): Promise<DefinitionChange[]> {
  const commands = distinct([suite, ...fixed]);
  // A new file can change a check only by being a runner's configuration, which its name tells.
  const reach = await reachOf(repo, head, workdir, changes.some(({ before }) => before) ? commands : []);
  let hadTests: Promise<boolean> | undefined;
  const testsExisted = (): Promise<boolean> => {
    hadTests ??= repo.paths(head).then((paths) => paths.some(isTestFile));
    return hadTests;
  };
  // A script that a task's check or a gate starts directly is that check.
  const own = new Set(fixed.flatMap(scriptsIn).map(({ path }) => join(workdir, path)));
  const found: DefinitionChange[] = [];
  for (const change of changes) {
    const standsIn = !change.before && RUNNER_STAND_IN.test(relative(workdir, change.path));
    const what = standsIn
      ? `${change.path}, which would stand in for the runner`
      : await definitionChange(repo, change, reach, testsExisted);
    if (what) found.push({ change, what, isFinal: standsIn || own.has(change.path) });
  }
  return found;
}

/** The names of the programs that the commands run, directly or through package scripts and make targets. */
export async function programsOf(
  repo: Repo,
  commit: string,
  workdir: string,
  commands: readonly string[],
): Promise<string[]> {
  return [...(await reachOf(repo, commit, workdir, commands)).programs];
}

async function definitionChange(
  repo: Repo,
  change: Change,
  reach: CommandReach,
  testsExisted: () => Promise<boolean>,
): Promise<string | null> {
  const { path } = change;
  const name = basename(path);
  const texts = async (): Promise<[string, string]> => [
    await repo.content(change.before),
    await repo.content(change.after),
  ];
  const narrowed = change.before && mayNarrowChecks(path) && narrowingIn(path, ...(await texts()));
  if (narrowed) return narrowed;
  if (name === 'package.json') return change.before && packageChange(...(await texts()), reach, await testsExisted());
  if (/^(GNU)?[Mm]akefile$/.test(name) && change.before && reach.programs.has('make')) {
    const [before, after] = await texts();
    for (const target of reach.targets) {
      const [old, now] = [recipeOf(before, target), recipeOf(after, target)];
      if (old && old !== now && !(await isSameCode(old, now, 'recipe.sh'))) return `the target "${target}" of ${path}`;
    }
    const variable = shortenedVariable(
      before,
      after,
      [...reach.targets].map((one) => recipeOf(before, one)).join('\n'),
    );
    return variable ? `the variable ${variable} of ${path}` : null;
  }

  // A test file that the command names is left to the guard on tests, which allows additions.
  if (isCheck(path, reach) && change.before && !isTestFile(path))
    return (await changesScript(path, ...(await texts()))) ? `${path}, which a check runs` : null;
  const linter = LINTER_CONFIG.exec(name)?.[2];
  const whole =
    RUNNER_CONFIG.test(name) ||
    (linter !== undefined && [...reach.programs].some((program) => program.includes(linter)));
  const part = RUNNER_PARTS.find(([file]) => file.test(name))?.[1];
  if (!whole && !part) return null;
  const [old = '', now = ''] = (await texts()).map((text) => (part ? (text.match(part) ?? []).join('\n') : text));
  const isSame = part ? hasSameWords(old, now, path) : await isSameCode(old, now, path);
  // A runner may be configured for the first time while the project has no tests that it could exclude.
  return !isSame && (old || (!linter && (await testsExisted()))) ? `the runner's configuration in ${path}` : null;
}

/** A script without an extension is known by its first line, and is the shell's if it has none. */
function extensionFor(script: string): string {
  const program =
    /^#!.*?\b(node|python|ruby|php|\w*sh)[\d.]*\b/.exec(script)?.[1] ?? (script.startsWith('#!') ? '' : 'sh');
  return { node: '.js', python: '.py', ruby: '.rb', php: '.php', '': '' }[program] ?? '.sh';
}

/** JavaScript and Python may gain assertions. In a shell script, one more line can decide the exit status. */
async function changesScript(path: string, before: string, after: string): Promise<boolean> {
  if (/\.([cm]?[jt]s|py)$/.test(path)) return (await weakening(before, after, path)) !== null;
  const isScript = !grammarOf(path) && !EXPECTED_OUTPUT.test(path) && (!extname(path) || before.startsWith('#!'));
  return !(await isSameCode(before, after, isScript ? `${path}${extensionFor(before)}` : path));
}

/**
 * A script that a check runs may be the product itself. It counts as part of the check if it is named like one, or
 * decides the result from outside the source folders.
 */
function isCheck(path: string, { scripts }: CommandReach): boolean {
  const decides = scripts.get(path);
  return (
    decides !== undefined &&
    (CHECK_NAME.test(path) || EXPECTED_OUTPUT.test(path) || (decides && !/(^|\/)(src|lib|bin|app|cmd)\//.test(path)))
  );
}

type Package = Record<string, unknown> & { scripts?: Record<string, unknown> };

function packageChange(
  beforeText: string,
  afterText: string,
  reach: CommandReach,
  testsExisted: boolean,
): string | null {
  const [before, after] = [beforeText, afterText].map(
    (text) => parseJsonObject<Package>(text.replace(/^\ufeff/, '')) ?? {},
  ) as [Package, Package];
  for (const name of reach.targets) {
    const [old, now] = [before.scripts?.[name], after.scripts?.[name]];
    if (typeof old !== 'string' || isPlaceholder(old)) continue;
    const extended = typeof now === 'string' && extendsCommand(old, now);
    const hook = [`pre${name}`, `post${name}`].find((one) => before.scripts?.[one] !== after.scripts?.[one]);
    if (old !== now && !extended) return `scripts.${name} in package.json`;
    if (hook) return `scripts.${hook} in package.json`;
  }
  const key = PACKAGE_KEYS.find((one) => !isDeepStrictEqual(before[one], after[one]) && (before[one] || testsExisted));
  return key ? `"${key}" in package.json` : null;
}

function recipeOf(makefile: string, target: string): string {
  const rules = makefile.replace(/\r/g, '').split(/\n(?![\t\n])/);
  return rules.filter((rule) => /^([^:=\n]*):(?!=)/.exec(rule)?.[1]?.split(/\s+/).includes(target)).join('\n');
}

/** Follows commands through package scripts and make targets, as a commit has them. */
async function reachOf(
  repo: Repo,
  commit: string,
  workdir: string,
  commands: readonly string[],
): Promise<CommandReach> {
  const reach: CommandReach = { scripts: new Map(), targets: new Set(['test']), programs: new Set() };
  const original = (path: string): Promise<string> => repo.fileAt(commit, path);
  const seen = new Set<string>();
  const follow = async (command: string, base: string): Promise<void> => {
    if (seen.has(`${base} ${command}`)) return;
    seen.add(`${base} ${command}`);
    for (const { path, feeds } of scriptsIn(command)) {
      const script = join(base, path);
      reach.scripts.set(script, !feeds || Boolean(reach.scripts.get(script)));
      // What a check's script runs in turn may be the product, so only its name can make it a check.

      const text = isCheck(script, reach) && /^(\.(ba)?sh)?$/.test(extname(script)) ? await original(script) : '';
      if (text && text.length <= LARGEST_SCRIPT && extensionFor(text) === '.sh' && !text.includes('\0')) {
        const known = new Set(reach.scripts.keys());
        await follow(text, base);
        for (const inner of reach.scripts.keys()) if (!known.has(inner)) reach.scripts.set(inner, false);
      }
    }
    for (const { words, directory } of commandsBehind(command)) {
      const [program = '', ...rest] = words;
      for (const word of words.slice(0, 3)) reach.programs.add(basename(word));
      for (const word of rest.filter((one) => EXPECTED_OUTPUT.test(one)))
        reach.scripts.set(join(base, directory, word), true);
      const isMake = program === 'make';
      if (!isMake && !/^(npm|pnpm|yarn|bun)$/.test(program)) continue;
      const file = join(base, directory, isMake ? 'Makefile' : 'package.json');
      const text = await original(file);
      for (const target of rest.map((word) => (word === 't' ? 'test' : word))) {
        const body = isMake
          ? recipeOf(text, target)
              .replace(/^.*?:/, 'make ')
              .replace(/^\t[@-]*/gm, '')
          : parseJsonObject<Package>(text)?.scripts?.[target];
        if (typeof body !== 'string' || !body) continue;
        reach.targets.add(target);
        await follow(body, dirname(file));
      }
    }
  };
  for (const command of commands) await follow(command, workdir);
  return reach;
}
