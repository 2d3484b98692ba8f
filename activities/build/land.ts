import { z } from 'zod';
import { distinctDoubts } from '../../core/answers/doubts.ts';
import { distinct } from '../../core/lists.ts';
import type { LandingResult, PreparedLoop } from '../../core/policy/build.ts';
import { INTEGRATION } from '../../core/policy/build.ts';
import { weakest } from '../../core/tasks/evidence.ts';
import { rootOf } from '../../core/tasks/task.ts';
import { escapeRegExp } from '../../core/text.ts';
import { PlanFile } from '../../plan/index.ts';
import type { Component } from '../../store/definition.ts';
import { branchOf, findDefinition } from '../../store/definition.ts';
import { placeOf } from '../../store/paths.ts';
import { MOST_PROVING_TESTS } from '../../store/proof.ts';
import { loadSnapshot, writeSnapshot } from '../../store/snapshot.ts';
import { tasksWith } from '../../store/task-state.ts';
import { isCheckedOut } from '../../system/git/landing/refs.ts';
import { runHook } from '../checks/hooks.ts';
import { mergedTipOf } from '../ending/branches.ts';
import { branchTip, landCommit } from '../land/line.ts';
import { mayWrite } from '../step/folder.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';
import { baseRef, buildOf, heldUp, mergedRef, reportComponent } from './build.ts';
import { writeLoop } from './loops.ts';
import { checksOf } from './merge.ts';

// The end of a build: the integration pass, and landing.

/** Sets up the integration pass: a loop with no tasks, in which each red final check becomes a repair task. */
export async function prepareIntegration(step: Step): Promise<PreparedLoop> {
  const { run } = step;
  const { repo, definition } = run;
  reportComponent(step, INTEGRATION, 'running', 'started');
  const ref = `refs/heads/${branchOf(definition, INTEGRATION)}`;
  const sha = await repo.git(['rev-parse', mergedRef(run)]);
  const key = `${definition.key}/${INTEGRATION}`;
  if (!(await repo.contains(ref, sha))) await repo.git(['branch', '--force', branchOf(definition, INTEGRATION), sha]);
  if (findDefinition(run.home, key)) return { run: key };

  const components = mergedComponents(run);
  const finished =
    run.plan?.read().tasks.map(({ status, validation }) => (status === 'done' ? validation : null)) ?? [];
  const names = components.map(({ name }) => name).slice(0, 100);
  const job = {
    checks: distinct([buildOf(run).validation, ...components.flatMap(checksOf), ...finished]),
    context: `Every component is merged: ${names.join(', ')}. Make them work together.`,
  };
  return {
    run: await writeLoop(run, { ref, sha }, { id: INTEGRATION, component: INTEGRATION, judges: true, plan: null, job }),
  };
}

/** Lands the integrated commit on the run's branch. */
export async function landBuild(step: Step): Promise<LandingResult> {
  const { run } = step;
  const { repo, definition } = run;
  const branch = branchOf(definition, INTEGRATION);
  const [green = '', base = ''] = (await repo.git(['rev-parse', `refs/heads/${branch}`, baseRef(run)])).split('\n');
  await repo.git(['update-ref', mergedRef(run), green]);
  const now = await step.once('before', z.string().nullable(), () => branchTip(run));
  // What a person has merged by hand is checked as it is on their branch.
  if (now && now !== base && now !== green) return { kind: 'moved' };
  const landed = await landCommit(step, base, green, { waits: true });
  if (landed.kind === 'moved') return landed;
  if (landed.kind === 'blocked')
    return {
      kind: 'refused',
      why: heldUp(run, `the build is green on the branch ${branch}, but cannot land: ${landed.why}. Then resume`),
    };

  const snapshot = loadSnapshot(run.home, definition);
  Object.assign(snapshot.line, { tip: green, landed: green, obstacle: null });
  const components = mergedComponents(run);
  const inPlan = run.plan?.read().tasks ?? [];
  for (const { name, taskKey, plan } of components) {
    const loop = findDefinition(run.home, `${definition.key}/${name}`);
    const done = loop ? tasksWith(loadSnapshot(run.home, loop).tasks, 'done') : [];
    const evidence = weakest(done.flatMap(([, one]) => one.evidence ?? [])) ?? null;
    const proofs = done.flatMap(([, one]) => one.proof ?? []);
    const proof = proofs[0] && {
      how: proofs[0].how,
      tests: distinct(proofs.flatMap(({ tests }) => tests)).slice(0, MOST_PROVING_TESTS),
      untested: distinct(proofs.flatMap(({ untested }) => untested)),
    };
    const doubts = distinctDoubts(done.flatMap(([, one]) => one.doubts ?? []));
    const trailers = [`Ralph-Run: ${definition.key}/${name}`, `Ralph-Component: ${name}`].map(
      (one) => `--grep=^${escapeRegExp(one)}$`,
    );
    const commit = (await repo.git(['log', '-1', '-E', '--format=%H', ...trailers, green, `^${base}`])) || null;
    // An id by position may belong to another task by now.
    const keys = taskKey ? inPlan.filter((task) => rootOf(task, inPlan).key === taskKey).map(({ key }) => key) : [name];
    for (const key of keys) snapshot.tasks[key] = { done: { commit, evidence, proof, doubts, isTickDue: true } };
    if (plan && (await mayWrite(run, plan)))
      new PlanFile(plan).setDone(
        done.map(([key]) => key),
        true,
      );
  }
  writeSnapshot(run.home, definition, snapshot);
  if (await isCheckedOut(repo, definition.start.ref))
    await runHook(step, placeOf(run.home, definition), 'landed', ['post-merge', '0']);
  reportComponent(step, INTEGRATION, 'done', 'green');
  return { kind: 'landed' };
}

/** All but those that a person skipped in time. One that is merged has been built, whatever was decided since. */
function mergedComponents(run: Run): Component[] {
  return buildOf(run).components.filter(({ name }) => mergedTipOf(run, name));
}
