import { existsSync } from 'node:fs';
import * as z from 'zod';
import { distinct } from '../../core/lists.ts';
import { fenced, listSome } from '../../core/text.ts';
import type { ValidationReport } from '../../store/attempt.ts';
import { recordFiles } from '../../store/files.ts';
import { isInside } from '../../system/disk/paths.ts';
import { describeAdded } from '../../system/git/added-secrets.ts';
import { orNull } from '../../system/git/git.ts';
import { isGitRunningIn } from '../../system/git/locks.ts';
import { type Change, changeSchema, type Head, headSchema, type Repo } from '../../system/git/repo.ts';
import { findAddedSecrets, type Workspace } from '../../system/workspace.ts';
import { askAboutChanges, type Checker, checkWork } from '../checks/beside-person.ts';
import { explainRed } from '../checks/explain.ts';
import { findObstacle, waitForIndex } from '../step/obstacles.ts';
import type { Step } from '../step/step.ts';
import { commitThroughHooks, type HookedCommit, type HookedResult } from './commit-hooks.ts';

/** How often the work is checked again because a person has committed since it was last checked. */
const MAX_ROUNDS = 5;

/**
 * `problem` is for the agent to fix, and `obstacle` for a person. `again` is why the work must be validated and reviewed
 * once more, which needs neither of them.
 */
export type CommitOutcome = { sha: string } | { problem: string } | { obstacle: string } | { again: string };

export interface WorkToCommit extends Pick<HookedCommit, 'messages'> {
  report: ValidationReport;
  /** Changed paths of the agents' that stay out of the commit. */
  strays: readonly string[];
  checker: Checker;
}

export interface CommitResult {
  outcome: CommitOutcome;
  /** What hooks changed in the work. */
  reformatted: Change[];
  /** The commit holds exactly the snapshot that was validated, and the tree had no other change. */
  isExact: boolean;
}

const treeStateSchema = z.object({ head: headSchema, tree: z.string(), changes: z.array(changeSchema) });
type TreeState = z.infer<typeof treeStateSchema>;

/** Commits verified work through the user's hooks. If a person has committed since the checks, they run again first. */
export async function commitWork(step: Step, workspace: Workspace, work: WorkToCommit): Promise<CommitResult> {
  const { report, messages } = work;
  const ended = (outcome: CommitOutcome): CommitResult => ({ outcome, reformatted: [], isExact: false });
  let checkedOn = report.head;
  for (let round = 1; round <= MAX_ROUNDS; round++) {
    const name = round === 1 ? 'commit' : `commit-${round}`;
    const isMade = step.cached(`${name}.before`, z.unknown()) !== null;
    if (!isMade) await waitForIndex(step, workspace.repo);
    const obstacle = isMade ? null : await findObstacle(step, workspace.repo);
    if (obstacle) return ended({ obstacle });
    if (!isMade) step.cache(`${name}.state`, await readState(workspace));
    const state = await stateOf(step, workspace, `${name}.state`);
    const changes = state.changes.filter(({ path }) => report.changes.some((one) => one.path === path));
    if (!isMade && !(await isIntact(workspace, report, state)))
      return ended({ again: 'the work was edited after its checks' });
    // An agent's were refused. These came with a person's changes that the work needs, or from a check.
    const secrets = isMade ? [] : await findAddedSecrets(workspace, changes, state.head.sha);
    if (secrets.length > 0)
      return ended({
        obstacle: `the commit would hold a secret: ${listSome(secrets.map(describeAdded))}. Remove it, or allow the file with --allow-file, then resume`,
      });
    if (!isMade && state.head.sha !== checkedOn) {
      step.logDecision(`${name}/moved`, 'the branch has new commits, so the checks run again on top of them');
      const failure = await recheck(
        step,
        workspace,
        `recheck-${state.head.sha.slice(0, 7)}`,
        work,
        state,
        changes,
        'After a new commit on the branch',
      );
      if (failure) return ended(failure);
      checkedOn = state.head.sha;
    }
    if (step.run.definition.child && changes.length === 0) return ended({ sha: state.head.sha });
    const spec = { name, messages, head: state.head, paths: changes.map(({ path }) => path) };
    const result = await commitThroughHooks(step, workspace, spec);
    if ('failure' in result && result.raced && !result.interrupted && !isStale(workspace.repo)) continue;
    if (workspace.repo.hasHooks) return afterHooks(step, workspace, work, { spec, state, result });
    const isExact =
      state.head.sha === report.head && state.tree === report.tree && changes.length === state.changes.length;
    if ('sha' in result) return { outcome: result, reformatted: [], isExact: isExact && result.parent === report.head };
    return ended(result.interrupted ? INTERRUPTED : { obstacle: `git could not commit: ${result.failure}` });
  }
  return ended({ again: 'the branch kept gaining commits' });
}

const INTERRUPTED = { again: 'the commit was interrupted' };

/** Whether the index is locked with no git left to unlock it. */
const isStale = (repo: Repo): boolean => existsSync(repo.indexLock) && !isGitRunningIn(repo.info.root);

async function readState({ repo, tree }: Workspace): Promise<TreeState> {
  const head = await repo.head();
  const snapshot = await tree.snapshot();
  return { head, tree: snapshot, changes: await tree.changes(head.sha, snapshot) };
}

