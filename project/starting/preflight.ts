import { accessSync, constants, existsSync, statfsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import { flagOf } from '../../core/options/options.ts';
import { isDesktop, isWebhook } from '../../core/status/notification.ts';
import { isOpen, type Task } from '../../core/tasks/task.ts';
import { listSome, oneLine } from '../../core/text.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { inputFiles } from '../../store/files.ts';
import { goalOf } from '../../store/metric.ts';
import { pathsOutsideWork, placeOf } from '../../store/paths.ts';
import { startConfinement } from '../../system/confinement.ts';
import { isFile } from '../../system/disk/files.ts';
import { isInside, isUnder } from '../../system/disk/paths.ts';
import { lockAdvice, orNull } from '../../system/git/git.ts';
import { recoverLanding } from '../../system/git/landing/land.ts';
import { isGitRunningIn } from '../../system/git/locks.ts';
import { hiddenEdits } from '../../system/git/marks.ts';
import { Repo } from '../../system/git/repo.ts';
import { cacheFolderOf, reasonToWithhold } from '../../system/git/withheld.ts';
import { findProgram } from '../../system/process/find.ts';
import { programsIn } from '../../system/shell.ts';
import { commandsOf, nothingCanCheck, surveyOf } from '../checks/commands.ts';

// What must hold before the first paid call. Each error says how to fix it.

const LEAST_FREE_BYTES = 20 * 1024 * 1024;

export function checkWritable(wanted: string): void {
  let directory = wanted;
  while (!existsSync(directory)) directory = dirname(directory);
  try {
    accessSync(directory, constants.W_OK);
  } catch {
    throw new UsageError(`${directory} is not writable. Correct its permissions, or work in another folder.`);
  }
  const { bavail, bsize, blocks } = statfsSync(directory);
  if (blocks > 0 && bavail * bsize < Math.min(LEAST_FREE_BYTES, (blocks * bsize) / 20)) {
    throw new UsageError(`The disk that holds ${directory} is full. Free some space first.`);
  }
}

export async function checkGit({ repo: info, options, job }: RunDefinition): Promise<void> {
  if (!findProgram('git'))
    throw new UsageError(
      'git is not on PATH. Install it: the engine keeps each attempt with git, even in a folder that has none.',
    );
  if (info.kind === 'shadow') {
    const needs = job.build
      ? 'A composed build'
      : (['worktree', 'branch', 'pr'] as const).filter((option) => options[option]).map(flagOf)[0];
    if (needs) throw new UsageError(`${needs} needs a git repository. Run \`git init\`, and make a first commit.`);
    if (!existsSync(join(info.root, '.git'))) return;
    throw new UsageError(`git cannot open the repository in ${info.root}. Run \`git status\` there to see why.`);
  }
  const repo = new Repo(info);
  checkWritable(info.gitDir);
  await recoverLanding(repo);
  if (existsSync(repo.indexLock) && !isGitRunningIn(info.root)) throw new UsageError(lockAdvice(repo.indexLock));
  const operation = await repo.operation();
  if (operation)
    throw new UsageError(`A git ${operation} is under way. Finish it, or run \`git ${operation} --abort\`.`);
  const [head, ...identities] = await Promise.all([
    repo.head(),
    ...['AUTHOR', 'COMMITTER'].map((who) => orNull(repo.git(['var', `GIT_${who}_IDENT`]))),
  ]);
  if (identities.includes(null)) {
    throw new UsageError(
      'git has no identity to commit with. Run:\n\n  git config --global user.name "Your Name"\n  git config --global user.email you@example.com',
    );
  }
  if (!head?.sha)
    throw new UsageError(
      'The repository has no commits yet. Make a first one:\n\n  git add -A && git commit --allow-empty -m "chore: start"',
    );
  if (options.pr && (!head.ref || !(await repo.git(['remote'])))) {
    throw new UsageError(
      '--pr needs a branch to merge into and a remote to push to. Check a branch out, and run `git remote add origin URL`.',
    );
  }
}

/** `--in-place` takes the folder, so it must hold no work of the person's. Gives the uncommitted paths that may stay. */
export async function checkInPlace(definition: RunDefinition): Promise<string[]> {
  const { repo: info, workdir, options, job, files } = definition;
  const other = job.build ? 'a build' : options.branch ? '--branch' : options.worktree ? '--worktree' : null;
  if (other) throw new UsageError(`--in-place works in your folder and on its branch, so it cannot go with ${other}.`);
  if (info.kind === 'shadow') return [];
  const own = new Set([...pathsOutsideWork(definition), ...inputFiles(files).map((file) => relative(info.root, file))]);
  const repo = new Repo(info);
  const paths = [...(await repo.uncommitted()), ...(await hiddenEdits(repo))].filter(
    (path) => !cacheFolderOf(path) && isInside(workdir, join(info.root, path)),
  );
  const refused = paths.filter((path) => !isUnder(own, path) && !reasonToWithhold(join(info.root, path)));
  if (refused.length === 0 || job.planOnly) return paths;
  throw new UsageError(
    `--in-place makes the folder the run's, and it has uncommitted changes: ${listSome(refused)}.\nCommit or stash them, or leave --in-place out.`,
  );
}

export function checkCommands(definition: RunDefinition, tasks: readonly Task[]): void {
  const { gates, suite } = commandsOf(definition);
  const { build, planOnly } = definition.job;
  if (definition.job.reviewSince) return;
  // Otherwise an agent would be paid to build a check that the project already has.
  if (!planOnly && tasks.some(isOpen) && nothingCanCheck(definition, tasks, { gates, suite }))
    checkPrograms(definition, surveyOf(definition).tests, "the project's test command");
  checkPrograms(definition, gates, 'a gate');
  checkPrograms(definition, distinct([suite]), '--test-cmd');
  const checks = [...tasks, ...(build?.components ?? [])].map(({ validation }) => validation);
  if (tasks.some(isOpen) || build) checkPrograms(definition, distinct([...checks, build?.validation]), 'a check');
  checkPrograms(definition, distinct([goalOf(definition)?.command]), '--metric');
  checkServices(definition);
  checkFollowing(definition);
  const { setup, notify = '' } = definition.options;
  checkPrograms(definition, distinct([setup, isDesktop(notify) || isWebhook(notify) ? null : notify]), 'a command');
  if ((definition.options.pr || definition.options.deployWorkflow) && !findProgram('gh')) {
    throw new UsageError('--pr and --deploy-workflow need the GitHub CLI. Install `gh`, and run `gh auth login`.');
  }
}

export function checkFollowing({ options: { followPr, pr, inPlace }, job }: RunDefinition): void {
  if (!followPr || job.planOnly) return;
  if (!pr) throw new UsageError('--follow-pr follows the pull request that --pr opens. Add --pr.');
  if (pr === 'task' && !job.build && !job.finishedBuild)
    throw new UsageError('--follow-pr follows one pull request. Use --pr without `task`.');
  if (inPlace)
    throw new UsageError(
      '--follow-pr may last for days, for which --in-place would hold your folder. Leave one of them out.',
    );
}

function checkServices({ options: { services = {}, inPlace, devcontainer } }: RunDefinition): void {
  const all = Object.entries(services);
  if (devcontainer && all.length > 0)
    throw new UsageError(
      'The engine cannot reach services in a devcontainer. Use --sandbox, or have the container start them.',
    );
  const [name] = (inPlace && all.find(([, { reset }]) => reset)) || [];
  if (name)
    throw new UsageError(
      `With --in-place, the reset of the service ${name} would run in your own folder, on your own data. Leave one of them out.`,
    );
}

export function checkPrograms(definition: RunDefinition, commands: readonly string[], what: string): void {
  // A container has a PATH of its own.
  if (definition.options.devcontainer || commands.length === 0) return;
  const { searchPath } = surveyOf(definition);
  const found = new Set<string>();
  for (const command of commands) {
    const missing = programsIn(command).find(
      (program) => !found.has(program) && !(findProgram(program, searchPath) && found.add(program)),
    );
    if (missing)
      throw new UsageError(
        `"${missing}" is not on PATH, and ${what} needs it: ${oneLine(command)}\nInstall it, or correct the command.`,
      );
  }
}

/** Tries the sandbox or the container for real. Without it the run is refused, never run unconfined. */
export async function checkConfinement(home: string, definition: RunDefinition): Promise<void> {
  const { workdir, options } = definition;
  if (options.sandbox && options.devcontainer) throw new UsageError('Choose one of --sandbox and --devcontainer.');
  if (options.sandbox) {
    if (!findProgram('bwrap'))
      throw new UsageError(
        '--sandbox needs bubblewrap, on Linux, and `bwrap` is not on PATH. Install the bubblewrap package, or use --devcontainer.',
      );
    await startConfinement(placeOf(home, definition));
  }
  if (!options.devcontainer) return;
  if (!findProgram('devcontainer'))
    throw new UsageError('--devcontainer needs the devcontainer CLI on PATH. Run `npm install -g @devcontainers/cli`.');
  if (!['.devcontainer/devcontainer.json', '.devcontainer.json'].some((file) => isFile(join(workdir, file)))) {
    throw new UsageError(
      `--devcontainer needs ${join(workdir, '.devcontainer/devcontainer.json')}. Write one, with the agent installed in its image.`,
    );
  }
}
