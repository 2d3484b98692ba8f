import { join, relative } from 'node:path';
import * as z from 'zod';
import { INTEGRATION } from '../../core/build.ts';
import type { FreshCheckout } from '../../core/evidence.ts';
import { distinct } from '../../core/lists.ts';
import type { Task } from '../../core/task.ts';
import { oneLine } from '../../core/text.ts';
import { bulleted } from '../../project/prompts/views.ts';
import { Survey } from '../../project/survey/index.ts';
import { type CheckResult, checkResultSchema } from '../../store/attempt.ts';
import { logFolders, OWN_RECORDS } from '../../store/files.ts';
import { digest } from '../../system/disk/digest.ts';
import { isDirectory, isFile, statOf, walk } from '../../system/disk/files.ts';
import { readRebuildable, writeStored } from '../../system/disk/json.ts';
import { isUnder } from '../../system/disk/paths.ts';
import { splitZero } from '../../system/git/git.ts';
import { cacheFolderOf, OUTPUT_FOLDER, reasonToWithhold } from '../../system/git/withheld.ts';
import { canCheckApart, inPrivateCheckout } from '../checks/apart.ts';
import { runCheck } from '../checks/check.ts';
import { explainRed } from '../checks/explain.ts';
import { MAX_IGNORED_FILES } from '../guards/ignored.ts';
import { addTask } from './backlog.ts';
import type { PhaseContext } from './context.ts';
import { type FinalRules, finalChecker, isFailure } from './final-checks.ts';

// The last commit must pass the final checks with nothing but the project's set-up, and the files outside git that were
// there before the run.

const KEY = 'fresh checkout';
const MOST_LISTED_IN_FOLDER = 500;
const DEPENDENCIES = /(^|\/)(node_modules|\.venv|vendor|deps|\.dart_tool)\/?$/;
/** These keep an install from rewriting the hooks, which every checkout shares with the person's. */
const NO_HOOK_INSTALL = { CI: 'true', HUSKY: '0', LEFTHOOK: '0', SKIP_INSTALL_SIMPLE_GIT_HOOKS: '1' };

const listFile = ({ run }: PhaseContext): string => join(run.directory, 'outside-git.json');

/** What the working tree has that no commit does. A small folder that is no tool's is listed by its files. */
async function outsideGit({ run: { files }, workspace: { repo } }: PhaseContext): Promise<string[]> {
  const { root } = repo.info;
  const records = [...OWN_RECORDS.map((record) => files[record]), ...files.stop];
  const own = new Set([...logFolders(files), ...records].map((path) => repo.path(path)));
  const [ignored, others] = await Promise.all([
    repo.ignored(),
    repo.git(['ls-files', '-z', '--others', '--exclude-standard']),
  ]);
  const paths = [...ignored, ...splitZero(others)].flatMap((path) => {
    const isWhole =
      !path.endsWith('/') || OUTPUT_FOLDER.test(path) || cacheFolderOf(path) || statOf(join(root, path, '.git'));
    return (
      (!isWhole && walk(join(root, path), MOST_LISTED_IN_FOLDER)?.map((file) => relative(root, file))) || [
        path.replace(/\/$/, ''),
      ]
    );
  });
  return paths.filter((path) => !isUnder(own, path));
}

export async function noteIgnoredAtStart(context: PhaseContext): Promise<void> {
  if (!isFile(listFile(context))) writeStored(listFile(context), { paths: await outsideGit(context) });
}

/** Gives the task that is to repair a failure there, or null if there is nothing that an agent could do. */
export async function checkFreshCheckout(
  context: PhaseContext,
  commands: readonly string[],
  rules: FinalRules,
): Promise<Task | 'interrupted' | null> {
  const { run, workspace, step, facts } = context;
  const { child, options, start, learned } = run.definition;
  if (options.freshCheckout === 'off' || (child && !(child.component === INTEGRATION && child.judges))) return null;
  const head = (await workspace.repo.head()).sha;
  const of = digest([head, ...commands].join('\0'));
  if (facts.freshCheckout?.of === of && facts.freshCheckout.state !== 'red') return null;
  const conclude = (state: FreshCheckout): null => {
    facts.freshCheckout = { of, state };
    return null;
  };
  const unavailable = (why: string): null => {
    run.warn(`the last commit could not be checked in a fresh checkout: ${why}`);
    return conclude('unavailable');
  };
  if (commands.length === 0) return conclude('unavailable');
  if (!canCheckApart(workspace)) return unavailable("a devcontainer has only the workspace's own folder");

  step.emit('fresh', { type: 'section', text: 'The same in a fresh checkout' });
  const now = await step.once('outside-git', z.array(z.string()), () => outsideGit(context));
  // A run from an earlier release has no list. Its files' ages stand in.
  const isOld = (path: string): boolean =>
    (statOf(join(workspace.repo.info.root, path))?.birthtimeMs ?? 0) < run.definition.createdAt;
  const before =
    readRebuildable(listFile(context), z.object({ paths: z.array(z.string()) }))?.paths ?? now.filter(isOld);
  const attempt = (name: string, trial: Omit<Trial, 'rules'>): Promise<Failure | null> =>
    firstFailure(context, name, { ...trial, rules });
  const failure = await attempt('fresh', { commit: head, commands, lent: before, installs: true });
  // A check may use output that only the project's build makes.
  const builds = failure?.isSetup === false ? new Survey(workspace.workdir, workspace.repo.info.root).builds : [];
  const passesOnceBuilt =
    builds.length > 0 &&
    !step.isInterrupted() &&
    !(await attempt('fresh-built', {
      commit: head,
      commands,
      lent: before,
      installs: true,
      builds,
      aside: 'after a build',
    }));
  if (step.isInterrupted()) return 'interrupted';
  if (!failure || passesOnceBuilt) return conclude('green');

  const { result, isSetup } = failure;
  const what = `\`${oneLine(result.command, 120)}\` fails there (${result.summary})`;
  const wasGreen = learned.greenAtStart.filter((command) => commands.includes(command));
  const atStart = await attempt('fresh-start', {
    commit: start.sha,
    commands: wasGreen,
    lent: before,
    installs: true,
    aside: 'on the first commit',
  });
  const withAll =
    atStart || isSetup
      ? null
      : await attempt('fresh-lent', {
          commit: head,
          commands: [result.command],
          lent: now,
          installs: false,
          aside: 'with your ignored files',
        });
  if (step.isInterrupted()) return 'interrupted';
  if (atStart)
    return unavailable(
      `${what}, and \`${oneLine(atStart.result.command, 120)}\` fails there on the commit that the run began with`,
    );
  if (withAll) return unavailable(`${what}, even with every file that the working tree has`);
  if (isSetup && /ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ECONN|resolve host|name resolution|dns error/i.test(result.output))
    return unavailable(`${what}, for want of a network`);

  conclude('red');
  const earlier = new Set(before);
  return repairTask(
    context,
    result,
    now.filter((path) => !isUnder(earlier, path) && !/__pycache__|_cache$/.test(path)),
  );
}

