import { type Approach, approachTo } from '../core/ladder.ts';
import type { CallOptions, CallOutcome, Interruption, TaskRef } from '../core/outcomes.ts';
import { afterIteration } from '../core/policy.ts';
import { isPrivate } from './interceptors.ts';
import type { LoopSession } from './loop-session.ts';
import { awaitInterruptibly } from './waiting.ts';

/** One iteration: Analyze, Implement, Validate, Review, Record. */
export async function iterate(loop: LoopSession): Promise<void> {
  const picked = await analyze(loop);
  if (!picked) return;
  const { task } = picked;
  const usual = approachTo(task, loop.state);
  const approach: Approach = picked.isAccepted ? { ...usual, wonder: null, role: 'none' } : usual;
  const interruption = (await implement(loop, task, approach)) ?? (await validateAndReview(loop, task));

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

async function analyze(loop: LoopSession): Promise<{ task: TaskRef; isAccepted?: boolean } | null> {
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
  task: TaskRef,
  { wonder, role, strong }: Approach,
): Promise<Interruption | null> {
  loop.publishStatus({ phase: 'implement' });
  if (role === 'none') return null;
  if (wonder) {
    await loop.logDecision(`stall on ${task.id} (${wonder}): wonder, then ${role}`);
    await loop.callOptionally(
      'wonder',
      (order) => loop.activities(`Diagnose ${task.id}`).wonder(loop.step, order, wonder),
      strong,
    );
  }
  const summary = `${task.id} ${task.title}${role === 'reflect' ? ' (reflect)' : ''}`;
  if (strong && loop.limits.hasStrongModel) await loop.logDecision(`${task.id} goes to the strong model`);
  const interruption = await loop.callUntilAnswered(
    role,
    (order) => loop.activities(summary).implement(loop.step, order, role),
    strong,
  );
  return interruption && { ...interruption, workDone: false };
}

async function validateAndReview(loop: LoopSession, task: TaskRef): Promise<Interruption | null> {
  loop.setStatus({ phase: 'validate' });
  const validation = await awaitInterruptibly(
    loop,
    loop.step,
    loop.activities(`Guards, check and gates for ${task.id}`).validate(loop.step),
  );
  if (validation.kind === 'interrupted') return { why: 'the checks were interrupted', counts: false, workDone: true };
  if (validation.kind !== 'green') return null;

  loop.setStatus({ phase: 'review' });
  const judging = validation.judged
    ? await loop.callUntilAnswered('judge', (order) =>
        loop.activities(`Judge ${task.id}`).judge(loop.step, order, null),
      )
    : null;
  const review = (order: CallOptions | null): Promise<CallOutcome> =>
    loop.activities(`Review ${task.id}`).review(loop.step, order);
  // Without a reviewing agent the phase costs nothing, so no cap or limit stands in its way.
  if (!judging && !validation.reviewed) await review(null);
  const interruption = judging ?? (validation.reviewed ? await loop.callUntilAnswered('review', review) : null);
  return interruption && { ...interruption, workDone: true };
}
