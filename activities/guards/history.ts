import { existsSync } from 'node:fs';
import * as z from 'zod';
import { stampOf } from '../../system/disk/files.ts';
import { AGENT_COMMITTER } from '../../system/git/agent-marks.ts';
import { orNull } from '../../system/git/git.ts';
import { isWholeIndex } from '../../system/git/index-file.ts';
import { reflogOf } from '../../system/git/reflog.ts';
import { type Head, headSchema, type Repo } from '../../system/git/repo.ts';
import type { Workspace } from '../../system/workspace.ts';
import { waitForIndex } from '../step/obstacles.ts';
import type { Step } from '../step/step.ts';
import type { BeforeCall } from './before-call.ts';
import { copyOf } from './protected-files.ts';
import { isFitToKeep } from './secret-commits.ts';

// Undoes what an agent did to the history, and nothing that a person did meanwhile.

/** Git commands that can move a branch or write the index. */
const WRITING =
  'add am apply branch checkout cherry-pick commit merge mv pull read-tree rebase reset restore revert rm stash switch symbolic-ref update-index update-ref'.split(
    ' ',
  );

export const historyChangeSchema = z.object({
  /** `rewound` means that the tree no longer rests on the run's branch, as after a reset. */
  kind: z.enum(['added', 'amended', 'rewound']),
  /** HEAD as the agent left it. */
  head: headSchema,
  /** Where the agent left the run's branch, and where it belongs: at its start, or where a person has put it since. */
  tip: z.string().nullable(),
  target: z.string(),
  /** A merge or the like that the agent began. */
  operation: z.string().nullable(),
});
export type HistoryChange = z.infer<typeof historyChangeSchema>;

/** What an agent did to the history since `before`, or null. `commands` are the git commands that it ran. */
export async function findHistoryChange(
  repo: Repo,
  before: BeforeCall,
  commands: ReadonlySet<string>,
): Promise<HistoryChange | null> {
  const start = before.head;
  const head = await repo.head();
  const operation =
    repo.operation && [repo.operation, 'pull', 'am'].some((name) => commands.has(name)) ? repo.operation : null;
  if (head.sha === start.sha && head.ref === start.ref && !WRITING.some((name) => commands.has(name))) return null;
  if (repo.operation && !operation) return null;
  if (head.ref !== start.ref && !(await agentSwitched(repo, before.at, commands))) return null;
  const tip = start.ref ? await repo.resolve(start.ref) : head.sha;
  const target = tip ? await whereAPersonLeft(repo, start, tip) : start.sha;
  if (tip === target && head.ref === start.ref && !operation) return null;
  return { kind: await kindOf(repo, head, { ...start, sha: target }), head, tip, target, operation };
}

async function agentSwitched(repo: Repo, since: number, commands: ReadonlySet<string>): Promise<boolean> {
  // A reflog has whole seconds.
  const recent = (await reflogOf(repo, 'HEAD')).filter(({ at }) => at > since - 1000);
  const latest = recent.find(({ action }) => /checkout|renamed|returning/i.test(action));
  return latest?.byAgent ?? ['checkout', 'switch', 'symbolic-ref', 'rebase'].some((name) => commands.has(name));
}

/** The last commit at which someone other than an agent put the branch. */
async function whereAPersonLeft(repo: Repo, start: Head, tip: string): Promise<string> {
  const reflog = await reflogOf(repo, start.ref ?? 'HEAD');
  if (reflog[0]?.sha === tip) return reflog.find(({ byAgent }) => !byAgent)?.sha ?? start.sha;
  // Without a reflog, only the commits themselves tell who made them.
  const commits = (await repo.git(['log', '--first-parent', '--format=%H %cn', `${start.sha}..${tip}`]))
    .split('\n')
    .filter(Boolean);
  if (commits.length === 0) return tip;
  return commits.find((line) => !line.endsWith(` ${AGENT_COMMITTER}`))?.split(' ')[0] ?? start.sha;
}

async function kindOf(repo: Repo, head: Head, base: Head): Promise<HistoryChange['kind']> {
  if (head.sha && (await repo.contains(head.sha, base.sha))) return 'added';
  // An amended commit keeps its author date, which a commit made after a reset does not.
  const origins = head.sha ? await repo.git(['show', '-s', '--format=%P %at', head.sha, base.sha]) : '';
  const [theirs, ours] = origins.split('\n').filter(Boolean);
  const [latest] = await reflogOf(repo, 'HEAD');
  return theirs === ours && head.ref === base.ref && latest?.action.includes('amend') ? 'amended' : 'rewound';
}

/** Puts the branch and HEAD back, unless they have moved again since. The agent's commits stay under `keepAs`, if they are fit for a ref. */
export async function restoreHistory(
  workspace: Workspace,
  start: Head,
  change: HistoryChange,
  keepAs: string,
): Promise<void> {
  const { repo } = workspace;
  const { head, tip, target, operation } = change;
  const now = await repo.head();
  if (now.ref !== head.ref || (now.sha !== head.sha && now.sha !== target)) return;
  if (head.sha && (await isFitToKeep(workspace, target, head.sha))) await repo.git(['update-ref', keepAs, head.sha]);
  if (operation && repo.operation === operation) await orNull(repo.git([operation, '--quit']));
  const reason = ['-m', 'ralph: take back what the agent did to the history'];
  // Given the old value, git refuses if a person has moved the branch in the meantime.
  await orNull(
    repo.git([
      'update-ref',
      ...reason,
      '--no-deref',
      start.ref ?? 'HEAD',
      target,
      ...(start.ref || !head.ref ? [tip ?? ''] : []),
    ]),
  );
  if (start.ref && head.ref !== start.ref) await repo.git(['symbolic-ref', ...reason, 'HEAD', start.ref]);
}

/** Unstages what an agent staged. If it ran no git command that could have, the index is a person's doing and stays. */
export async function restoreIndex(
  step: Step,
  { repo, overwriter }: Workspace,
  before: BeforeCall,
  { commands, moved, isPersons }: { commands: ReadonlySet<string>; moved: boolean; isPersons(path: string): boolean },
): Promise<void> {
  if (stampOf(repo.index) === before.index || repo.operation || isPersons(repo.index)) return;
  if (!moved && !WRITING.some((name) => commands.has(name))) return;
  await waitForIndex(step, repo);
  if (existsSync(repo.indexLock)) return;
  const earlier =
    (await repo.head()).sha === before.head.sha && isWholeIndex(copyOf(step, 'index')) ? copyOf(step, 'index') : null;
  await overwriter.replaceIndex(repo, earlier, step.path('staged'), {
    why: 'this version was staged during an agent call, and was unstaged',
  });
}
