import * as z from 'zod';
import { refsOf } from '../../store/definition.ts';
import { orNull } from '../../system/git/git.ts';
import { clearAbandonedLock } from '../../system/git/locks.ts';
import { headSchema } from '../../system/git/repo.ts';
import { copyIndex } from '../../system/git/tree.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';
import { type BeforeCall, copyOf, indexOf, stampOf } from './before-call.ts';

/** What an agent did to the history: `added` to it, or `rewound` it so that the tree no longer rests on HEAD. */
export const historyChangeSchema = z.object({ kind: z.enum(['added', 'amended', 'rewound']), head: headSchema });

export type HistoryChange = z.infer<typeof historyChangeSchema>;

export async function findHistoryChange({ repo }: Workspace, pin: BeforeCall): Promise<HistoryChange | null> {
  const head = await repo.head();
  const branch = pin.head.ref && head.ref !== pin.head.ref ? await repo.resolve(pin.head.ref) : head.sha;
  if (head.sha === pin.head.sha && head.ref === pin.head.ref && branch === pin.head.sha && !repo.operation) return null;
  if (head.sha && (await repo.contains(head.sha, pin.head.sha))) return { kind: 'added', head };
  // An amended commit keeps its author date, which a commit made after a reset does not.
  const origins = head.sha ? await repo.git(['show', '-s', '--format=%P %at', head.sha, pin.head.sha]) : '';
  const [theirs, ours] = origins.split('\n').filter(Boolean);
  const action = await orNull(repo.git(['reflog', '-1', '--format=%gs']));
  return {
    kind: theirs === ours && head.ref === pin.head.ref && action?.includes('amend') ? 'amended' : 'rewound',
    head,
  };
}

/** Puts the branch, HEAD and the index back. The agent's commits stay reachable under the run's refs. */
export async function restoreGit(
  step: Step,
  workspace: Workspace,
  pin: BeforeCall,
  move: HistoryChange | null,
  name: string,
): Promise<void> {
  const { repo } = workspace;

  const { definition } = step.run;
  await clearAbandonedLock(repo.indexLock, pin.at);
  if (move) {
    const reason = ['-m', 'ralph: take back what the agent did to the history'];
    if (move.head.sha)
      await repo.git(['update-ref', `${refsOf(definition)}/agent-${step.serial}-${name}`, move.head.sha]);
    if (repo.operation) await orNull(repo.git([repo.operation, '--quit']));
    await repo.git(['update-ref', ...reason, '--no-deref', pin.head.ref ?? 'HEAD', pin.head.sha]);
    if (pin.head.ref) await repo.git(['symbolic-ref', 'HEAD', pin.head.ref]);
  }
  if (stampOf(indexOf(workspace)) !== pin.index) copyIndex(copyOf(step, 'index'), indexOf(workspace));
}
