import * as z from 'zod';
import type { CallOutcome } from '../../core/outcomes.ts';
import { listSome } from '../../core/text.ts';
import type { Attempt } from '../../store/attempt.ts';
import { refsOf } from '../../store/definition.ts';
import type { Change } from '../../system/git/repo.ts';
import type { Workspace } from '../../system/workspace.ts';
import { type Answer, type Call, callAgent, callName } from '../calls/call.ts';
import { readManifest } from '../calls/manifest.ts';
import type { Step } from '../step/step.ts';
import { beforeCallSchema, captureBeforeCall, fileRulingSchema, restoreFiles, ruleOnFiles } from './before-call.ts';
import { findHistoryChange, historyChangeSchema, restoreGit } from './history.ts';
import { findNewIgnored, listIgnored } from './ignored.ts';

const afterCallSchema = z.object({
  ruling: fileRulingSchema,
  move: historyChangeSchema.nullable(),
  manifest: z.array(z.string()).nullable(),
});

export interface GuardedCall extends Answer {
  outcome: CallOutcome;
  /** What the agent did that it may not do, each as a clause such as "it changed ralph.yml". All of it is undone. */
  refusals: string[];
  remarks: string[];
  /** What the call changed in the tree. For a role that does not edit, it is undone. */
  changes: Change[];
  /** The plan as the agent left it, if it changed it. */
  planWritten: string | null;
  /** What an editing agent leaves in the tree. Null if the role does not edit, or the whole call was undone. */
  work: { ignoredSource: string[]; manifest: string[] | null } | null;
}

/**
 * Calls an agent, and undoes whatever it did that is not allowed. The comparison spans the call alone, so what
 * a person changes between calls, or while the run waits, is never held against the agent.
 */
export async function guardedCall(
  step: Step,
  workspace: Workspace,
  call: Call,
  attempt: Attempt | null,
): Promise<GuardedCall> {
  const { run } = step;
  const name = callName(call);
  const edits = call.role === 'implement' || call.role === 'reflect';
  const pin = await step.once(`${name}.pin`, beforeCallSchema, () => captureBeforeCall(step, workspace, attempt));
  const answer = await callAgent(step, workspace, call);
  const { ruling, move, manifest } = await step.once(`${name}.ruling`, afterCallSchema, async () => ({
    ruling: ruleOnFiles(step, workspace, pin, edits, attempt),
    move: await findHistoryChange(workspace, pin),
    manifest: readManifest(run.files),
  }));
  await restoreGit(step, workspace, pin, move, name);
  restoreFiles(step, pin, ruling);
  const [after, ignored] = await Promise.all([
    step.once(`${name}.tree`, z.string(), () => workspace.tree.snapshot()),
    edits ? listIgnored(workspace) : [],
  ]);
  const changes = await workspace.tree.changes(pin.tree, after);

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
      `the plan was edited during an agent call and put back. The edit is kept as ${step.writeLog(`${name}.refused-plan.txt`, ruling.planWritten)}`,
    );
  }

  const isUndone = (!edits || move?.kind === 'rewound') && changes.length > 0;
  if (isUndone) {
    if (!call.secret)
      await workspace.repo.keepUnderRef(
        `${refsOf(run.definition)}/undone-${step.serial}-${name}`,
        after,
        pin.head.sha,
        `Undone edits of a ${call.role} call`,
      );
    await workspace.tree.undo(changes);
  }
  const work = edits && !isUndone ? { ignoredSource: await findNewIgnored(workspace, pin, ignored), manifest } : null;
  const end = answer.end.kind === 'rotated' ? { ...answer.end, changed: changes.length > 0 } : answer.end;
  return {
    ...answer,
    end,
    outcome: { ...end, ...run.spending },
    refusals,
    remarks,
    changes,
    planWritten: ruling.planWritten,
    work,
  };
}
