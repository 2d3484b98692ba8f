import { join, relative } from 'node:path';
import { quote } from 'shell-quote';
import { INTEGRATION, type MergeResult } from '../../core/build.ts';
import { distinct } from '../../core/lists.ts';
import { newTask, type Task } from '../../core/task.ts';
import { listSome, oneLine } from '../../core/text.ts';
import { PlanFile } from '../../plan/index.ts';
import { commandsOf } from '../../project/commands.ts';
import { LOCKFILE } from '../../project/file-kinds.ts';
import { branchOf, type Component, type RunDefinition } from '../../store/definition.ts';
import { readStored, writeStored } from '../../system/disk/json.ts';
import { orNull, splitZero } from '../../system/git/git.ts';
import { Repo } from '../../system/git/repo.ts';
import { type CheckResult, runCheck } from '../checks/check.ts';
import { runCommand } from '../checks/command.ts';
import { explainRed } from '../checks/explain.ts';
import type { Run } from '../step/run.ts';
import type { Stage } from '../step/step.ts';
import { buildOf, componentOf, mergedRef, mergedWorkspace, reportComponent, resetTo, writeLoop } from './loops.ts';

interface Sides {
  ours: string;
  theirs: string;
  message: string;
}

export function checksOf({ validation, plan }: Component): string[] {
  return distinct([validation, ...(plan ? new PlanFile(plan).read().tasks.map((task) => task.validation) : [])]);
}

/** Merges a component's branch, or with null the user's new commits, and checks the merged tree. */
export async function merge(stage: Stage, name: string | null): Promise<MergeResult> {
  const { run } = stage;
  const sides = await stage.once('sides', async (): Promise<Sides> => {
    const [ours = '', theirs = ''] = (
      await run.repo.git(['rev-parse', mergedRef(run), name ? `refs/heads/${branchOf(run.definition, name)}` : 'HEAD'])
    ).split('\n');
    return { ours, theirs, message: oneLine(`chore: merge ${name ?? 'the commits made during the build'}`, 72) };
  });
  // The component has just passed its checks and the gates on this very tree.
  if (await run.repo.contains(sides.theirs, sides.ours)) return accept(stage, name, sides.theirs);
  if (name) reportComponent(stage, name, 'running', 'merging');
  const workspace = await mergedWorkspace(stage);
  if (!('key' in workspace)) return { kind: 'refused', why: 'ending' in workspace ? workspace.ending.reason : '' };
  const merged = await stage.once('merged', () => combine(stage, workspace, sides));
  if ('refusal' in merged) return { kind: 'refused', why: merged.refusal };

  const own = name ? checksOf(componentOf(run, name)) : [];
  const { gates } = commandsOf(run.definition);
  if (merged.conflicts.length > 0) {
    return repair(stage, workspace, name, conflictTask(run, merged.conflicts, name), [...own, ...mergedChecks(run)]);
  }
  const setup = run.options.setup && merged.dependenciesChanged ? [run.options.setup] : [];
  for (const command of distinct([...setup, ...own, ...gates])) {
    const result = await runCheck(stage, `merge-${name ?? INTEGRATION}`, command, {
      within: workspace,
      mayBeEmpty: !own.includes(command),
    });
    if (result.interrupted) return { kind: 'interrupted' };
    if (result.green) continue;
    await resetTo(workspace, merged.commit);
    return repair(stage, workspace, name, redTask(result, name), [...own, ...mergedChecks(run)]);
  }
  return accept(stage, name, merged.commit);
}

type Combined = { commit: string; conflicts: string[]; dependenciesChanged: boolean } | { refusal: string };