function stateOf(step: Step, workspace: Workspace, name: string): Promise<TreeState> {
  return step.once(name, treeStateSchema, () => readState(workspace));
}

/** Whether every file of the work is as it was validated. */
async function isIntact({ repo }: Workspace, report: ValidationReport, state: TreeState): Promise<boolean> {
  const since = await repo.changes(report.tree, state.tree);
  return !since.some(({ path }) => report.changes.some((one) => one.path === path));
}

/** Checks `changes` again, and gives what to make of a failure. */
async function recheck(
  step: Step,
  workspace: Workspace,
  name: string,
  { strays, checker }: WorkToCommit,
  state: TreeState,
  changes: readonly Change[],
  occasion: string,
): Promise<CommitOutcome | null> {
  const others = state.changes.filter(({ path }) => !changes.some((one) => one.path === path));
  const aside = others.filter(({ path }) => strays.includes(path));
  const persons = others.filter((change) => !aside.includes(change));
  const setup = { head: state.head.sha, tree: state.tree, changes, aside, persons, mayChange: null };
  const { results, needed } = await checkWork(step, workspace, name, setup, checker);
  if (results.some(({ interrupted }) => interrupted)) return INTERRUPTED;
  const red = checker.passes(results) ? undefined : results.find(({ green, breaks }) => !green || breaks);
  if (red) return { problem: `${occasion}: ${explainRed(red)}` };
  return needed.length > 0 ? { obstacle: askAboutChanges(needed === 'unknown' ? persons : needed) } : null;
}

/** What hooks reformat or add is checked, and committed in the place of the first commit. */
async function afterHooks(
  step: Step,
  workspace: Workspace,
  work: WorkToCommit,
  { spec, state, result }: { spec: HookedCommit; state: TreeState; result: HookedResult },
): Promise<CommitResult> {
  const { repo, tree } = workspace;
  const hooked = await step.once('hooked', z.string(), () => tree.snapshot());
  const added = 'sha' in result ? (await repo.changes(result.parent, result.sha)).map(({ path }) => path) : [];
  const paths = distinct([...spec.paths, ...added.filter((path) => tree.covers(path))]);
  // A change to any other file may be a person's, and is left alone.
  const reformatted = (await tree.changes(state.tree, hooked)).filter(({ path }) => paths.includes(path));
  const ended = async (outcome: CommitOutcome): Promise<CommitResult> => {
    // A hook stages into a temporary index, so the real one is brought in line with HEAD for these paths.
    const own = distinct([
      ...paths,
      ...added,
      ...recordFiles(step.run.files)
        .filter((path) => isInside(repo.info.root, path))
        .map((path) => repo.path(path)),
    ]);
    await waitForIndex(step, repo);
    if (own.length > 0)
      await orNull(
        repo.git(['reset', '-q', '--pathspec-from-file=-', '--pathspec-file-nul'], { input: `${own.join('\0')}\0` }),
      );
    return { outcome, reformatted, isExact: false };
  };
  if (reformatted.length === 0) return ended(outcomeWithHooks(result));

  // Some hooks fail because they reformatted, and others pass but leave their changes unstaged.
  const stands =
    'sha' in result && !(await step.once('withdrawn', z.boolean(), () => withdraw(repo, spec.head, result)));
  if (stands)
    step.run.warn(
      "a hook changed the work, and a commit of yours already rests on the task's, so the hook's changes follow in a second one",
    );
  const now = await stateOf(step, workspace, 'recheck.state');
  const changes = now.changes.filter(({ path }) => paths.includes(path));
  const failure = await recheck(
    step,
    workspace,
    'recheck',
    work,
    now,
    changes,
    'A commit hook changed files, and then',
  );
  if (failure) return ended(failure);
  const again = {
    ...spec,
    name: 'commit-again',
    head: { ...spec.head, sha: now.head.sha },
    paths: changes.map(({ path }) => path),
  };
  return ended(outcomeWithHooks(await commitThroughHooks(step, workspace, again)));
}

/** A failed commit is the agent's to mend if a hook refused it, and a person's if git itself could not go on. */
function outcomeWithHooks(result: HookedResult): CommitOutcome {
  if ('sha' in result) return result;
  if (result.obstacle) return { obstacle: result.obstacle };
  if (result.interrupted) return INTERRUPTED;
  if (/Unable to create '.*\.lock'|gpg failed|failed to sign|No space left|unable to auto-detect/i.test(result.failure))
    return { obstacle: `git could not commit: ${result.failure}` };
  if (result.raced) return { again: 'the branch moved during the commit' };
  return { problem: `The checks were green, but a commit hook refused the commit:\n\n${fenced(result.failure)}` };
}

/** Takes the engine's commit off the branch, unless another rests on it. The files stay as they are. */
async function withdraw(repo: Repo, { ref }: Head, { sha, parent }: { sha: string; parent: string }): Promise<boolean> {
  await orNull(repo.git(['update-ref', '-m', 'ralph: check what a hook changed', ref ?? 'HEAD', parent, sha]));
  return !(await repo.contains(ref ?? 'HEAD', sha));
}
