import * as z from 'zod';
import { fenced } from '../../core/text.ts';
import type { Attempt, ValidationReport } from '../../store/attempt.ts';
import type { Change, Repo } from '../../system/git/repo.ts';
import type { Workspace } from '../../system/workspace.ts';
import { onCommittableTree } from '../checks/aside.ts';
import { requiredFailure, runChecks } from '../checks/attempt.ts';
import { explainRed } from '../checks/explain.ts';
import type { Step } from '../step/step.ts';
import { type CommitSpec, type Committed, commit } from './commit.ts';

/** `problem` is for the agent to fix. `obstacle` is for a person, or null after a stop. */
export type CommitOutcome = { sha: string } | { problem: string } | { obstacle: string | null };

export interface WorkToCommit extends Pick<CommitSpec, 'message' | 'ref' | 'records'> {
  attempt: Attempt;
  report: ValidationReport;
  /** Changed paths that stay out of the commit. */
  strays: readonly string[];
  suiteWasGreen: boolean;
}

/** Commits verified work through the user's hooks. What a hook reformats is checked again, and is given back. */
export async function commitWork(
  step: Step,
  workspace: Workspace,
  work: WorkToCommit,
): Promise<{ outcome: CommitOutcome; reformatted: Change[] }> {
  const { repo, tree } = workspace;
  const { report, message, ref, records } = work;
  const spec = { message, ref, records, paths: report.changes.map(({ path }) => path) };
  if (records.length + spec.paths.length === 0) return { outcome: { sha: (await repo.head()).sha }, reformatted: [] };
  const first = await commit(step, workspace, { ...spec, name: 'commit' });
  if (!repo.hasHooks)
    return {
      outcome: 'sha' in first ? first : { obstacle: first.interrupted ? null : first.failure },
      reformatted: [],
    };

  const hooked = await step.once('hooked', z.string(), () => tree.snapshot());
  const changes = await tree.changes(report.tree, hooked);
  const reformatted = changes.filter(({ path }) => !work.strays.includes(path));
  if (reformatted.length === 0) return { outcome: await outcomeWithHooks(repo, first), reformatted };

  const aside = changes.filter(({ path }) => work.strays.includes(path));
  const setup = { head: report.head, tree: hooked, aside, mayChange: null };
  const { result: checks } = await onCommittableTree(step, workspace, 'recheck', setup, () =>
    runChecks(step, workspace, 'recheck', work.attempt, work.suiteWasGreen),
  );
  const red = requiredFailure(work.attempt, checks, work.suiteWasGreen);
  if (red) {
    await withdraw(repo, first);
    const problem = `A commit hook changed files, and then: ${explainRed(red)}`;
    return { outcome: red.interrupted ? { obstacle: null } : { problem }, reformatted };
  }
  // Some hooks fail because they reformatted, and others pass but leave their changes unstaged.
  const paths = [...spec.paths, ...reformatted.map(({ path }) => path)];
  const second = await commit(step, workspace, { ...spec, name: 'commit-again', paths, amend: 'sha' in first });
  if ('failure' in second) await withdraw(repo, first);
  return { outcome: await outcomeWithHooks(repo, second), reformatted };
}

/** A failed commit is the agent's to mend if a hook refused it, and a person's if git itself could not go on. */
async function outcomeWithHooks(repo: Repo, result: Committed): Promise<CommitOutcome> {
  if ('sha' in result) return result;
  await withdraw(repo, result);
  if (result.interrupted) return { obstacle: null };
  if (/Unable to create '.*\.lock'|gpg failed|failed to sign|No space left|unable to auto-detect/i.test(result.failure))
    return { obstacle: result.failure };
  return { problem: `The checks were green, but a commit hook refused the commit:\n\n${fenced(result.failure)}` };
}

/** Takes a commit back, or unstages what a failed one staged. The files stay as they are. */
async function withdraw(repo: Repo, result: Committed): Promise<void> {
  await repo.git(['reset', '-q', '--mixed', 'sha' in result ? result.parent : 'HEAD']).catch(() => undefined);
}
