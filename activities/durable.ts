import { ApplicationFailure, Context } from '@temporalio/activity';
import { codeOf, messageOf } from '../core/errors.ts';
import { HEARTBEAT_MS } from '../core/heartbeat.ts';

export type Activity<Arguments extends unknown[], Result> = (...args: Arguments) => Promise<Result>;

/** Identifies the running activity. Its retries have the same key. */
export function activityKey(): string {
  const { workflowExecution, activityId } = Context.current().info;
  return `${workflowExecution?.runId.slice(-12)}-${activityId}`;
}

/**
 * Makes the wrapper that every activity of a worker gets. It heartbeats, and the worker passes as many on as its cluster should get. An attempt that the server gave up on, as
 * after a laptop's sleep, goes on, and its retry joins it instead of running beside it. A fault is not retried.
 */
export function durability(): <A extends unknown[], R>(work: (...args: A) => R | Promise<R>) => Activity<A, R> {
  const inFlight = new Map<string, Promise<unknown>>();
  return <A extends unknown[], R>(work: (...args: A) => R | Promise<R>) =>
    async (...args: A): Promise<R> => {
      const context = Context.current();
      const key = activityKey();
      const heartbeat = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
      const running =
        (inFlight.get(key) as Promise<R> | undefined) ??
        (async () => work(...args))().finally(() => inFlight.delete(key));
      inFlight.set(key, running);
      try {
        return await running;
      } catch (error) {
        const full =
          codeOf(error) === 'ENOSPC' || codeOf(error) === 'EDQUOT' || /No space left/i.test(messageOf(error));
        const message = full
          ? `The disk is full. Free some space, then resume. (${messageOf(error)})`
          : messageOf(error);
        context.log.error(message, { error });
        throw ApplicationFailure.nonRetryable(message, error instanceof Error ? error.name : 'Error');
      } finally {
        clearInterval(heartbeat);
      }
    };
}
