import { ApplicationFailure, Context } from '@temporalio/activity';
import { codeOf, messageOf } from '../core/errors.ts';
import { HEARTBEAT_MS } from '../core/temporal/heartbeat.ts';
import { ADDRESS, letterTo } from '../core/temporal/letters.ts';
import { releaseIfFull } from '../store/reserve.ts';
import type { WorkerHost } from './host.ts';
import { answerTo, isPrivateActivity, requireFirstUse } from './letters.ts';

export type Activity<Arguments extends unknown[], Result> = (...args: Arguments) => Promise<Result>;

/** Identifies the running activity. Its retries have the same key. */
export function activityKey(): string {
  const { workflowExecution, activityId } = Context.current().info;
  return `${workflowExecution?.runId.slice(-12)}-${activityId}`;
}

/**
 * Makes the wrapper that every activity of a worker gets. It heartbeats, and the worker passes as many on as its cluster
 * should get. An attempt that the server gave up on, as after a laptop's sleep, goes on, and its retry joins it instead
 * of running beside it. A fault is not retried. For a private workflow, arguments and outcome travel in letters.
 */
export function durability(
  host: WorkerHost,
): <A extends unknown[], R>(work: (...args: A) => R | Promise<R>) => Activity<A, R> {
  const inFlight = new Map<string, Promise<unknown>>();
  return <A extends unknown[], R>(work: (...args: A) => R | Promise<R>) =>
    async (...args: A): Promise<R> => {
      const context = Context.current();
      const key = activityKey();
      const heartbeat = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
      const order = letterTo<A>(ADDRESS.activity(context.info.activityType, context.info.activityId), args[0]);
      try {
        if (isPrivateActivity(host)) requireFirstUse(host.home, order);
        const running =
          (inFlight.get(key) as Promise<R> | undefined) ??
          (async () => work(...(order?.body ?? args)))().finally(() => inFlight.delete(key));
        inFlight.set(key, running);
        // The workflow's interceptor takes the result out of its letter again.
        return order ? (answerTo(order, await running) as R) : await running;
      } catch (error) {
        releaseIfFull(host.home);
        const message = isDiskFull(error)
          ? `The disk is full. Free some space, then resume. (${messageOf(error)})`
          : messageOf(error);
        context.log.error(message, { error });
        const type = error instanceof Error ? error.name : 'Error';
        throw order
          ? ApplicationFailure.nonRetryable('The cause is in the details.', type, answerTo(order, message))
          : ApplicationFailure.nonRetryable(message, type);
      } finally {
        clearInterval(heartbeat);
      }
    };
}

function isDiskFull(error: unknown): boolean {
  return codeOf(error) === 'ENOSPC' || codeOf(error) === 'EDQUOT' || /No space left/i.test(messageOf(error));
}
