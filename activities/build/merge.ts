import { join, relative } from 'node:path';
import { quote } from 'shell-quote';
import * as z from 'zod';
import { INTEGRATION, type MergeResult } from '../../core/build.ts';
import { distinct } from '../../core/lists.ts';
import { newTask, type Task } from '../../core/task.ts';
import { listSome, oneLine } from '../../core/text.ts';
import { PlanFile } from '../../plan/index.ts';
import { commandsOf } from '../../project/commands.ts';
import { setupOf } from '../../project/install.ts';
import type { CheckResult } from '../../store/attempt.ts';
import type { Checkout } from '../../store/checkout.ts';
import { branchOf, type Component } from '../../store/definition.ts';
import { isFile } from '../../system/disk/files.ts';
import { writeStored } from '../../system/disk/json.ts';
import { orNull, splitZero, WITH_HOOKS } from '../../system/git/git.ts';
import { Repo } from '../../system/git/repo.ts';
import { LOCKFILE } from '../../system/git/withheld.ts';
import { runCheck } from '../checks/check.ts';
import { runCommand } from '../checks/command.ts';
import { explainRed } from '../checks/explain.ts';
import { choreCommit, currentMessage } from '../records/message.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';
import { buildOf, componentOf, mergedRef, reportComponent } from './build.ts';
import { writeLoop } from './loops.ts';
import { mergedCheckout, personsCommits, resetTo, workspaceOf } from './worktrees.ts';

const sidesSchema = z.object({ ours: z.string(), theirs: z.string(), message: z.string() });
type Sides = z.infer<typeof sidesSchema>;

export function checksOf({ validation, plan }: Component): string[] {
  return distinct([validation, ...(plan ? new PlanFile(plan).read().tasks.map((task) => task.validation) : [])]);
}

/** Merges a component's branch, or with null the user's new commits, and checks the merged tree. */
export async function merge(step: Step, name: string | null): Promise<MergeResult> {
  const { run } = step;
  const sides = await step.once('sides', sidesSchema, async (): Promise<Sides> => {
    const [ours = '', theirs = ''] = (
      await run.workspace.repo.git([
        'rev-parse',
        mergedRef(run),
        name ? `refs/heads/${branchOf(run.definition, name)}` : 'HEAD',
      ])
    ).split('\n');
    return {
      ours,
      theirs,
      message: currentMessage(run, choreCommit('merge', `merge ${name ?? 'the commits made during the build'}`)),
    };
  });
  // The component has just passed its checks and the gates on this very tree.
  if (await run.workspace.repo.contains(sides.theirs, sides.ours)) return accept(step, name, sides.theirs);
  if (name) reportComponent(step, name, 'running', 'merging');
  const checkout = await mergedCheckout(step);
  if ('ending' in checkout) return { kind: 'refused', why: checkout.ending.reason };
  const merged = await step.once('merged', combinedSchema, () => combine(step, checkout, sides));
  if ('refusal' in merged) return { kind: 'refused', why: merged.refusal };

  const own = name ? checksOf(componentOf(run, name)) : [];
  const { gates } = commandsOf(run.definition);
  if (merged.conflicts.length > 0 && !name) {
    await resetTo(run, checkout, sides.ours);
    const why = `your new commits and the build both change ${listSome(merged.conflicts)}. Merge the build yourself with \`git merge ${branchOf(run.definition, INTEGRATION)}\`, then resume`;
    return { kind: 'refused', why };
  }
  if (merged.conflicts.length > 0) {
    return repair(step, checkout, name, conflictTask(run, merged.conflicts, name), [...own, ...mergedChecks(run)]);
  }
  const install = merged.dependenciesChanged ? setupOf(run.definition) : null;
  const setup = install?.isRequired ? [install.command] : [];
  for (const command of distinct([...setup, ...own, ...gates])) {
    const result = await runCheck(step, workspaceOf(run, checkout), `merge-${name ?? INTEGRATION}`, command, {
      mayBeEmpty: !own.includes(command),
      isSetup: setup.includes(command),
    });
    if (result.interrupted) return { kind: 'interrupted' };
    if (result.green) continue;
    await resetTo(step.run, checkout, merged.commit);
    return repair(step, checkout, name, redTask(result, name), [...own, ...mergedChecks(run)]);
  }
  return accept(step, name, merged.commit);
}

const combinedSchema = z.union([
  z.object({ commit: z.string(), conflicts: z.array(z.string()), dependenciesChanged: z.boolean() }),
  z.object({ refusal: z.string() }),
]);
type Combined = z.infer<typeof combinedSchema>;