interface Trial {
  commit: string;
  commands: readonly string[];
  rules: FinalRules;
  /** The paths outside git that the checkout gets. */
  lent: readonly string[];
  /** Whether the set-up makes the dependencies, where there is one. */
  installs: boolean;
  /** Commands that run after the set-up. */
  builds?: readonly string[];
  /** For a trial that only looks for the cause of a failure, how the log names it. */
  aside?: string;
}

const failureSchema = z.object({ result: checkResultSchema, isSetup: z.boolean() });
type Failure = z.infer<typeof failureSchema>;

function firstFailure(
  context: PhaseContext,
  name: string,
  { commit, commands, rules, lent, installs, builds = [], aside }: Trial,
): Promise<Failure | null> {
  const { run, workspace, step } = context;
  const { setup: given } = run.options;
  // Dependencies that the working tree does without are not needed.
  const needed = new Survey(workspace.workdir, workspace.repo.info.root).installs.filter(
    ({ isInstalled }) => isInstalled,
  );
  const remade = new Set(installs ? needed.map(({ folder }) => workspace.repo.path(folder)) : []);
  const isRemade = (path: string): boolean =>
    isUnder(remade, path) ||
    (path.endsWith('node_modules') && [...remade].some((one) => one.endsWith('node_modules'))) ||
    Boolean(installs && given && DEPENDENCIES.test(path));
  const spec = { head: commit, tree: () => commit, only: lent.filter((path) => !isRemade(path)) };
  return inPrivateCheckout(step, workspace, name, spec, failureSchema.nullable(), async (place) => {
    const there = new Survey(place.workdir, place.repo.info.root).installs.map(({ command }) => command);
    const install = installs
      ? (given ??
        needed
          .map(({ command }) => command)
          .filter((one) => there.includes(one))
          .join(' && '))
      : '';
    const setup = builds.length > 0 ? [install && `(${install}\n)`, ...builds].filter(Boolean).join(' && ') : install;
    // Poetry and Pipenv would install into the environment that the person has activated.
    const env = /poetry|pipenv/.test(setup) ? { VIRTUAL_ENV: undefined } : {};
    const made = setup
      ? await runCheck(step, place, `${name}-setup`, setup, {
          isSetup: true,
          mayBeEmpty: true,
          aside,
          env: { ...env, ...NO_HOOK_INSTALL },
        })
      : null;
    if (made && !made.green) return { result: made, isSetup: true };
    const results = await finalChecker(context, commands, rules, { env, aside }).run(place, name);
    // The first commit has other tests than the last, so only its exit status counts.
    const result = results.find((one) =>
      commit === run.definition.start.sha ? !one.green : isFailure(context, one, rules),
    );
    return result ? { result, isSetup: false } : null;
  });
}

function repairTask(context: PhaseContext, result: CheckResult, lacking: readonly string[]): Task {
  const { workspace, facts } = context;
  const { root } = workspace.repo.info;
  const reasonFor = (path: string): string => {
    if (statOf(join(root, path, '.git')))
      return 'another git repository. Remove its .git, so that its files can be committed';
    if (DEPENDENCIES.test(path))
      return 'installed during the run. The manifest and the lockfile must declare what is needed';
    return !isDirectory(join(root, path)) && reasonToWithhold(join(root, path))
      ? 'never committed, since it looks secret or is huge'
      : 'ignored by git, or not committed';
  };
  const listed = bulleted(lacking.slice(0, 30).map((path) => `${path}: ${reasonFor(path)}`));
  const description = [
    "The checks pass in this working tree, and fail in a fresh checkout of the last commit. Make them pass there too, with nothing but the project's set-up, and its `build` script or target if it has one.",
    listed
      ? `The working tree has these, and the commit lacks them:\n\n${listed}`
      : 'The working tree has no new file that the commit lacks, so look at its installed dependencies, and at edits to files that git ignores.',
    explainRed(result),
  ].join('\n\n');
  // They are the agents' own, so they join the work once git sees them.
  facts.ignored = distinct([...facts.ignored, ...lacking]).slice(-MAX_IGNORED_FILES);
  return addTask(context, {
    origin: 'fresh',
    key: KEY,
    title: 'Make the checks pass in a fresh checkout',
    description,
  });
}
