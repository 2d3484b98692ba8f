import * as z from 'zod';
import { INTEGRATION, type LandingResult, type PreparedLoop } from '../../core/build.ts';
import { messageOf } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import { PlanFile, withStatus } from '../../plan/index.ts';
import { branchOf, findDefinition } from '../../store/definition.ts';
import { GitError } from '../../system/git/git.ts';
import { Repo } from '../../system/git/repo.ts';
import { runCheck } from '../checks/check.ts';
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
  if (stale || !findDefinition(run.home, key)) await resetTo(checkout, mergedRef(run));
  if (stale && run.options.setup)
    await runCheck(step, workspaceOf(run, checkout), 'integration-setup', run.options.setup, { mayBeEmpty: true });
  if (findDefinition(run.home, key)?.repo.gitDir === checkout.repo.gitDir) return { run: key };
  const build = buildOf(run);
  const finished = run.plan?.read().tasks.map(({ validation }) => validation) ?? [];
  const context = `Every component is merged: ${build.components
    .map(({ name }) => name)
    .slice(0, 100)
    .join(', ')}. Make them work together.`;
  const job = { checks: distinct([build.validation, ...build.components.flatMap(checksOf), ...finished]), context };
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
  if (!(await repo.contains(green, head.sha))) return { kind: 'moved' };
  try {
    await repo.git(['merge', '--ff-only', '--no-autostash', '--no-overwrite-ignore', '-q', green]);
  } catch (error) {
    if (error instanceof GitError)
      return refused(`your branch cannot move to it (${messageOf(error)}). Clear the way, then resume`);
    throw error;
  }
  const { components } = buildOf(run);
  const built = new Set(components.map(({ name }) => name));
  run.plan?.edit((plan) =>
    withStatus(
      plan,
      plan.tasks.filter(({ id, followUpOf }) => built.has(followUpOf ?? id)).map(({ key }) => key),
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
