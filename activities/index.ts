import { join } from 'node:path';
import { Context } from '@temporalio/activity';
import type { BuildState } from '../core/build.ts';
import type { RunEventBody } from '../core/events.ts';
import type { OpenedRun, RemoteInput } from '../core/input.ts';
import type { StepRef } from '../core/outcomes.ts';
import type { LoopState } from '../core/state.ts';
import type { RunStatus } from '../core/status.ts';
import { readDefinition } from '../store/definition.ts';
import { runDirectory } from '../store/home.ts';
import { Journal } from '../store/journal.ts';
import { writeAtomically } from '../system/disk/write.ts';
import { land, prepareIntegration } from './build/land.ts';
import { openBuild, prepareComponent } from './build/loops.ts';
import { concludeMerge, merge } from './build/merge.ts';
import { activityKey, durability } from './durable.ts';
import type { WorkerHost } from './host.ts';
import { pick, summarize, wonder } from './phases/advice.ts';
import { analyze } from './phases/analyze.ts';
import { baseline } from './phases/baseline.ts';
import { block } from './phases/block.ts';
import { checkpoint } from './phases/checkpoint.ts';
import { finish } from './phases/finish.ts';
import { judge, score } from './phases/holdout.ts';
import { implement } from './phases/implement.ts';
import { open } from './phases/open.ts';
import { adoptPlan, plan } from './phases/planning.ts';
import { record } from './phases/record.ts';
import { review } from './phases/review.ts';
import { validate } from './phases/validate.ts';
import { prepare, requireServed } from './remote.ts';
import { Run } from './step/run.ts';
import { interruptFile, Stage, stepDirectory } from './step/step.ts';

export type Activities = ReturnType<typeof createActivities>;

export function createActivities(host: WorkerHost) {
  const durable = durability();
  const runs = new Map<string, Run>();

  function runOf(key: string): Run {
    const known = runs.get(key);
    if (known) return known;
    const found = readDefinition(host.home, key);
    requireServed(host, found.origin);
    const journal = found.child
      ? runOf(found.child.build).journal
      : new Journal(runDirectory(host.home, key), found.files.logs);
    const run = new Run(host.home, found, journal);
    runs.set(key, run);
    return run;
  }

  function stageOf(step: StepRef): Stage {
    const run = runOf(step.run);
    return new Stage(run, step, run.loadFacts(), host.slots);
  }

  /** An activity that leaves the run's facts alone, so that several can run at once. */
  const plain = <A extends unknown[], R>(work: (stage: Stage, ...args: A) => R | Promise<R>) =>
    durable((step: StepRef, ...args: A) => work(stageOf(step), ...args));

  /** An activity whose changes to the facts are stored together with its result, or not at all. */
  const atomic = <A extends unknown[], R>(work: (stage: Stage, ...args: A) => R | Promise<R>) =>
    plain(async (stage: Stage, ...args: A): Promise<R> => {
      // Within a step, calls of one activity differ by the number of their agent call, or by a number or flag.
      const marks = args.map((one) =>
        typeof one === 'object' ? (one as { number?: number } | null)?.number : typeof one === 'string' ? '' : one,
      );
      const key = `${stage.step.serial}/${Context.current().info.activityType}/${marks.join()}`;
      if (key in stage.facts.results) return stage.facts.results[key] as R;
      const result = await work(stage, ...args);
      stage.facts.results[key] = result;
      stage.run.storeFacts(stage.facts);
      return result;
    });

  return {
    analyze: atomic(analyze),
    implement: atomic(implement),
    validate: atomic(validate),
    review: atomic(review),
    record: atomic(record),

    baseline: atomic(baseline),
    checkpoint: atomic(checkpoint),
    block: atomic(block),
    wonder: atomic(wonder),
    summarize: atomic(summarize),
    pick: atomic(pick),
    judge: atomic(judge),
    score: atomic(score),
    plan: atomic(plan),
    adoptPlan: atomic(adoptPlan),

    openBuild: plain(openBuild),
    prepareComponent: plain(prepareComponent),
    merge: plain(merge),
    concludeMerge: plain(concludeMerge),
    prepareIntegration: plain(prepareIntegration),
    land: plain(land),

    claim: durable((workdir: string): string => requireServed(host, workdir) && host.queue),
    prepare: durable((input: RemoteInput): Promise<string> => {
      const { workflowExecution, workflowType } = Context.current().info;
      const { workflowId = '', runId = '' } = workflowExecution ?? {};
      return prepare(host, input, { workflowId, runId, isBuild: workflowType === 'composedBuild' });
    }),
    open: durable(
      async (run: string, shape: string, occasion: 'started' | 'continued', caps: object): Promise<OpenedRun> => {
        const opened = open(stageOf({ run, shape, serial: 0, iteration: 0 }), occasion, caps, activityKey());
        return { ...opened, searchAttributes: await host.searchAttributes() };
      },
    ),
    announce: plain((stage: Stage, event: RunEventBody): void => stage.emit(activityKey(), event)),
    /** Leaves word for whichever activity is watching the step's processes, on this worker or the next. */
    interrupt: durable((step: StepRef, call: number | null): void => {
      writeAtomically(join(stepDirectory(runOf(step.run).directory, step.serial), interruptFile(call)), '');
    }),
    finish: plain(async (stage: Stage, status: Omit<RunStatus, 'tasks'>, state: LoopState | BuildState) => {
      const finished = await finish(stage, status, state, activityKey());
      runs.delete(stage.step.run);
      return finished;
    }),
  };
}
