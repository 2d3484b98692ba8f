import type { CallOutcome } from '../../core/outcomes.ts';
import { listSome } from '../../core/text.ts';
import { refsOf } from '../../store/definition.ts';
import type { Change } from '../../system/git/repo.ts';
import { type Answer, type Call, callAgent, callName } from '../calls/call.ts';
import { readManifest } from '../calls/manifest.ts';
import type { Stage } from '../step/step.ts';
import { listIgnored, noteIgnored } from './ignored.ts';
import { captureBeforeCall, findHistoryChange, restoreFiles, restoreGit, ruleOnFiles } from './pin.ts';

export interface GuardedCall extends Answer {
  outcome: CallOutcome;
  /** What the agent did that it may not do, each as a clause such as "it changed ralph.yml". All of it is undone. */
  refusals: string[];
  remarks: string[];
  /** What the call changed in the tree. For a role that does not edit, it is undone. */
  changes: Change[];
  planWritten: string | null;
}

/**
 * Calls an agent, and takes back whatever it did that is not its to do. The comparison spans the call alone, so what
 * a person changes between calls, or while the run waits, is never held against the agent.
 */
export async function guardedCall(stage: Stage, call: Call): Promise<GuardedCall> {
  const { run, facts } = stage;
  const name = callName(call);
  const edits = call.role === 'implement' || call.role === 'reflect';
  const pin = await stage.once(`${name}.pin`, () => captureBeforeCall(stage));
  const answer = await callAgent(stage, call);
  const { ruling, move, manifest } = await stage.once(`${name}.ruling`, async () => ({
    ruling: ruleOnFiles(stage, pin, edits),
    move: await findHistoryChange(stage, pin),
    manifest: readManifest(stage),
  }));
  await restoreGit(stage, pin, move, name);
  restoreFiles(stage, pin, ruling);
  const [after, ignored] = await Promise.all([
    stage.once(`${name}.tree`, () => run.tree.snapshot()),
    edits ? listIgnored(stage) : [],
  ]);
  const changes = await run.tree.changes(pin.tree, after);

  const refusals = [...ruling.refusals];
  const remarks = [...ruling.remarks];
  if (move?.kind === 'rewound')
    refusals.push('it reset the branch or switched to another, so the whole attempt was undone');
  else if (move && !edits) refusals.push('it committed');
  else if (move)
    remarks.push(
      'Your commit or branch was taken back, and its changes kept. The engine commits, once the checks pass.',
    );
  if (!edits && changes.length > 0) refusals.push(`it edited ${listSome(changes.map(({ path }) => path))}`);
  if (ruling.planWritten && ruling.plan === null && refusals.length > 0 && call.role !== 'plan' && !call.secret) {
    run.warn(
      `the plan was edited during an agent call and put back. The edit is kept as ${stage.writeLog(`${name}.refused-plan.txt`, ruling.planWritten)}`,
    );
  }

  if ((!edits || move?.kind === 'rewound') && changes.length > 0) {
    if (!call.secret)
      await run.repo.keep(
        `${refsOf(run.definition)}/undone-${stage.step.serial}-${name}`,
        after,
        pin.head.sha,
        `Undone edits of a ${call.role} call`,
      );
    await run.tree.undo(changes);
  } else if (edits) {
    noteTouched(stage, changes);
    await noteIgnored(stage, pin, ignored);
    if (manifest) facts.manifest = [...new Set([...(facts.manifest ?? []), ...manifest])];
  }
  const end = answer.end.kind === 'rotated' ? { ...answer.end, changed: changes.length > 0 } : answer.end;
  return {
    ...answer,
    end,
    outcome: { ...end, ...run.spending },
    refusals,
    remarks,
    changes,
    planWritten: ruling.planWritten,
  };
}

export function noteTouched({ facts }: Stage, changes: readonly Change[]): void {
  for (const { path, before, after } of changes) {
    const known = Object.hasOwn(facts.touched, path) ? facts.touched[path] : undefined;
    // If the file is not as an agent last left it, a person has changed it since, and their version is the original.
    facts.touched[path] = { before: known && known.after === before ? known.before : before, after };
  }
  const changed = new Set(changes.map(({ path }) => path));
  facts.strays = facts.strays.filter((path) => !changed.has(path));
}

/** The part of the uncommitted changes that is the agents' doing, each against the file as they found it. */
export function agentsWork({ facts }: Stage, changes: readonly Change[]): Change[] {
  return changes.flatMap(({ path, after }) => {
    const known = Object.hasOwn(facts.touched, path) ? facts.touched[path] : undefined;
    return known && known.after === after && known.before !== after ? [{ path, before: known.before, after }] : [];
  });
}

/** Undoes some of the agents' work, and remembers that it is undone. */
export async function undoWork(stage: Stage, changes: readonly Change[]): Promise<void> {
  await stage.run.tree.undo(changes);
  for (const { path } of changes) delete stage.facts.touched[path];
}
