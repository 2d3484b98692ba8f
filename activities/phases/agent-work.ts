import { distinct } from '../../core/lists.ts';
import { wrongBranch } from '../../store/checkout.ts';
import type { Facts } from '../../store/facts.ts';
import { onTopOf, personsChanges, withChanges } from '../../store/touched.ts';
import { AGENT_COMMITTER } from '../../system/git/agent-marks.ts';
import { orNull } from '../../system/git/git.ts';
import type { Change } from '../../system/git/repo.ts';
import type { Call } from '../calls/call.ts';
import { type GuardedCall, guardedCall } from '../guards/call.ts';
import { MAX_IGNORED_FILES } from '../guards/ignored.ts';
import type { WorkSnapshot } from '../records/diff.ts';
import type { PhaseContext } from './context.ts';
import { promptWithNotes, recordGivenNotes } from './notes.ts';

// Keeps the facts about which of the uncommitted changes are the agents' work.

/** Makes a guarded call about the task in hand, and notes what it left in the tree. */
export async function callForPhase(
  context: PhaseContext,
  call: Omit<Call, 'taskId' | 'taskModel'>,
): Promise<GuardedCall> {
  const { workspace, step, facts } = context;
  const { attempt } = facts;
  const guarded = await guardedCall(
    step,
    workspace,
    {
      ...call,
      prompt: () => promptWithNotes(context, call),
      taskId: attempt?.task.id ?? null,
      taskModel: call.access === 'edit' ? attempt?.task.model : undefined,
    },
    facts,
  );
  recordGivenNotes(context, call);
  const { kept, ignoredSource, manifest, collision } = guarded;
  noteTouched(facts, kept);
  const head = facts.head;
  await followCommits(context);
  // A commit during the call may have taken the agent's files before the engine saw them. A reviewer can tell.
  if (call.access === 'edit' && head && facts.head !== head && step.run.options.review === 'agent')
    facts.workWasCommitted = true;
  facts.ignored = distinct([...facts.ignored, ...ignoredSource]).slice(-MAX_IGNORED_FILES);
  if (manifest) facts.manifest = distinct([...(facts.manifest ?? []), ...manifest]);
  if (attempt && collision) attempt.obstacle = collision;
  return guarded;
}

export function noteTouched(facts: Facts, changes: readonly Change[]): void {
  facts.touched = withChanges(facts.touched, changes);
  const changed = new Set(changes.map(({ path }) => path));
  facts.strays = facts.strays.filter((path) => !changed.has(path));
}

/** Undoes some of the agents' work, and notes that it is undone. */
export async function undoWork(context: PhaseContext, changes: readonly Change[], why: string): Promise<void> {
  const { workspace, facts } = context;
  await workspace.overwriter.undo(workspace.tree, changes, { why, since: facts.head ?? undefined });
  for (const { path } of changes) delete facts.touched[path];
}

/** Takes in the commits that others have made on the run's branch since the facts last saw it. */
export async function followCommits(context: PhaseContext): Promise<void> {
  const { run, workspace, step, facts } = context;
  const { repo } = workspace;
  const { sha } = await repo.head();
  if (sha === facts.head || !sha || repo.operation || (await wrongBranch(run.definition, repo))) return;
  const committed = facts.head ? ((await orNull(repo.changes(facts.head, sha))) ?? []) : [];
  if (committed.length > 0)
    step.logDecision(`head/${sha}`, `the branch has moved to ${sha.slice(0, 7)}, and the run goes on from there`);
  const byAgent =
    committed.length > 0 &&
    (await repo.git(['log', '-1', '--format=%H', `--committer=${AGENT_COMMITTER}`, `${facts.head}..${sha}`]));
  facts.workWasCommitted ||= Boolean(byAgent) || committed.some(({ path }) => Object.hasOwn(facts.touched, path));
  facts.touched = onTopOf(facts.touched, committed);
  facts.head = sha;
}

/** The uncommitted work as it is now, without a person's own changes. */
export async function currentWork(context: PhaseContext): Promise<WorkSnapshot> {
  const { run, workspace, facts } = context;
  const head = (await workspace.repo.head()).sha;
  const tree = await workspace.tree.snapshot();
  const all = await workspace.tree.changes(head, tree);
  const persons = personsChanges(workspace, run.files, facts, all);
  return { head, tree, changes: all.filter((change) => !persons.includes(change)) };
}
