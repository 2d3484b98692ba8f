import { Context } from '@temporalio/activity';
import { UsageError } from '../core/errors.ts';
import { ADDRESS, type Letter, NOT_FROM_OWNER } from '../core/temporal/letters.ts';
import { useTicket } from '../store/tickets.ts';
import type { WorkerHost } from './host.ts';

/** Whether the running activity was scheduled by a private workflow. */
export function isPrivateActivity(host: WorkerHost): boolean {
  return host.isPrivate(Context.current().info.workflowExecution?.workflowId ?? '');
}

/** Throws unless a private workflow's activity came with a letter of its own that has not been used. */
export function requireFirstUse(home: string, order: Letter | null): void {
  const { activityId, workflowExecution, scheduledTimestampMs } = Context.current().info;
  // A retry keeps the time at which its activity was scheduled, and a copy has a later one.
  const isFirstUse =
    order &&
    useTicket(home, order.ticket, 'execution', workflowExecution?.runId ?? '') &&
    useTicket(home, order.ticket, activityId, String(scheduledTimestampMs));
  if (isFirstUse) return;
  throw new UsageError(
    `An activity was refused: ${NOT_FROM_OWNER}, or it repeats an earlier one, as after a reset. Go on with \`ralph resume\`.`,
  );
}

export function answerTo({ ticket }: Letter, body: unknown): Letter {
  return { ticket, to: ADDRESS.answer(Context.current().info.activityId), body };
}

/** Whether a message may be acted on. A private workflow's must be a letter that is used here for the first time. */
export function isAllowedMessage(host: WorkerHost, letter: Letter | null, activity: string): boolean {
  return !isPrivateActivity(host) || (letter !== null && useTicket(host.home, letter.ticket, 'message', activity));
}
