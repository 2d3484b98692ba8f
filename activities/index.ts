import { Context } from '@temporalio/activity';
import { UsageError } from '../core/errors.ts';
import type { BuildState } from '../core/policy/build.ts';
import type { Message, SignalName } from '../core/policy/inbox.ts';
import type { LoopState } from '../core/policy/state.ts';
import type { RunEventBody } from '../core/status/events.ts';
import type { CallOptions, StepRef } from '../core/status/outcomes.ts';
import type { RunStatus } from '../core/status/status.ts';
import type { Occasion, OpenedRun, RemoteInput } from '../core/temporal/input.ts';
import { type Letter, NOT_FROM_OWNER } from '../core/temporal/letters.ts';
import type { RunDefinition } from '../store/definition.ts';
import { keepReserve, requireRoom } from '../store/reserve.ts';
import { loadSnapshot, writeSnapshot } from '../store/snapshot.ts';
import { admit } from './admit.ts';
import { finishAmendment, landAmendment } from './amend/land.ts';
import { prepareAmendment } from './amend/prepare.ts';
import { awaitLoop } from './build/await-loop.ts';
import { landBuild, prepareIntegration } from './build/land.ts';
import { prepareComponent } from './build/loops.ts';
import { concludeMerge, merge } from './build/merge.ts';
import { openBuild } from './build/open.ts';
import { compareCandidates, takeNextCandidate } from './contest/contest.ts';
import { loadOwnSnapshot, writeOwnSnapshot } from './contest/entries.ts';
import { activityKey, durability } from './durable.ts';
import { finish } from './ending/finish.ts';
import { alert } from './ending/notify.ts';
import type { WorkerHost } from './host.ts';
import { isAllowedMessage, isPrivateActivity } from './letters.ts';
import type { OpenRuns } from './open-runs.ts';
import { baseline } from './opening/baseline.ts';
import { open } from './opening/open.ts';
import { awaitTurn } from './opening/turn.ts';
import { pick, summarize, wonder } from './phases/advice.ts';
import { analyze } from './phases/analyze.ts';
import { block } from './phases/block.ts';
import { adoptFindings, reviewBranch, writeFindings } from './phases/branch-review.ts';
import { checkpoint } from './phases/checkpoint.ts';
import { judge, score } from './phases/holdout.ts';
import { implement } from './phases/implement.ts';
import { adoptPlan, plan } from './phases/planning.ts';
import { record } from './phases/record.ts';
import { review } from './phases/review.ts';
import { validate } from './phases/validate.ts';
import { followPullRequest } from './pull-request/follow.ts';
import { becomeLoop } from './pull-request/start.ts';
import { prepare, requireServed } from './remote.ts';
import type { PhaseContext } from './step/context.ts';
import type { Run } from './step/run.ts';
import { Step } from './step/step.ts';

export type Activities = ReturnType<typeof createActivities>;

const callNumber = (call: CallOptions | null, ..._rest: unknown[]): number => call?.number ?? 0;

