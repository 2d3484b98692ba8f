import { getExternalWorkflowHandle, sleep, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import type { Notice, SignalName } from '../core/policy/inbox.ts';
import type { RunStatus } from '../core/status/status.ts';

/** One of a build's loops, as the build sees it. */
export interface ChildLoop {
  signal(name: SignalName, notice: Notice): Promise<void>;
  result(): Promise<RunStatus>;
}

export function childId(run: string): string {
  return `${workflowInfo().workflowId}/${run.split('/').at(-1)}`;
}

/** A loop that an earlier execution of the build started. Temporal tells only that one of its end, so an activity waits for it. */
export function inheritedLoop(run: string, activities: Activities): ChildLoop {
  const id = childId(run);
  return {
    signal: (name, notice) => getExternalWorkflowHandle(id).signal(name, notice),
    async result() {
      for (; ; await sleep('1 second')) {
        const status = await activities.awaitLoop(id);
        if (status) return status;
      }
    },
  };
}
