import { ActivityCancellationType, CancellationScope, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import { UsageError } from '../core/errors.ts';
import { directoryQueue } from '../core/temporal/names.ts';
import { oneLine } from '../core/text.ts';

const MAX_DEPTH = 40;

/**
 * Finds the worker that has a workspace, and returns that worker's own task queue. A worker listens on a queue named
 * after each directory that it serves, so the question goes to the workspace and to every directory above it.
 */
export async function claimWorkspace(workdir: unknown): Promise<string> {
  const parts = typeof workdir === 'string' && workdir.startsWith('/') ? workdir.split('/').filter(Boolean) : null;
  if (!parts || parts.length > MAX_DEPTH || parts.join('/').length > 900) {
    throw new UsageError(
      'The input needs "workdir", an absolute path on the machine of a `ralph worker`. On the embedded server, send it with `ralph temporal`.',
    );
  }
  const directories = ['/', ...parts.map((_, index) => `/${parts.slice(0, index + 1).join('/')}`)];
  const scope = new CancellationScope();
  try {
    return await scope.run(() =>
      Promise.any(directories.map((directory) => claimOnQueue(directory, workdir as string))),
    );
  } catch {
    throw new UsageError(
      `No worker serves ${oneLine(String(workdir))}. Start one with \`ralph worker --workdir DIR\`.`,
    );
  } finally {
    scope.cancel();
  }
}

function claimOnQueue(directory: string, workdir: string): Promise<string> {
  return proxyActivities<Activities>({
    taskQueue: directoryQueue(directory),
    summary: `Who serves ${oneLine(directory, 100)}?`,
    scheduleToCloseTimeout: '10 seconds',
    cancellationType: ActivityCancellationType.TRY_CANCEL,
  }).claim(workdir);
}
