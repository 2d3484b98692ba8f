import { makesPromise, readInvalidations, readLesson, readReview } from '../../core/answers.ts';
import { distinct } from '../../core/lists.ts';
import { rulesFor } from '../../core/origins.ts';
import type { CallOptions, CallOutcome } from '../../core/outcomes.ts';
import { lastChars, oneLine, plainText } from '../../core/text.ts';
import { implementPrompt } from '../../project/prompts/views.ts';
import { allowedPrefixes } from '../../system/shell.ts';
import { readSubject } from '../records/message.ts';
import { callForPhase } from './agent-work.ts';
import { attemptOf, type PhaseContext } from './context.ts';

const READ_ONLY_GIT = ['git status', 'git diff', 'git log', 'git show'];

/**
 * The commands that an agent may run without `--allow-dangerous`: the checks, a look at git, and what the user added.
 */
export function allowedCommands(context: PhaseContext, checks: readonly (string | null)[]): string[] {
  const { run } = context;
  return distinct([...distinct(checks).flatMap(allowedPrefixes), ...READ_ONLY_GIT, ...(run.options.allowCmd ?? [])]);
}

/** Starts a fresh agent on the task in hand. */
export async function implement(
  context: PhaseContext,
  order: CallOptions,
  role: 'implement' | 'reflect',
): Promise<CallOutcome> {
  const { run, step, facts } = context;
  const attempt = attemptOf(context);
  const { task, gates, suite } = attempt;
  step.emit('implement', { type: 'phase', phase: 'implement' });
  const call = await callForPhase(context, {
    role,
    order,
    access: 'edit',
    commands: [...allowedCommands(context, [task.validation, suite, ...gates]), ...rulesFor(task).extraCommands],
    prompt: () => implementPrompt(run, facts, attempt, role === 'reflect'),
  });
  attempt.refusals.push(...call.refusals);
  attempt.remarks.push(...call.remarks);
  for (const command of call.denied.map((text) => oneLine(text, 160))) {
    run.warn(
      `the agent was denied \`${command}\`. Allow it with --allow-cmd "${command.split(' ').slice(0, 2).join(' ')}", or everything with --allow-dangerous.`,
    );
    attempt.remarks.push(`You are not allowed to run \`${command}\`. Do without it, or escalate.`);
  }
  const { message } = call;
  const { completionPromise } = run.options;
  const answered = call.end.kind === 'answered' || call.end.kind === 'capped';
  attempt.said = {
    text: lastChars(plainText(message.slice(-4000)).trim(), 2000),
    promised: answered && completionPromise !== undefined && makesPromise(message, completionPromise),
    review: readReview(message),
    lesson: readLesson(message),
    subject: readSubject(message),
  };
  facts.invalidations = distinct([...facts.invalidations, ...readInvalidations(message)]).slice(-50);
  return call.outcome;
}
