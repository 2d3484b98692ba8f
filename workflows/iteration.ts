import { type Approach, approachTo } from '../core/policy/ladder.ts';
import { afterIteration } from '../core/policy/policy.ts';
import type { Analysis, CallOptions, CallOutcome, Interruption, StepRef, TaskRef } from '../core/status/outcomes.ts';
import { attemptSideBySide } from './candidates.ts';
import { isPrivate } from './interceptors.ts';
import type { LoopSession } from './loop-session.ts';
import { awaitInterruptibly } from './waiting.ts';

type Picked = Analysis & { kind: 'task' };

/** One iteration: Analyze, Implement, Validate, Review, Record. */
export async function iterate(loop: LoopSession): Promise<void> {
  const picked = await analyze(loop);
  if (!picked) return;
  const { task } = picked;
  const usual = approachTo(task, loop.state, loop.limits);
  const approach: Approach = picked.isAccepted ? { ...usual, wonder: null, role: 'none' } : usual;
  let { step } = loop;
  let interruption = await implement(loop, picked, approach);
  for (let round = 1; !interruption; round++) {
    interruption = await validateAndReview(loop, step, task);
    const mayHaveMore = !interruption && loop.limits.candidates > 1;
    if (!mayHaveMore || !(await loop.activities('Take the next candidate, if this one fell').takeNextCandidate(step)))
      break;
    step = { ...step, round };
  }

  loop.setStatus({ phase: 'record' });
  const recorded = await awaitInterruptibly(
    loop,
    loop.step,
    loop.activities(`Record ${task.id}`).record(loop.step, interruption),
  );
  loop.setSpending(recorded);
  loop.setTasks(recorded.tasks);
  loop.setStatus({ phase: null, reason: '' });

  const wasStrong = loop.state.strong !== null;
  loop.state = afterIteration(loop.state, { task, approach, interruption, recorded }, loop.limits);
  if (wasStrong && !loop.state.strong && loop.limits.hasStrongModel)
    await loop.logDecision('steady success: back to the usual model');
}

async function analyze(loop: LoopSession): Promise<Picked | null> {
  const { iterations } = loop.state;
  loop.setStatus({ phase: 'analyze', iterations: iterations + 1 });
  let analysis = await loop.activities('Pick the next task').analyze(loop.step, loop.state, false);
  if (analysis.kind === 'choose') {
    await loop.callOptionally('pick', (order) => loop.activities('Let the agent choose a task').pick(loop.step, order));
    analysis = await loop.activities('Take the chosen task').analyze(loop.step, loop.state, true);
  }
  loop.setTasks(analysis.tasks);
  if (analysis.kind === 'task') {
    // A search attribute cannot be sealed.
    loop.taskLabel = isPrivate() ? analysis.task.id : `${analysis.task.id} ${analysis.task.title}`;
    return analysis;
  }
  loop.setStatus({ phase: null, iterations });
  if (analysis.kind === 'halt') loop.state = { ...loop.state, ending: analysis.ending };
  else loop.state = { ...loop.state, due: [{ kind: 'checkpoint', final: true }] };
  return null;
}

async function implement(
  loop: LoopSession,
  { task, isSingle }: Picked,
  approach: Approach,
): Promise<Interruption | null> {
  const { wonder, role, strong, isAfresh } = approach;
  loop.publishStatus({ phase: 'implement' });
  if (role === 'none') return null;
  if (wonder) {
    const timeLeftMs = Math.min(loop.timeLeftMs, Number.MAX_SAFE_INTEGER);
    await loop.logDecision(`stall on ${task.id} (${wonder}): wonder, then ${role}`);
    await loop.callOptionally(
      'wonder',
      (order) =>
        loop
          .activities(`Diagnose ${task.id}`)
          .wonder(loop.step, order, { stall: wonder, isAsked: loop.state.diagnose, timeLeftMs }),
      strong,
    );
  }
  const summary = `${task.id} ${task.title}${role === 'reflect' ? ' (reflect)' : ''}`;
  if (strong && loop.limits.hasStrongModel) await loop.logDecision(`${task.id} goes to the strong model`);
  const isContest = loop.limits.candidates > 1 && role === 'implement' && !isSingle;
  const interruption = isContest
    ? await attemptSideBySide(loop, task, approach)
    : await loop.callUntilAnswered(
        role,
        (order) => loop.activities(summary).implement(loop.step, order, role, isAfresh),
        strong,
      );
  return interruption && { ...interruption, workDone: false };
}

async function validateAndReview(loop: LoopSession, step: StepRef, task: TaskRef): Promise<Interruption | null> {
  loop.setStatus({ phase: 'validate' });
  const validation = await awaitInterruptibly(
    loop,
    step,
    loop.activities(`Guards, check and gates for ${task.id}`).validate(step),
  );
  if (validation.kind === 'interrupted') return { why: 'the checks were interrupted', counts: false, workDone: true };
  if (validation.kind !== 'green') return null;

  loop.setStatus({ phase: 'review' });
  let interruption = validation.judged
    ? await loop.callUntilAnswered('judge', (order) => loop.activities(`Judge ${task.id}`).judge(step, order, null))
    : null;
  let isDue = validation.reviewed;
  const review = async (order: CallOptions | null): Promise<CallOutcome> => {
    const outcome = await loop.activities(`Review ${task.id}`).review(step, order);
    isDue = Boolean(outcome.isDueAgain);
    return outcome;
  };
  // Without a reviewing agent the phase costs nothing, so no cap or limit stands in its way.
  if (!interruption && !validation.reviewed) await review(null);
  while (!interruption && isDue) interruption = await loop.callUntilAnswered('review', review);
  return interruption && { ...interruption, workDone: true };
}
