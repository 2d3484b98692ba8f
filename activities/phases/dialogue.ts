import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { readQuestions } from '../../core/answers/answers.ts';
import { replyTo } from '../../store/decisions.ts';
import { readDefinition } from '../../store/definition.ts';
import { draftFile, MOST_QUESTIONS, type Reply } from '../../store/dialogue.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { isRunning } from '../../system/process/identity.ts';
import type { PhaseContext } from '../step/context.ts';

// A person at a terminal answers the planner's questions, and approves its first plan. If they leave, the run goes on.

const POLL_MS = 100;

export function isPersonThere({ run }: PhaseContext): boolean {
  return isRunning(readDefinition(run.home, run.definition.key).asker);
}

export function mayAskQuestions(context: PhaseContext): boolean {
  const { hasAsked, shown } = context.snapshot.planning.dialogue;
  return !hasAsked && shown === null && isPersonThere(context);
}

/** Puts the questions in a planner's message to the person. Null if it has none that may be asked. */
export async function askQuestions(
  context: PhaseContext,
  attempt: number,
  message: string,
): Promise<'answered' | 'stop' | null> {
  const { snapshot } = context;
  const questions = snapshot.planning.dialogue.hasAsked ? [] : readQuestions(message).slice(0, MOST_QUESTIONS);
  if (questions.length === 0) return null;
  const reply = await converse(context, attempt, questions);
  snapshot.planning.dialogue.hasAsked = reply.kind !== 'stop';
  if (reply.kind === 'stop') return 'stop';
  const answers = reply.kind === 'answers' ? reply.answers : [];
  const lines = questions.map(
    (question, index) => `- ${question}\n  ${answers[index]?.trim() || 'No answer. The planner chooses.'}`,
  );
  await addToRequest(context, attempt, `Questions of the planner, and their answers:\n\n${lines.join('\n')}`);
  return 'answered';
}

/** Shows a draft. Gives the text to adopt, or says that the planner must go again or that the run stops. */
export async function askForApproval(
  context: PhaseContext,
  attempt: number,
  text: string,
): Promise<{ text: string } | 'revise' | 'stop'> {
  const { run, snapshot } = context;
  if (!run.definition.asker) return { text };
  writeAtomically(draftFile(run.directory), text);
  const reply = await converse(context, attempt, []);
  if (reply.kind === 'away') run.warn('nobody approved the plan at the terminal, so it was taken as it was drafted');
  if (reply.kind !== 'stop' && reply.kind !== 'revise') return { text: reply.kind === 'approve' ? reply.text : text };
  Object.assign(
    snapshot.planning.dialogue,
    reply.kind === 'stop' ? { shown: text, revision: null } : { shown: reply.text, revision: reply.words },
  );
  if (reply.kind === 'revise') await addToRequest(context, attempt, `Said of an earlier draft: ${reply.words}`);
  return reply.kind;
}

async function addToRequest({ run, step }: PhaseContext, attempt: number, more: string): Promise<void> {
  run.setRequest(
    await step.once(`request-${attempt}`, z.string(), () => `${run.definition.job.request ?? ''}\n\n${more}`.trim()),
  );
}

async function converse(context: PhaseContext, attempt: number, questions: string[]): Promise<Reply> {
  const { run, step } = context;
  const id = `${step.serial}-${attempt}`;
  if (isPersonThere(context)) step.emit(`dialogue-${attempt}`, { type: 'dialogue', id, questions });
  for (; ; await sleep(POLL_MS)) {
    run.throwIfAbandoned();
    // The terminal may answer and exit between two looks.
    const wasThere = isPersonThere(context);
    const reply = replyTo(run.home, run.definition.key, id);
    if (reply) return reply;
    if (step.isInterrupted()) return { kind: 'stop' };
    if (!wasThere) return { kind: 'away' };
  }
}
