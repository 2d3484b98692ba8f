import { makesPromise, readInvalidations, readLesson, readReview } from '../../core/answers.ts';
import { distinct } from '../../core/lists.ts';
import type { CallOptions, CallOutcome } from '../../core/outcomes.ts';
import { oneLine, plainText, tail } from '../../core/text.ts';
import { implementPrompt } from '../../project/prompts/views.ts';
import type { Attempt } from '../../store/facts.ts';
import { allowedPrefixes } from '../../system/shell.ts';
import { guardedCall } from '../guards/call.ts';
import { readSubject } from '../records/message.ts';
import type { Stage } from '../step/step.ts';

const LOOKING = ['git status', 'git diff', 'git log', 'git show'];
const LANDING = ['gh pr', 'git fetch'];

export function attemptOf({ facts }: Stage): Attempt {
  if (!facts.attempt) throw new Error('No task is in hand.');
  return facts.attempt;
}

/** The commands that an agent may run without `--allow-dangerous`: the checks, a look at git, and what the user added. */
export function allowedCommands({ run }: Stage, checks: readonly (string | null)[]): string[] {
  return distinct([...distinct(checks).flatMap(allowedPrefixes), ...LOOKING, ...(run.options.allowCmd ?? [])]);
}

/** Starts a fresh agent on the task in hand. */
export async function implement(stage: Stage, order: CallOptions, role: 'implement' | 'reflect'): Promise<CallOutcome> {
  const { run, facts } = stage;
  const attempt = attemptOf(stage);
  const { task, gates, suite } = attempt;
  stage.emit('implement', { type: 'phase', phase: 'implement' });
  const call = await guardedCall(stage, {
    role,
    order,
    access: 'edit',
    commands: [
      ...allowedCommands(stage, [task.validation, suite, ...gates]),
      ...(task.origin === 'land' ? LANDING : []),
    ],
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
    text: tail(plainText(message.slice(-4000)).trim(), 2000),
    promised: answered && completionPromise !== undefined && makesPromise(message, completionPromise),
    review: readReview(message),
    lesson: readLesson(message),
    subject: readSubject(message),
  };
  facts.invalidations = distinct([...facts.invalidations, ...readInvalidations(message)]).slice(-50);
  return call.outcome;
}
