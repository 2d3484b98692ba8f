import { fenced } from '../../core/text.ts';
import type { Attempt, ValidationReport } from '../../store/facts.ts';
import { recordFiles } from '../../store/files.ts';
import type { Change } from '../../system/git/repo.ts';
import { onCommittableTree } from '../checks/aside.ts';
import { explainRed } from '../checks/explain.ts';
import { noteTouched } from '../guards/call.ts';
import { requiredFailure, runChecks } from '../phases/validate.ts';
import type { Stage } from '../step/step.ts';
import { type CommitSpec, type Committed, commit } from './commit.ts';

/** `problem` is for the agent to fix. `obstacle` is for a person, or null after a stop. */
export type CommitOutcome = { sha: string } | { problem: string } | { obstacle: string | null };

/** Commits verified work through the user's hooks. What a hook reformats is checked again before it stands. */
export async function commitWork(
  stage: Stage,
  attempt: Attempt,
  findings: ValidationReport,
  labels: Pick<CommitSpec, 'message' | 'ref'>,
): Promise<CommitOutcome> {
  const { run } = stage;
  const { repo, tree } = run;
  const records = run.definition.child ? [] : recordFiles(run.files);
  const paths = findings.changes.map(({ path }) => path);
  if (records.length + paths.length === 0) return { sha: (await repo.head()).sha };
  const order = { ...labels, paths, records };
  let result = await commit(stage, { ...order, name: 'commit' });
  if (!repo.hasHooks) return 'sha' in result ? result : { obstacle: result.interrupted ? null : result.failure };

  const hooked = await stage.once('hooked', () => tree.snapshot());
  const touchedByHook = await tree.changes(findings.tree, hooked);
  const isStray = ({ path }: Change): boolean => stage.facts.strays.includes(path);
  const reformatted = touchedByHook.filter((change) => !isStray(change));
  if (reformatted.length > 0) {
    findings.steady = false;
    noteTouched(stage, reformatted);
    const setting = { head: findings.head, tree: hooked, aside: touchedByHook.filter(isStray), absorbs: null };
    const { result: checks } = await onCommittableTree(stage, 'recheck', setting, () =>
      runChecks(stage, attempt, 'recheck'),
    );
    const red = requiredFailure(stage, attempt, checks);
    if (red) {
      await withdraw(stage, result);
      return red.interrupted
        ? { obstacle: null }
        : { problem: `A commit hook changed files, and then: ${explainRed(red)}` };
    }
    // Some hooks fail because they reformatted, and others pass but leave their changes unstaged.
    const first = result;
    result = await commit(stage, {
      ...order,
      name: 'commit-again',
      paths: [...paths, ...reformatted.map(({ path }) => path)],
      amend: 'sha' in first,
    });
    if ('failure' in result) await withdraw(stage, first);
  }
  if ('sha' in result) return result;
  await withdraw(stage, result);
  if (result.interrupted) return { obstacle: null };
  if (/Unable to create '.*\.lock'|gpg failed|failed to sign|No space left|unable to auto-detect/i.test(result.failure))
    return { obstacle: result.failure };
  return { problem: `The checks were green, but a commit hook refused the commit:\n\n${fenced(result.failure)}` };
}

/** Takes a commit back, or unstages what a failed one staged. The files stay as they are. */
async function withdraw({ run }: Stage, result: Committed): Promise<void> {
  await run.repo.git(['reset', '-q', '--mixed', 'sha' in result ? result.parent : 'HEAD']).catch(() => undefined);
}
