import { listSome } from '../../core/text.ts';
import { AGENT_COMMITTER } from '../../system/git/agent-marks.ts';
import { keepsCommitted } from '../../system/git/attribution.ts';
import { splitZero } from '../../system/git/git.ts';
import type { Change, Head } from '../../system/git/repo.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';
import { findTestChanges } from './tests.ts';

/** What has been committed during a call, and stands. */
export interface CommitsDuringCall {
  /** What a person's commits changed. */
  persons: Change[];
  /** The paths among those that are still as they were committed. */
  unedited: Set<string>;
  /** What the agent's commits changed, where a person has committed on top of them so that they cannot be folded. */
  buried: Change[];
}

export async function commitsSince({ repo }: Workspace, start: Head): Promise<CommitsDuringCall> {
  const head = await repo.head();
  if (head.sha === start.sha || !head.sha) return { persons: [], unedited: new Set(), buried: [] };
  const byAgent = [
    'log',
    '-z',
    '--format=',
    '--name-only',
    '--no-renames',
    `--committer=${AGENT_COMMITTER}`,
    `${start.sha}..${head.sha}`,
  ];
  const agents = new Set(splitZero(await repo.git(byAgent)));
  const edited = new Set(await repo.uncommitted());
  const changes = await repo.changes(start.sha, head.sha);
  const persons = changes.filter(({ path }) => !agents.has(path));
  return {
    persons,
    unedited: new Set(persons.map(({ path }) => path).filter((path) => !edited.has(path))),
    buried: changes.filter(({ path }) => agents.has(path)),
  };
}

/** Says how an agent's work and a person's commits collide, and what the person can do. Null if they do not. */
export async function findCollision(
  step: Step,
  { repo }: Workspace,
  commits: CommitsDuringCall,
  work: readonly Change[],
): Promise<string | null> {
  const { persons, buried } = commits;
  if (buried.length > 0) {
    step.run.warn(
      `a commit of yours rests on one of the agent's, which so stays in the history unreviewed: ${listSome(buried.map(({ path }) => path))}`,
    );
    const [weakened] = await findTestChanges(repo, buried);
    if (weakened)
      return `a commit of the agent's, under one of yours, ${weakened.what} the test ${weakened.change.path}. Look at it, then resume`;
  }
  const reversed: string[] = [];
  for (const committed of persons) {
    const change = work.find(({ path }) => path === committed.path);
    if (change && !(await keepsCommitted(repo, committed, change.after, step.path('collisions'))))
      reversed.push(change.path);
  }
  return reversed.length > 0
    ? `the agent's uncommitted work overwrites what you have just committed to ${listSome(reversed)}. See it with \`git diff\`, edit that to what you want, then resume`
    : null;
}