async function combine(stage: Stage, workspace: RunDefinition, { ours, theirs, message }: Sides): Promise<Combined> {
  const repo = new Repo(workspace.repo);
  const prepare = async (): Promise<boolean> => {
    await resetTo(workspace, ours);
    return true;
  };
  const before = await stage.once('reset', async () => {
    const { sha } = await repo.head();
    await prepare();
    return sha;
  });
  const argv = [
    'git',
    '-c',
    'gc.auto=0',
    '-c',
    'maintenance.auto=false',
    '-c',
    'rerere.enabled=false',
    'merge',
    '--no-ff',
    '--commit',
    '--no-edit',
    '--no-stat',
    '-m',
    message,
    theirs,
  ];
  const { finished, output } = await runCommand(
    stage,
    'git-merge',
    { argv, commits: true },
    { within: workspace, patienceMs: 5000, beforeRerun: prepare },
  );
  const conflicts =
    finished.exitCode === 0
      ? []
      : await stage.once('conflicts', async () =>
          splitZero(await repo.git(['diff', '-z', '--name-only', '--diff-filter=U'])),
        );
  if (finished.exitCode !== 0 && conflicts.length === 0) {
    await prepare();
    return { refusal: oneLine(output.slice(-600), 600) || 'git merge failed' };
  }
  if (conflicts.length > 0) {
    // A loop works from a commit, so the conflict is committed as it is. `concludeMerge` leaves that commit out of the history.
    await repo.git(['update-index', '--add', '--remove', '--', ...conflicts]);
    const commit = await repo.git([
      'commit-tree',
      '--no-gpg-sign',
      '-p',
      ours,
      '-p',
      theirs,
      '-m',
      `${message}, with conflicts`,
      await repo.git(['write-tree']),
    ]);
    await repo.git(['reset', '-q', '--hard', commit]);
  }
  const { sha } = await repo.head();
  const dependenciesChanged = (await repo.changes(before, sha)).some(
    ({ path }) => LOCKFILE.test(path) || /(^|\/)(package\.json|requirements[^/]*\.txt)$/.test(path),
  );
  return { commit: sha, conflicts, dependenciesChanged };
}

const mergeNote = (run: Run, name: string): string => join(run.directory, 'merges', `${name}.json`);

/** The checks of every component that has merged: the other side of this merge. */
function mergedChecks(run: Run): string[] {
  return buildOf(run)
    .components.filter(({ name }) => readStored(mergeNote(run, name)))
    .flatMap(checksOf);
}

function conflictTask(run: Run, conflicts: readonly string[], name: string | null): Task {
  const files = conflicts.map((path) => relative(run.definition.workdir, join(run.repo.info.root, path)));
  const pathspecs = conflicts.map((path) => `:(top,literal)${path}`);
  return newTask({
    id: 'MERGE-1',
    title: oneLine(`Resolve the conflicts of merging ${name ?? 'new commits'} in ${listSome(files, 4)}`),
    description: `Two sides changed ${listSome(files, 50)}. Where both changed the same lines, the files hold conflict markers. Keep what each side meant: the result must pass the checks of both.`,
    validation: `! git grep -nE '^(<{7}|>{7}) ' -- ${quote(pathspecs)}`,
    files,
  });
}

function redTask(result: CheckResult, name: string | null): Task {
  return newTask({
    id: 'MERGE-1',
    origin: 'repair',
    title: `Make the merged tree pass again after merging ${name ?? 'new commits'}`,
    description: `Each side was green by itself. Keep what both meant.\n\n${explainRed(result)}`,
    validation: result.command,
  });
}

function repair(
  stage: Stage,
  workspace: RunDefinition,
  name: string | null,
  task: Task,
  checks: string[],
): MergeResult {
  const component = name ?? INTEGRATION;
  stage.logDecision('repair', `${component}: ${task.title}`);
  const job = {
    tasks: [task],
    checks: distinct(checks),
    context: name
      ? componentOf(stage.run, name)
          .tasks.map(({ title }) => `The task of "${name}" was: ${title}`)
          .join('\n')
      : '',
  };
  return {
    kind: 'repair',
    run: writeLoop(stage.run, workspace, {
      id: `${component}+merge${stage.step.serial}`,
      component,
      judges: false,
      plan: null,
      job,
    }),
  };
}

/** After a repair, one merge commit holds the repaired tree, so no commit with conflict markers or red checks lands. */
export async function concludeMerge(stage: Stage, name: string | null): Promise<void> {
  const workspace = (await mergedWorkspace(stage)) as RunDefinition;
  const repo = new Repo(workspace.repo);
  const { ours, theirs, message } = (readStored(stage.path('sides.json')) as { value: Sides }).value;
  const commit = await stage.once('concluded', async () => {
    const signs = (await orNull(repo.git(['config', '--bool', 'commit.gpgSign']))) === 'true';
    return repo.git(['commit-tree', ...(signs ? ['-S'] : []), '-p', ours, '-p', theirs, '-m', message, 'HEAD^{tree}']);
  });
  await resetTo(workspace, commit);
  await accept(stage, name, commit);
}

async function accept(stage: Stage, name: string | null, commit: string): Promise<MergeResult> {
  await stage.run.repo.git(['update-ref', mergedRef(stage.run), commit]);
  if (name) {
    writeStored(mergeNote(stage.run, name), { commit });
    reportComponent(stage, name, 'done', 'merged');
  }
  return { kind: 'merged' };
}
