import * as z from 'zod';
import { INTEGRATION, type LandingResult, type PreparedLoop } from '../../core/build.ts';
import { distinct } from '../../core/lists.ts';
import { rootOf } from '../../core/task.ts';
import { oneLine } from '../../core/text.ts';
import { PlanFile, withStatus } from '../../plan/index.ts';
import { skippedOf } from '../../store/decisions.ts';
import { branchOf, type Component, findDefinition } from '../../store/definition.ts';
import { viewOf } from '../../store/view.ts';
import { WITH_HOOKS } from '../../system/git/git.ts';
import { Repo } from '../../system/git/repo.ts';
import { wasLaunched } from '../../system/process/durable.ts';
import { runCommand } from '../checks/command.ts';
import { setUpWorktree } from '../checks/setup.ts';
import { placeForHooks, STOP_PATIENCE_MS } from '../records/commit.ts';
import { waitForIndex } from '../step/obstacles.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';
import { buildOf, mergedRef, reportComponent } from './build.ts';
import { writeLoop } from './loops.ts';
import { checksOf } from './merge.ts';
import { mergedCheckout, resetTo, workspaceOf } from './worktrees.ts';

// The end of a build: the integration pass, and moving the user's branch.

/** Sets up the integration pass: a loop with no tasks, in which each red final check becomes a repair task. */
export async function prepareIntegration(step: Step): Promise<PreparedLoop> {
  const { run } = step;
  const checkout = await mergedCheckout(step);
  if ('ending' in checkout) return checkout;
  reportComponent(step, INTEGRATION, 'running', 'started');
  const key = `${run.definition.key}/${INTEGRATION}`;
  const stale = await step.once(
    'stale',
    z.boolean(),
    async () => !(await new Repo(checkout.repo).contains('HEAD', mergedRef(run))),
  );
  if (stale || !findDefinition(run.home, key)) await resetTo(run, checkout, mergedRef(run));
  if (stale) await setUpWorktree(step, workspaceOf(run, checkout), 'integration-setup');
  if (findDefinition(run.home, key)?.repo.gitDir === checkout.repo.gitDir) return { run: key };
  const build = buildOf(run);
  const components = mergedComponents(run);
  const finished =
    run.plan?.read().tasks.map(({ status, validation }) => (status === 'done' ? validation : null)) ?? [];
  const context = `Every component is merged: ${components
    .map(({ name }) => name)
    .slice(0, 100)
    .join(', ')}. Make them work together.`;
  const job = { checks: distinct([build.validation, ...components.flatMap(checksOf), ...finished]), context };
  return { run: writeLoop(run, checkout, { id: INTEGRATION, component: INTEGRATION, judges: true, plan: null, job }) };
}

/** Fast-forwards the user's branch to the integrated commit. */
export async function land(step: Step): Promise<LandingResult> {
  const { run } = step;
  const { definition } = run;
  const { repo } = run.workspace;
  const branch = branchOf(definition, INTEGRATION);
  const green = (await repo.resolve(`refs/heads/${branch}`)) ?? '';
  await repo.git(['update-ref', mergedRef(run), green]);
  const head = await repo.head();
  const refused = (why: string): LandingResult => ({
    kind: 'refused',
    why: `the build is green on the branch ${branch}, but ${why}`,
  });
  if (head.ref !== definition.start.ref)
    return refused(
      `you have left ${definition.start.ref?.replace('refs/heads/', '') ?? 'the commit that it began on'}. Switch back, then resume`,
    );
  // After a plain rebase each commit has an equivalent, so merging the build's base again brings nothing back.
  if (/^\+/m.test(await repo.git(['cherry', head.sha, definition.start.sha])))
    return refused(
      'it rests on commits that you have since changed or dropped. Merge it yourself and resume, or cherry-pick from it and stop the run',
    );
  // A repeated activity finds that it has landed, even if a person has committed on top since.
  const hasLanded = wasLaunched(step.path('land.1')) && (await repo.contains(head.sha, green));
  if (!hasLanded && !(await repo.contains(green, head.sha))) return { kind: 'moved' };
  await waitForIndex(step, repo);
  const argv = ['git', ...WITH_HOOKS, 'merge', '--ff-only', '--no-autostash', '--no-overwrite-ignore', '-q', green];
  const place = { ...placeForHooks(run.workspace), workdir: repo.info.root };
  const { output } = await runCommand(step, place, 'land', { argv, commits: true }, { patienceMs: STOP_PATIENCE_MS });
  if (!(await repo.contains(definition.start.ref ?? 'HEAD', green))) {
    if ((await repo.head()).sha !== head.sha) return { kind: 'moved' };
    return refused(`your branch cannot move to it (${oneLine(output, 600)}). Clear the way, then resume`);
  }
  const components = mergedComponents(run);
  // An id by position may belong to another task by now.
  const built = new Set(components.map(({ taskKey }) => taskKey));
  run.plan?.edit((plan) =>
    withStatus(
      plan,
      plan.tasks.filter((task) => built.has(rootOf(task, plan.tasks).key)).map(({ key }) => key),
      true,
    ),
  );
  for (const { plan: path, name } of components) {
    const own = path && findDefinition(run.home, `${definition.key}/${name}`)?.files.plan;
    if (!path || !own) continue;
    const done = new PlanFile(own)
      .read()
      .tasks.filter(({ status }) => status === 'done')
      .map(({ key }) => key);
    new PlanFile(path).setDone(done, true);
  }
  reportComponent(step, INTEGRATION, 'done', 'green');
  return { kind: 'landed' };
}

/** All but those that a person skipped in time. One whose branch is merged has been built, whatever was decided since. */
function mergedComponents(run: Run): Component[] {
  const skipped = skippedOf(run);
  const merged = new Set(
    viewOf(run.home, run.definition)
      .status.components.filter(({ state }) => state === 'done')
      .map(({ name }) => name),
  );
  return buildOf(run).components.filter(({ name }) => !skipped.has(name) || merged.has(name));
}
