import { agentFor } from '../../agents/index.ts';
import { makesPromise, readInvalidations, readLesson, readReview } from '../../core/answers.ts';
import { readSubject } from '../../core/commit-message.ts';
import { distinct } from '../../core/lists.ts';
import type { CallOptions, CallOutcome } from '../../core/outcomes.ts';
import { lastChars, oneLine, plainText } from '../../core/text.ts';
import { flagsToAllow, permissionsOf } from '../../project/permissions.ts';
import { implementPrompt } from '../../project/prompts/views.ts';
import { HALT_FILE } from '../../store/home.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { stopFileEscalates } from '../records/stop-file.ts';
import { callForPhase } from './agent-work.ts';
import { attemptOf, type PhaseContext } from './context.ts';
import { isOverruled } from './decided.ts';

/** Starts a fresh agent on the task in hand. */
export async function implement(
  context: PhaseContext,
  order: CallOptions,
  role: 'implement' | 'reflect',
): Promise<CallOutcome> {
  const { run, step, facts } = context;
  const attempt = attemptOf(context);
  step.emit('implement', { type: 'phase', phase: 'implement' });
  if (isOverruled(context, attempt)) writeAtomically(step.path(HALT_FILE), '');
  const permissions = permissionsOf(run.definition, attempt);
  const { onlyEdits } = agentFor(run.options, role, order).adapter;
  const call = await callForPhase(context, {
    role,
    order,
    access: 'edit',
    permissions,
    prompt: () =>
      implementPrompt(run, facts, attempt, {
        reflect: role === 'reflect',
        toolchain: permissions.toolchain,
        onlyEdits,
      }),
  });
  attempt.refusals.push(...call.refusals);
  attempt.remarks.push(...call.remarks);
  attempt.movedPlan = call.movedPlan ?? attempt.movedPlan;
  attempt.denied = distinct([...(attempt.denied ?? []), ...call.denied]);
  for (const command of call.denied) {
    const flags = flagsToAllow(command, permissions).join(' ');
    run.warn(`the agent was denied \`${oneLine(command, 160)}\`. Allow it with ${oneLine(flags, 300)}`);
    attempt.remarks.push(`You are not allowed to run \`${oneLine(command, 160)}\`. Do without it, or escalate.`);
  }
  const { message } = call;
  const { completionPromise } = run.options;
  const answered = call.end.kind === 'answered' || call.end.kind === 'capped';
  attempt.said = {
    text: lastChars(plainText(message.slice(-4000)).trim(), 2000),
    promised: answered && completionPromise !== undefined && makesPromise(message, completionPromise),
    asksForPerson: stopFileEscalates(run),
    review: readReview(message),
    lesson: readLesson(message),
    subject: readSubject(message),
  };
  facts.invalidations = distinct([...facts.invalidations, ...readInvalidations(message)]).slice(-50);
  return call.outcome;
}
