import * as z from 'zod';
import { oneLine } from '../../core/text.ts';
import type { Attempt } from '../../store/attempt.ts';
import { type Decision, decisionsOf, isSkippedComponent, skippedIn } from '../../store/decisions.ts';
import { agentsWork } from '../../store/touched.ts';
import { fingerprint } from '../../system/git/repo.ts';
import { currentWork } from './agent-work.ts';
import type { PhaseContext } from './context.ts';
import { park, unpark } from './parking.ts';

// How the phases act on what a person has decided.

export type Acceptance = Extract<Decision, { kind: 'accept' }> & { position: number };

const SAID = { skip: 'skipped', unskip: 'took back the skip of', accept: 'accepted the refused work on' };

/** Logs the decisions, and gives the acceptances that are still to be acted on. */
export function followDecisions({ run, step, facts }: PhaseContext): Acceptance[] {
  const decisions = decisionsOf(run.home, run.definition.key);
  const skipped = skippedIn(decisions);
  facts.waivedGates = facts.added.some(({ origin, key }) => origin === 'gates' && skipped.has(key))
    ? facts.redGates
    : [];
  return decisions.flatMap((decision, position) => {
    if (decision.kind === 'note') return [];
    run.emit(`decided/${position}`, step.iteration, {
      type: 'decision',
      text: `a person ${SAID[decision.kind]} ${decision.id}`,
    });
    if (decision.kind !== 'accept' || position in facts.decisionsTaken || skipped.has(decision.key)) return [];
    delete facts.blocked[decision.key];
    return [{ ...decision, position }];
  });
}

/** Whether a decision that came after Analyze has made the attempt's agent call needless. */
export function isOverruled({ run, facts }: PhaseContext, { rootKey }: Attempt): boolean {
  const decisions = decisionsOf(run.home, run.definition.key);
  const isAccepted = decisions.some(
    (one, position) => one.kind === 'accept' && one.key === rootKey && !(position in facts.decisionsTaken),
  );
  return isAccepted || skippedIn(decisions).has(rootKey) || isSkippedComponent(run.home, run.definition);
}

/** Puts exactly the accepted work into the tree, in place of any later attempt. False if the branch has moved away from it. */
export async function bringBackAccepted(
  context: PhaseContext,
  { key, id, changes, position }: Acceptance,
): Promise<boolean> {
  const { run, step, facts } = context;
  const wanted = fingerprint(changes);
  const isInTree = async (): Promise<boolean> =>
    fingerprint(
      agentsWork(facts.touched, (await currentWork(context)).changes).filter(
        ({ path }) => !facts.strays.includes(path),
      ),
    ) === wanted;
  const wasInTree = await step.once(
    'accepted-in-tree',
    z.boolean(),
    async () => facts.current === key && (await isInTree()),
  );
  if (!wasInTree) {
    await park(context, facts.current ?? 'leftover');
    const parked = facts.parked[key];
    if (!parked || fingerprint(parked.changes) !== wanted) facts.parked[key] = { ref: parked?.ref ?? '', changes };
    await unpark(context, key);
    facts.current = key;
  }
  if (await isInTree()) return true;
  facts.decisionsTaken[position] = 'analyze';
  delete facts.refused[key];
  run.warn(
    `the accepted work on ${id} no longer applies, since its files have changed. An agent takes the task up again`,
  );
  return false;
}

/** Keeps what a person needs to decide on a task: the attempt that they could accept, and what its agent asked. */
export function noteForPerson(context: PhaseContext, attempt: Attempt, isCut: boolean): void {
  const { step, facts } = context;
  const { rootKey, findings, review, judgement, said, acceptedBy } = attempt;
  const asked = (said?.text ?? '').replace(/```[\s\S]*?```/g, '').match(/[^.!?\n]{10,300}\?(?=\s|$)/g) ?? [];
  if (asked.length > 0) facts.questions[rootKey] = oneLine(asked.slice(-3).join(''), 600);
  else if (said) delete facts.questions[rootKey];
  if (acceptedBy !== undefined && !isCut) {
    facts.decisionsTaken[acceptedBy] = 'record';
    delete facts.refused[rootKey];
  }
  const isApproved = review?.verdict === 'RUGGED' && !review.rejected;
  if (!findings || !attempt.isGreen || isApproved || acceptedBy !== undefined) return;
  const why = oneLine(review?.why || judgement?.why || 'there was no verdict', 400);
  facts.refused[rootKey] = { iteration: step.iteration, changes: agentsWork(facts.touched, findings.changes), why };
}