export function createActivities(host: WorkerHost, runs: OpenRuns) {
  const durable = durability(host);

  /** The definition of a run, or of the build that a loop is part of, which decides who may work on it. */
  function topOf(key: string): RunDefinition {
    const { definition } = runs.get(key);
    return definition.child ? topOf(definition.child.build) : definition;
  }

  /** A private run is worked on only by a private workflow, so no other workflow on this worker can name it. */
  function runOf(key: string): Run {
    if (topOf(key).isPrivate && !isPrivateActivity(host))
      throw new UsageError(`An activity was refused: ${NOT_FROM_OWNER}.`);
    return runs.get(key);
  }

  function stepOf(ref: StepRef): Step {
    return new Step(runOf(ref.run), ref, host.slots);
  }

  function contextOf(step: Step): PhaseContext {
    const { run } = step;
    return { run, step, snapshot: run.candidate ? loadOwnSnapshot(step) : loadSnapshot(run.home, run.definition) };
  }

  /** An activity without the run's snapshot, so that several can run at once. */
  const inStep = <A extends unknown[], R>(work: (step: Step, ...args: A) => R | Promise<R>) =>
    durable((ref: StepRef, ...args: A) => {
      const step = stepOf(ref);
      return runs.track(
        step.run,
        step.run.withSecrets(() => work(step, ...args)),
      );
    });

  /**
   * An activity whose changes to the snapshot are stored together with its result, or not at all. When it is repeated,
   * it gives the stored result. `instance` tells apart the calls of one phase in a step.
   */
  const phase = <A extends unknown[], R>(
    work: (context: PhaseContext, ...args: A) => R | Promise<R>,
    instance: (...args: NoInfer<A>) => number | boolean = () => 0,
  ) =>
    inStep(async (step: Step, ...args: A): Promise<R> => {
      const context = contextOf(step);
      const { run, snapshot } = context;
      const key = `${step.serial}/${step.named(Context.current().info.activityType)}/${instance(...args)}`;
      if (key in snapshot.results) return snapshot.results[key] as R;
      requireRoom(run.home);
      const result = await work(context, ...args);
      snapshot.results[key] = result;
      if (run.candidate) writeOwnSnapshot(context);
      else writeSnapshot(run.home, run.definition, snapshot);
      return result;
    });

  /** For an activity after which the run has other files, or rests. It is opened anew when it is next needed. */
  const thenForget =
    <First extends Step | PhaseContext, A extends unknown[], R>(work: (first: First, ...args: A) => Promise<R>) =>
    async (first: First, ...args: A): Promise<R> => {
      const result = await work(first, ...args);
      runs.forget(first.run.definition.key);
      return result;
    };

  return {
    analyze: phase(analyze, (_state, chosen) => chosen),
    implement: phase(implement, callNumber),
    validate: phase(validate),
    review: phase(review, callNumber),
    record: phase(record),

    compareCandidates: phase(compareCandidates),
    takeNextCandidate: phase(takeNextCandidate),
    baseline: phase(baseline),
    checkpoint: phase(checkpoint),
    block: phase(block),
    wonder: phase(wonder, callNumber),
    summarize: phase(summarize, callNumber),
    pick: phase(pick, callNumber),
    judge: phase(judge, callNumber),
    score: phase(score, (tier) => tier),
    reviewBranch: phase(reviewBranch, callNumber),
    adoptFindings: phase(adoptFindings),
    writeFindings: phase(writeFindings),
    plan: phase(plan, callNumber),
    adoptPlan: phase(adoptPlan, (attempt, _regenerated) => attempt),

    prepareAmendment: phase(prepareAmendment),
    landAmendment: phase(thenForget(landAmendment)),
    finishAmendment: inStep(
      thenForget((step: Step, state: LoopState) => finishAmendment(contextOf(step), state, activityKey())),
    ),
    followPullRequest: phase(thenForget(followPullRequest)),
    awaitTurn: inStep(thenForget(awaitTurn)),
    becomeLoop: inStep(
      thenForget((step: Step, status: Omit<RunStatus, 'tasks'>, state: BuildState) =>
        becomeLoop(contextOf(step), status, state),
      ),
    ),

    openBuild: inStep(openBuild),
    prepareComponent: inStep(prepareComponent),
    merge: inStep(merge),
    concludeMerge: inStep(concludeMerge),
    prepareIntegration: inStep(prepareIntegration),
    land: inStep(landBuild),
    awaitLoop: durable((workflowId: string) => awaitLoop(workflowId, isPrivateActivity(host))),

    claim: durable((workdir: string): string => requireServed(host, workdir) && host.queue),
    prepare: durable((input: RemoteInput): Promise<string> => {
      const { workflowExecution, workflowType } = Context.current().info;
      const { workflowId = '', runId = '' } = workflowExecution ?? {};
      return prepare(host, input, { workflowId, runId, isBuild: workflowType === 'composedBuild' });
    }),
    open: durable(async (run: string, shape: string, occasion: Occasion): Promise<OpenedRun> => {
      const isOwn = Context.current().info.workflowExecution?.workflowId === runOf(run).definition.workflowId;
      if (topOf(run).isPrivate && !isOwn)
        throw new UsageError('The run is private. Its owner can go on with it by `ralph resume`.');
      if (occasion !== 'continued') keepReserve(host.home);
      await host.beforeOpen(run);
      const opened = await open(contextOf(stepOf({ run, shape, serial: 0, iteration: 0 })), occasion, activityKey());
      return { ...opened, searchAttributes: await host.searchAttributes(), heartbeatMs: host.heartbeatMs };
    }),
    admit: durable((key: string, signal: SignalName, message: Message, letter: Letter | null) =>
      admit(runOf(key), signal, message, isAllowedMessage(host, letter, activityKey())),
    ),
    announce: inStep((step: Step, event: RunEventBody): void => step.emit(activityKey(), event)),
    alert: inStep((step: Step, status: Omit<RunStatus, 'tasks'>) => {
      step.run.warn(status.reason);
      return alert(contextOf(step), status, activityKey());
    }),
    /** Writes the halt or rotate file, which the running activity polls, on this worker or the next. */
    interrupt: durable((step: StepRef, call: number | null): void => stepOf(step).interrupt(call)),
    finish: inStep(
      thenForget((step: Step, status: Omit<RunStatus, 'tasks'>, state: LoopState | BuildState) =>
        finish(contextOf(step), status, state, activityKey()),
      ),
    ),
  };
}
