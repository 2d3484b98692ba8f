import type { CallOrder, CallOutcome, Checkpoint } from '../core/outcomes.ts';
import {
  afterBlock,
  afterCheckpoint,
  afterDue,
  afterFinalGreen,
  afterPlan,
  afterShortfall,
  afterUnjudged,
} from '../core/policy.ts';
import type { Due } from '../core/state.ts';
import type { LoopSession } from './loop-session.ts';

// The steps between iterations.

const PLAN_ATTEMPTS = 3;

/** Has a plan written, or with a reason, written again. A failed rewrite leaves the old plan in force. */
export async function plan(loop: LoopSession, why: string | null): Promise<void> {
  if (why) await loop.decide(`regenerating the plan: ${why}`);
  let problem = '';
  for (let attempt = 0; attempt < (why ? 1 : PLAN_ATTEMPTS); attempt++) {
    const write = (order: CallOrder): Promise<CallOutcome> => loop.do('Write the plan').plan(loop.step, order, why);
    const halt = await (why ? loop.consult('plan', write, true) : loop.ask('plan', write, true));
    if (halt && !halt.counts) return;
    const adopted = await loop.do('Verify that the plan parses').adoptPlan(loop.step, attempt, why !== null);
    loop.seeTasks(adopted.tasks);
    if (adopted.problem === null || why) {
      loop.state = { ...afterPlan(loop.state, why !== null), ending: adopted.ending };
      return;
    }
    problem = adopted.problem;
  }
  loop.state = { ...loop.state, ending: { state: 'escalated', reason: `the agent wrote no usable plan: ${problem}` } };
}

export async function baseline(loop: LoopSession): Promise<void> {
  const found = await loop.supervise(loop.step, loop.do('Run the gates on the starting tree').baseline(loop.step));
  loop.seeTasks(found.tasks);
  if (!found.interrupted) loop.state = afterDue(loop.state);
}

export async function block(loop: LoopSession, { task, why }: Due & { kind: 'block' }): Promise<void> {
  const blocked = await loop.do(`Block ${task.id} and park its work`).block(loop.step, task, why);
  loop.seeTasks(blocked.tasks);
  loop.state = afterBlock(loop.state, blocked.stuck, why, loop.limits);
}

export async function checkpoint(loop: LoopSession, final: boolean): Promise<void> {
  loop.see({ phase: 'validate' });
  const summary = final ? 'Final checks' : 'Checks at the end of a phase';
  const result = await loop.supervise(loop.step, loop.do(summary).checkpoint(loop.step, final));
  loop.seeTasks(result.tasks);
  if (result.kind !== 'green' || !final) loop.state = afterCheckpoint(loop.state, result);
  else if (await scenariosHold(loop, result)) loop.state = afterFinalGreen(loop.state, result);
  loop.see({ phase: null });
}

/** Judges the holdout scenarios tier by tier, and stops at the first tier that falls short. */
async function scenariosHold(loop: LoopSession, { tiers }: Checkpoint & { kind: 'green' }): Promise<boolean> {
  for (const [position, amount] of tiers.entries()) {
    const tier = position + 1;
    for (let index = 0; index < amount; index++) {
      const summary = `Judge scenario ${index + 1} of tier ${tier}`;
      const halt = await loop.ask('judge', (order) => loop.do(summary).judge(loop.step, order, { tier, index }));
      if (!halt) continue;
      loop.clock();
      loop.state = afterUnjudged(loop.state, halt.why, loop.limits, loop.inbox.stop);
      return false;
    }
    if (amount === 0) continue;
    const scored = await loop.do(`Score tier ${tier}`).score(loop.step, tier);
    loop.seeTasks(scored.tasks);
    if (scored.kind === 'met') continue;
    loop.state = afterShortfall(loop.state, scored, loop.limits);
    return false;
  }
  return true;
}
