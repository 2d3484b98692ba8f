import { basename, join } from 'node:path';
import { INTEGRATION } from '../../core/build.ts';
import { STOPPED } from '../../core/policy.ts';
import type { Ending } from '../../core/status.ts';
import { checkConfinement } from '../../project/preflight.ts';
import { makeWorktree } from '../../project/worktrees.ts';
import { type Checkout, checkoutSchema, workspaceExists } from '../../store/checkout.ts';
import { branchOf } from '../../store/definition.ts';
import { recordFiles } from '../../store/files.ts';
import { readRebuildable, writeStored } from '../../system/disk/json.ts';
import { isInside } from '../../system/disk/paths.ts';
import type { Repo } from '../../system/git/repo.ts';
import type { Workspace } from '../../system/workspace.ts';
import { describeFailedSetup, setUpWorktree } from '../checks/setup.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';
import { mergedRef } from './build.ts';

/** A worktree of the build, ready to use: with its ignored files, and after the `setup` command. */
export async function makeCheckout(
  step: Step,
  name: string,
  extra: readonly string[],
): Promise<Checkout | { ending: Ending }> {
  const { run } = step;
  const { definition, options } = run;
  const branch = branchOf(definition, name);
  const checkout = await step.once(`${name}.worktree`, checkoutSchema, async () =>
    makeWorktree(
      run.home,
      definition,
      {
        directory: join(run.directory, 'worktrees', name),
        branch,
        // A worktree that a person has removed is made again from its branch.
        start: (await run.workspace.repo.resolve(`refs/heads/${branch}`)) ?? mergedRef(run),
        copy: [...(options.copy ?? []), ...extra],
      },
      (text) => run.warn(text),
    ),
  );
  if (options.devcontainer) await checkConfinement(run.home, checkout, options);
  const setup = await setUpWorktree(step, workspaceOf(run, checkout), `${name}-setup`);
  if (!setup) return checkout;
  const reason = `its ${describeFailedSetup(setup)}`;
  return { ending: setup.interrupted ? STOPPED : { state: 'escalated', reason } };
}

/** One of the build's worktrees, for the build's own merges and checks. */
export function workspaceOf(run: Run, checkout: Checkout): Workspace {
  return run.open(checkout, join(run.directory, 'indexes', basename(checkout.repo.root)));
}

/** The worktree in which merges are made and the integration pass runs. It is made when first needed. */
export async function mergedCheckout(step: Step): Promise<Checkout | { ending: Ending }> {
  const file = join(step.run.directory, 'merged.json');
  const earlier = readRebuildable(file, checkoutSchema);
  const checkout = earlier && workspaceExists(earlier) ? earlier : await makeCheckout(step, INTEGRATION, []);
  if ('repo' in checkout) writeStored(file, checkout);
  return checkout;
}

/** Sets a worktree of the build to a commit. Uncommitted files are saved, and a person's commits get a branch. */
export async function resetTo(run: Run, checkout: Checkout, commit: string): Promise<void> {
  const { repo, overwriter } = workspaceOf(run, checkout);
  const [persons] = await personsCommits(repo, [
    'HEAD',
    '--not',
    commit,
    '--exclude',
    branchOf(run.definition, INTEGRATION),
    '--branches',
  ]);
  if (persons) {
    const branch = `ralph/${run.definition.key}-kept-${persons.slice(0, 7)}`;
    await repo.git(['update-ref', `refs/heads/${branch}`, 'HEAD']);
    run.warn(`a merge is made again, and your commits in its worktree are kept on the branch ${branch}`);
  }
  const kept = [...checkout.foreign, ...recordFiles(checkout.files)].filter((path) => isInside(repo.info.root, path));
  await overwriter.reset(
    repo,
    commit,
    kept.map((path) => repo.path(path)),
    { why: 'it was uncommitted in the worktree of a merge, which was reset' },
  );
}

/** Those of some commits that the engine did not make. Its own have a trailer, or are merges. */
export async function personsCommits(repo: Repo, range: readonly string[]): Promise<string[]> {
  const listed = await repo.git(['rev-list', '--no-merges', '--invert-grep', '--grep=^Ralph-Run: ', ...range, '--']);
  return listed.split('\n').filter(Boolean);
}
