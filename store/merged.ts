import { spawnSync } from 'node:child_process';
import { withoutGitState } from '../system/git/git.ts';
import { type RunDefinition, separateBranch } from './definition.ts';
import type { Snapshot } from './snapshot.ts';

/** How the line of a closing summary begins that names the run's branch. */
export const WORK_IS_ON = 'The work is on the branch ';

/** Whether the run's branch has work that the person's lacks. Git is asked, since they may have merged it themselves. */
export function awaitsMerge(definition: RunDefinition, { line, pullRequest }: Readonly<Snapshot>): boolean {
  const { repo, baseBranch, start } = definition;
  if (!separateBranch(definition) || pullRequest?.state === 'merged') return false;
  const base = baseBranch ? `refs/heads/${baseBranch}` : 'HEAD';
  const where = { cwd: repo.root, env: withoutGitState(process.env), stdio: 'ignore' } as const;
  // A merge of another run on the same branch may have made this one's commits again.
  return [line.landed, start.ref ?? line.landed].every(
    (work) => spawnSync('git', ['merge-base', '--is-ancestor', work, base], where).status !== 0,
  );
}
