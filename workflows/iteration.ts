import { type Approach, approachTo } from '../core/ladder.ts';
import type { CallOrder, CallOutcome, Cut, TaskRef } from '../core/outcomes.ts';
import { afterIteration } from '../core/policy.ts';
import type { LoopSession } from './loop-session.ts';

/** One iteration: Analyze, Implement, Validate, Review, Record. */
export async function iterate(loop: LoopSession): Promise<void> {
  const task = await analyze(loop);
  if (!task) return;
  const approach = approachTo(task, loop.state);
  const cut = (await implement(loop, task, approach)) ?? (await validateAndReview(loop, task));

  loop.see({ phase: 'record' });
  const recorded = await loop.supervise(loop.step, loop.do(`Record ${task.id}`).record(loop.step, cut));
  loop.spend(recorded);
  loop.seeTasks(recorded.tasks);
  loop.see({ phase: null, reason: '' });

  const wasStrong = loop.state.strong !== null;
  loop.state = afterIteration(loop.state, { task, approach, cut, recorded }, loop.limits);
  if (wasStrong && !loop.state.strong && loop.limits.hasStrongModel)
    await loop.decide('steady success: back to the usual model');
}

async function analyze(loop: LoopSession): Promise<TaskRef | null> {
  const { iterations } = loop.state;
  loop.see({ phase: 'analyze', iterations: iterations + 1 });
  let analysis = await loop.do('Pick the next task').analyze(loop.step, loop.state, false);
  if (analysis.kind === 'choose') {
    await loop.consult('pick', (order) => loop.do('Let the agent choose a task').pick(loop.step, order));
    analysis = await loop.do('Take the chosen task').analyze(loop.step, loop.state, true);
  }
  loop.seeTasks(analysis.tasks);
  if (analysis.kind === 'task') {
    loop.taskLabel = `${analysis.task.id} ${analysis.task.title}`;
    return analysis.task;
  }
  loop.see({ phase: null, iterations });
  if (analysis.kind === 'halt') loop.state = { ...loop.state, ending: analysis.ending };
  else loop.state = { ...loop.state, due: [{ kind: 'checkpoint', final: true }] };
  return null;
}

async function implement(loop: LoopSession, task: TaskRef, { wonder, role, strong }: Approach): Promise<Cut | null> {
  loop.show({ phase: 'implement' });
  if (role === 'none') return null;
  if (wonder) {
    await loop.decide(`stall on ${task.id} (${wonder}): wonder, then ${role}`);
    await loop.consult('wonder', (order) => loop.do(`Diagnose ${task.id}`).wonder(loop.step, order, wonder), strong);
  }
  const summary = `${task.id} ${task.title}${role === 'reflect' ? ' (reflect)' : ''}`;
  if (strong && loop.limits.hasStrongModel) await loop.decide(`${task.id} goes to the strong model`);
  const halt = await loop.ask(role, (order) => loop.do(summary).implement(loop.step, order, role), strong);
  return halt && { ...halt, workDone: false };
}

async function validateAndReview(loop: LoopSession, task: TaskRef): Promise<Cut | null> {
  loop.see({ phase: 'validate' });
  const validation = await loop.supervise(
    loop.step,
    loop.do(`Guards, check and gates for ${task.id}`).validate(loop.step),
  );
  if (validation.kind === 'interrupted') return { why: 'the checks were interrupted', counts: false, workDone: true };
  if (validation.kind !== 'green') return null;

  loop.see({ phase: 'review' });
  const judging = validation.judged
    ? await loop.ask('judge', (order) => loop.do(`Judge ${task.id}`).judge(loop.step, order, null))
    : null;
  const review = (order: CallOrder | null): Promise<CallOutcome> =>
    loop.do(`Review ${task.id}`).review(loop.step, order);
  // Without a reviewing agent the phase costs nothing, so no cap or limit stands in its way.
  if (!judging && !validation.reviewed) await review(null);
  const halt = judging ?? (validation.reviewed ? await loop.ask('review', review) : null);
  return halt && { ...halt, workDone: true };
}