async function combine(step: Step, checkout: Checkout, { ours, theirs, message }: Sides): Promise<Combined> {
  const repo = new Repo(checkout.repo);
  const prepare = async (): Promise<boolean> => {
    await resetTo(step.run, checkout, ours);
    return true;
  };
  const before = await step.once('reset', z.string(), async () => {
    const { sha } = await repo.head();
    await prepare();
    return sha;
  });
  const argv = [
    'git',
    ...WITH_HOOKS,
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
    step,
    workspaceOf(step.run, checkout),
    'git-merge',
    { argv, commits: true },
    { patienceMs: 5000, beforeRerun: prepare },
  );
  const conflicts =
    finished.exitCode === 0
      ? []
      : await step.once('conflicts', z.array(z.string()), async () =>
          splitZero(await repo.git(['diff', '-z', '--name-only', '--diff-filter=U'])),
        );
  if (finished.exitCode !== 0 && conflicts.length === 0) {
    await prepare();
    return { refusal: oneLine(output.slice(-600), 600) || 'git merge failed' };
  }
  if (conflicts.length > 0) {
    // A loop works from a commit, so the conflict is committed as it is. `concludeMerge` leaves that commit out of the
    // history.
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
    // The commit holds the tree as it is, so this changes no file, and only ends the merge.
    await repo.git(['reset', '-q', '--mixed', commit]);
  }
  const { sha } = await repo.head();
  const dependenciesChanged = (await repo.changes(before, sha)).some(
    ({ path }) => LOCKFILE.test(path) || /(^|\/)(package\.json|requirements[^/]*\.txt)$/.test(path),
  );
  return { commit: sha, conflicts, dependenciesChanged };
}

const mergedMarker = (run: Run, name: string): string => join(run.directory, 'merges', `${name}.json`);

/** The checks of every component that has merged already, which a repair must keep green. */
function mergedChecks(run: Run): string[] {
  return buildOf(run)
    .components.filter(({ name }) => isFile(mergedMarker(run, name)))
    .flatMap(checksOf);
}

function conflictTask(run: Run, conflicts: readonly string[], name: string | null): Task {
  const files = conflicts.map((path) => relative(run.definition.workdir, join(run.workspace.repo.info.root, path)));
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

function repair(step: Step, checkout: Checkout, name: string | null, task: Task, checks: string[]): MergeResult {
  const component = name ?? INTEGRATION;
  step.logDecision('repair', `${component}: ${task.title}`);
  const job = {
    tasks: [task],
    checks: distinct(checks),
    context: name
      ? componentOf(step.run, name)
          .tasks.map(({ title }) => `The task of "${name}" was: ${title}`)
          .join('\n')
      : '',
  };
  return {
    kind: 'repair',
    run: writeLoop(step.run, checkout, {
      id: `${component}+merge${step.serial}`,
      component,
      judges: false,
      plan: null,
      job,
    }),
  };
}

/** After a repair, one merge commit holds the repaired tree, so no commit with conflict markers or red checks lands. */
export async function concludeMerge(step: Step, name: string | null): Promise<void> {
  const checkout = await mergedCheckout(step);
  const sides = step.cached('sides', sidesSchema);
  if (!sides || 'ending' in checkout)
    throw new Error('The merge that was repaired is gone. Resume, and it is made again.');
  const repo = new Repo(checkout.repo);
  const { ours, theirs, message } = sides.value;
  const commit = await step.once('concluded', z.string(), async () => {
    // Folding the repair into one merge commit would squash what a person has committed during it.
    if ((await personsCommits(repo, ['HEAD', '--not', ours, theirs])).length > 0) return (await repo.head()).sha;
    const signs = (await orNull(repo.git(['config', '--bool', 'commit.gpgSign']))) === 'true';
    return repo.git(['commit-tree', ...(signs ? ['-S'] : []), '-p', ours, '-p', theirs, '-m', message, 'HEAD^{tree}']);
  });
  await resetTo(step.run, checkout, commit);
  await accept(step, name, commit);
}

async function accept(step: Step, name: string | null, commit: string): Promise<MergeResult> {
  await step.run.workspace.repo.git(['update-ref', mergedRef(step.run), commit]);
  if (name) {
    writeStored(mergedMarker(step.run, name), { commit });
    reportComponent(step, name, 'done', 'merged');
  }
  return { kind: 'merged' };
}
