import { AGENT_COMMITTER } from '../../system/git/agent-marks.ts';
import { orNull } from '../../system/git/git.ts';
import { reflogOf } from '../../system/git/reflog.ts';
import { findAddedSecrets, unfitForRef, type Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';

// Secrets in the commits that an agent has made itself. `base` is the commit that its call began at.

/** Whether any of some commits has a secret, in its message or in a file. A later one may have removed it again. */
async function holdSecret(workspace: Workspace, base: string, revisions: readonly string[]): Promise<boolean> {
  const { repo, tree } = workspace;
  const messages = await repo.git(['log', '--format=%B', ...revisions, '--']);
  const changes = await repo.changesOfCommits(revisions);
  return tree.rules.secrets.find(messages).length > 0 || (await findAddedSecrets(workspace, changes, base)).length > 0;
}

/** Whether the commits up to `tip` may be kept under a ref of the engine's. */
export async function isFitToKeep(workspace: Workspace, base: string, tip: string): Promise<boolean> {
  const unfit = await unfitForRef(workspace, base, await workspace.repo.changes(base, tip));
  return unfit.length === 0 && !(await holdSecret(workspace, base, [tip, `^${base}`]));
}

/** With a star, a field is that of the commit which an annotated tag points at. */
const REF_FORMAT =
  '%(refname)%00%(objectname)%00%(committername)%(*committername)%00%(committerdate:unix)%(*committerdate:unix)%00%(worktreepath)';

/** Takes the commits that an agent has made `since` a time off the other branches and the tags, if they hold a secret. */
export async function dropRefsWithSecrets(
  { run }: Step,
  workspace: Workspace,
  base: string,
  since: number,
): Promise<void> {
  const { repo } = workspace;
  const listed = await repo.git(['for-each-ref', `--format=${REF_FORMAT}`, 'refs/heads', 'refs/tags']);
  for (const [ref = '', tip = '', committer, seconds, worktree] of listed.split('\n').map((line) => line.split('\0'))) {
    if (committer !== AGENT_COMMITTER || (Number(seconds) + 1) * 1000 < since || worktree) continue;
    const reflog = await reflogOf(repo, ref);
    if (ref.startsWith('refs/heads/') && !reflog[0]?.byAgent) continue;
    const persons = reflog.find(({ byAgent }) => !byAgent)?.sha;
    if (!(await holdSecret(workspace, base, [tip, `^${base}`, ...(persons ? [`^${persons}`] : [])]))) continue;
    // Given the old value, git refuses if the ref has moved in the meantime.
    const move = persons ? [ref, persons, tip] : ['-d', ref, tip];
    if ((await orNull(repo.git(['update-ref', '-m', 'ralph: take back commits with a secret', ...move]))) !== null)
      run.warn(
        `the agent committed a secret to ${ref}, which is ${persons ? 'put back' : 'deleted'}. It was at ${tip.slice(0, 7)}`,
      );
  }
}

/** What a person must do if a commit of theirs rests on one of the agent's that has a secret. The engine rewrites neither. */
export async function findBuriedSecret(workspace: Workspace, base: string): Promise<string | null> {
  const { sha } = await workspace.repo.head();
  if (!sha || sha === base || !(await holdSecret(workspace, base, [`--committer=${AGENT_COMMITTER}`, sha, `^${base}`])))
    return null;
  return `a commit of the agent's, under one of yours, holds a secret. Take it out with \`git rebase -i ${base.slice(0, 7)}\` before you push, then resume`;
}
