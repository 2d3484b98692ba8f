import { allHandlersFinished, condition, continueAsNew, makeContinueAsNewFunc } from '@temporalio/workflow';
import {
  type BuildState,
  INTEGRATION,
  reopenBuild,
  SKIPPED,
  startable,
  unfinishedEnding,
} from '../core/policy/build.ts';
import { STOPPED } from '../core/policy/policy.ts';
import type { Ending, RunStatus } from '../core/status/status.ts';
import type { RunInput } from '../core/temporal/input.ts';
import { BuildSession } from './build-session.ts';
import { end, openAndDrive } from './ending.ts';
import { throwIfBug } from './failures.ts';
import { historyIsLong, historyIsTooLong } from './history.ts';
import type { ralphLoop } from './loop.ts';
import { awaitInterruptibly, awaitUntilStopped } from './waiting.ts';

const MAX_LANDINGS = 5;

/** Builds components side by side in dependency order, merges each as it turns green, then integrates and lands. */
export async function composedBuild(input: RunInput<BuildState>): Promise<RunStatus> {
  const build = new BuildSession(input);
  const result = await openAndDrive(build, async () => {
    for (;;) {
      await buildComponents(build);
      if (historyIsLong()) return 'continue';
      const hasSkips = build.state.components.some(({ ending }) => ending?.reason === SKIPPED.reason);
      if (hasSkips) await build.reloadLimits('continued');
      const ending =
        build.reasonToStop ??
        build.obstacle ??
        unfinishedEnding(build.state.components, build.opened.skipped) ??
        (await integrate(build));
      if (ending.state === 'done' && build.limits.followsPullRequest) return goOnAsLoop(build);
      // What was said to the loops that have ended must not end the wait for a person.
      build.inbox = { ...build.inbox, escalation: null, resume: false };
      if (!(await end(build, ending))) return build.status;
      build.state = reopenBuild(build.state);
      if (build.obstacle) await build.rehearse();
    }
  });
  return result === 'continue' ? continueAsNew<typeof composedBuild>(build.nextInput()) : result;
}

/** What a pull request brings is one task after another, which is a loop's work. */
async function goOnAsLoop(build: BuildSession): Promise<never> {
  build.updateElapsed();
  const { tasks: _tasks, ...brief } = build.status;
  const state = await build.activities('Go on as a loop').becomeLoop(build.nextStep(), brief, build.state);
  await condition(() => build.mailbox.isEmpty && allHandlersFinished());
  const carried = { state, status: build.status, shape: '' };
  const { run, queue, inbox } = build;
  return makeContinueAsNewFunc<typeof ralphLoop>({ workflowType: 'ralphLoop' })({ run, queue, inbox, carried });
}

/** Returns when nothing runs and nothing more can start, or when the next execution can take over what runs. */
async function buildComponents(build: BuildSession): Promise<void> {
  let active = 0;
  const faults: unknown[] = [];
  const isFull = (): boolean => (build.isHandingOver ? historyIsTooLong() : historyIsLong());
  const next = (): string | undefined =>
    build.reasonToStop || isFull() || faults.length > 0
      ? undefined
      : startable(build.state.components, build.opened.parallel)[0]?.name;
  const handsOver = (): boolean => faults.length === 0 && build.canHandOver(active);
  const start = (name: string, inherited?: string): void => {
    active++;
    buildComponent(build, name, inherited)
      .catch((fault: unknown) => {
        throwIfBug(fault);
        faults.push(fault);
      })
      .finally(() => active--);
  };
  for (const [name, run] of build.takeInherited()) start(name, run);
  for (;;) {
    await condition(() => active === 0 || next() !== undefined || build.inbox.resume || handsOver());
    if (build.inbox.resume) await build.reloadLimits('continued');
    const name = next();
    if (name !== undefined) start(name);
    else if (active === 0 || handsOver()) break;
  }
  if (faults.length > 0) throw faults[0];
}

/** `inherited` is the run key of the component's loop, if the last execution has started it. */
async function buildComponent(build: BuildSession, name: string, inherited?: string): Promise<void> {
  build.update(name, { stage: 'running' });
  const step = build.nextStep();
  const prepared = inherited
    ? { run: inherited }
    : await awaitInterruptibly(
        build,
        step,
        build.activities(`Set up the loop of ${name}`).prepareComponent(step, name),
      );
  const built = 'run' in prepared ? await build.child(name, prepared.run, Boolean(inherited)) : prepared.ending;
  if (built.state === 'done') build.update(name, { stage: 'built' });
  const failure = built.state === 'done' ? await build.oneAtATime(() => merge(build, name)) : built;
  build.update(name, failure ? { stage: 'ended', ending: failure } : { stage: 'merged' });
  if (failure) await build.announce(name);
}

/** Merges a component, or with null the user's new commits. Gives null when the merged tree is green. */
async function merge(build: BuildSession, name: string | null): Promise<Ending | null> {
  const step = build.nextStep();
  const label = name ?? INTEGRATION;
  const merged = await awaitInterruptibly(
    build,
    step,
    build.activities(`Merge and check ${name ?? 'new commits'}`).merge(step, name),
  );
  if (merged.kind === 'merged') return null;
  if (merged.kind === 'refused') return { state: 'escalated', reason: `its merge was refused: ${merged.why}` };
  if (merged.kind === 'interrupted') return build.reasonToStop ?? STOPPED;
  const repaired = await build.child(label, merged.run);
  if (repaired.state !== 'done') return { ...repaired, reason: `its merge was not repaired: ${repaired.reason}` };
  await build.activities(`Conclude the merge of ${label}`).concludeMerge(step, name);
  return null;
}

async function integrate(build: BuildSession): Promise<Ending> {
  for (let landings = 0; landings < MAX_LANDINGS; landings++) {
    const step = build.nextStep();
    const prepared = await awaitInterruptibly(
      build,
      step,
      build.activities('Set up the integration pass').prepareIntegration(step),
    );
    const ending = 'run' in prepared ? await build.child(INTEGRATION, prepared.run) : prepared.ending;
    if (ending.state !== 'done') return build.reasonToStop ?? { ...ending, reason: `${INTEGRATION}: ${ending.reason}` };
    const landStep = build.nextStep();
    const landing = await awaitUntilStopped(build, landStep, build.activities('Move the branch').land(landStep));
    if (landing.kind === 'refused')
      return build.inbox.stop === 'now' ? STOPPED : { state: 'escalated', reason: landing.why };
    if (landing.kind === 'landed') {
      build.setStatus({
        verified: build.state.components.every(({ verified, stage }) => verified || stage !== 'merged'),
      });
      return { state: 'done', reason: 'every component is merged, and the integration pass is green' };
    }
    const failure = await merge(build, null);
    if (failure) return failure;
  }
  return { state: 'escalated', reason: 'the branch kept gaining commits during the integration pass' };
}
