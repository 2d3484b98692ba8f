import { isApproval } from '../../core/answers/answers.ts';
import { oneLine } from '../../core/text.ts';
import type { Attempt } from '../../store/attempt.ts';
import { type Decision, decisionsOf, isSkippedComponent, skippedIn } from '../../store/decisions.ts';
import { updateTask } from '../../store/task-state.ts';
import { attemptRef } from '../step/candidates.ts';
import type { PhaseContext } from '../step/context.ts';

// How the phases act on what a person has decided.

export type Acceptance = Extract<Decision, { kind: 'accept' }> & { position: number };

const SAID = { skip: 'skipped', unskip: 'took back the skip of', accept: 'accepted the refused work on' };

/** Logs the decisions, and gives the acceptances that are still to be acted on. */
export function followDecisions({ run, step, snapshot }: PhaseContext): Acceptance[] {
  const decisions = decisionsOf(run.home, run.definition.key);
  const skipped = skippedIn(decisions);
  snapshot.checks.waivedGates = snapshot.added.some(({ origin, key }) => origin === 'gates' && skipped.has(key))
    ? snapshot.checks.redGates
    : [];
  return decisions.flatMap((decision, position) => {
    if (decision.kind === 'note') return [];
    if (decision.kind === 'accept' || !decision.isAmendment)
      run.emit(`decided/${position}`, step.iteration, {
        type: 'decision',
        text: `a person ${SAID[decision.kind]} ${decision.id}`,
      });
    if (decision.kind !== 'accept' || snapshot.heard.taken.includes(position) || skipped.has(decision.key)) return [];
    updateTask(snapshot.tasks, decision.key, { blocked: undefined });
    return [{ ...decision, position }];
  });
}

/** Whether a decision that came after Analyze has made the attempt's agent call needless. */
export function isOverruled({ run, snapshot }: PhaseContext, { rootKey }: Attempt): boolean {
  const decisions = decisionsOf(run.home, run.definition.key);
  const isAccepted = decisions.some(
    (one, position) => one.kind === 'accept' && one.key === rootKey && !snapshot.heard.taken.includes(position),
  );
  return isAccepted || skippedIn(decisions).has(rootKey) || isSkippedComponent(run.home, run.definition);
}

/** Keeps what a person needs to decide on a task: the attempt that they could accept, and what its agent asked. */
export async function noteForPerson(
  { run, step, snapshot }: PhaseContext,
  attempt: Attempt,
  isCut: boolean,
): Promise<void> {
  const { rootKey, findings, review, judgement, said, acceptedBy } = attempt;
  const asked = (said?.text ?? '').replace(/```[\s\S]*?```/g, '').match(/[^.!?\n]{10,300}\?(?=\s|$)/g) ?? [];
  if (said) updateTask(snapshot.tasks, rootKey, { question: oneLine(asked.slice(-3).join(''), 600) || undefined });
  if (acceptedBy !== undefined && !isCut) {
    snapshot.heard.taken.push(acceptedBy);
    updateTask(snapshot.tasks, rootKey, { refused: undefined });
  }
  const isApproved = review && isApproval(review);
  if (!findings || !attempt.isGreen || isApproved || acceptedBy !== undefined) return;
  const { candidate } = findings;
  const why = oneLine(review?.why || judgement?.why || 'there was no verdict', 400);
  await run.repo.git(['update-ref', `${attemptRef(step)}-refused`, candidate.commit]);
  updateTask(snapshot.tasks, rootKey, { refused: { iteration: step.iteration, candidate, why } });
}
