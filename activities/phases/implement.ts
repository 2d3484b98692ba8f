import { agentFor } from '../../agents/index.ts';
import { makesPromise, readAppeal, readInvalidations, readLesson, readReview } from '../../core/answers/answers.ts';
import { readDoubts } from '../../core/answers/doubts.ts';
import { distinct } from '../../core/lists.ts';
import type { CallOptions, CallOutcome } from '../../core/status/outcomes.ts';
import { readSubject } from '../../core/tasks/commit-message.ts';
import { lastChars, oneLine, plainText } from '../../core/text.ts';
import { together } from '../../core/together.ts';
import { flagsToAllow, permissionsOf } from '../../project/checks/permissions.ts';
import { implementPrompt } from '../../project/prompts/views.ts';
import { updateTask } from '../../store/task-state.ts';
import { prepareTrialCheckout } from '../checks/lease.ts';
import { earlierEntry } from '../contest/entries.ts';
import { produce } from '../produce/call.ts';
import { hasOneCheckout, placeOfAgent } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { attemptOf } from '../step/context.ts';
import { namesPersonsFolder } from '../step/folder.ts';
import { stopFileEscalates } from '../step/stop-file.ts';
import { isOverruled } from './decided.ts';
import { startAfresh } from './fresh-start.ts';

/** Starts a fresh agent on the task in hand. */
export async function implement(
  context: PhaseContext,
  order: CallOptions,
  role: 'implement' | 'reflect',
  isAfresh: boolean,
): Promise<CallOutcome> {
  const { run, step, snapshot } = context;
  const attempt = attemptOf(context);
  step.emit('implement', { type: 'phase', phase: 'implement' });
  if (run.candidate && earlierEntry(context)?.isFinished) return { kind: 'answered', ...run.spending };
  // A single attempt builds on the task's own work, and ends a contest that was interrupted.
  if (!run.candidate) updateTask(snapshot.tasks, attempt.rootKey, { contest: undefined });
  if (isOverruled(context, attempt)) step.interrupt();
  else if (isAfresh) await startAfresh(context, attempt);
  const permissions = permissionsOf(run.definition, attempt, await placeOfAgent(run, 'work'));
  const { onlyEdits } = agentFor(run.options, role, order).adapter;
  const producing = produce(context, {
    role,
    order,
    access: 'edit',
    permissions,
    ownCheck: attempt.checkIsOwn ? attempt.task.validation : null,
    prompt: () =>
      implementPrompt(run, snapshot, attempt, {
        reflect: role === 'reflect',
        toolchain: permissions.toolchain,
        onlyEdits,
      }),
  });
  const needsTrial = run.options.review === 'agent' && !run.candidate && !hasOneCheckout(run) && !step.isInterrupted();
  const [call] = await together(producing, needsTrial && prepareTrialCheckout(step, snapshot.line.tip));
  attempt.refusals.push(...call.refusals);
  attempt.remarks.push(...call.remarks);

  // No flag is the cure for these, since it would open the person's folder to the agent.
  const strays = call.denied.filter((command) => namesPersonsFolder(run, command));
  for (const command of strays.slice(0, 1))
    attempt.remarks.push(`\`${oneLine(command, 160)}\` was denied, since it reaches into the person's folder.`);
  const denied = call.denied.filter((command) => !strays.includes(command));
  attempt.denied = distinct([...(attempt.denied ?? []), ...denied]);
  for (const command of denied) {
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
    appeal: readAppeal(message),
    doubts: readDoubts(message),
    subject: readSubject(message),
    pictures: call.pictures,
  };
  if (attempt.said.text) step.emit(`said-${order.number}`, { type: 'said', text: attempt.said.text });
  snapshot.planning.invalidations = distinct([...snapshot.planning.invalidations, ...readInvalidations(message)]).slice(
    -50,
  );
  return call.outcome;
}
