import { proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import { HEARTBEAT_MS, heartbeatTimeoutMs } from '../core/temporal/heartbeat.ts';

/**
 * The activities on one task queue, with the summary that the Temporal UI shows.
 *
 * An activity enforces its own time limits and reports its own faults as non-retryable. Temporal's retry is for one
 * case only, a worker that died, and the short heartbeat timeout is what makes that recovery take seconds.
 */
export function activitiesOn(taskQueue: string | undefined, summary: string, heartbeatMs = HEARTBEAT_MS): Activities {
  return proxyActivities<Activities>({
    taskQueue,
    summary,
    startToCloseTimeout: '365 days',
    heartbeatTimeout: heartbeatTimeoutMs(heartbeatMs),
    retry: { initialInterval: '100 milliseconds', maximumInterval: '1 second' },
  });
}
