import { areaOf, type CommitFacts, withoutEffects } from '../../core/tasks/commit-message.ts';
import type { Evidence } from '../../core/tasks/evidence.ts';
import { rulesFor } from '../../core/tasks/origins.ts';
import type { Task } from '../../core/tasks/task.ts';
import { oneLine } from '../../core/text.ts';
import { referenceOf } from '../../plan/trackers/index.ts';
import { messagesFor } from '../../project/checks/rehearsal.ts';
import type { Attempt, ValidationReport } from '../../store/attempt.ts';
import { describeMeasured } from '../../store/metric.ts';
import { describeProof } from '../../store/proof.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';

/** What the commit of a task says. `root` is the task, or the one that it follows up. */
export function taskCommit(
  { run, iteration }: Step,
  root: Task,
  attempt: Attempt,
  { changes, measured, checks, proof }: ValidationReport,
  evidence: Evidence | null,
): CommitFacts {
  const changesProduct = changes.length > 0;
  const { key, child } = run.definition;
  const asText = rulesFor(root).writtenByStranger ? withoutEffects : String;
  const title = asText(root.title);
  const proposed = changesProduct && !attempt.task.followUpOf && attempt.said?.subject;
  return {
    id: root.id,
    title,
    closes: referenceOf(root),
    type: changesProduct ? rulesFor(root).commitType : 'chore',
    proposed: proposed ? asText(proposed) : null,
    area: areaOf(changes.map(({ path }) => path)),
    body: [
      `Task ${root.id}${changesProduct ? '' : ', already satisfied'}: ${title}`,
      ...checks
        .filter(({ green }) => green)
        .map(({ command, summary }) => `Checked: ${oneLine(command, 200)} (${summary})`),
      ...checks
        .filter(({ green }) => !green)
        .map(({ command, summary }) => `Red as before: ${oneLine(command, 200)} (${summary})`),
      ...(measured ? [`Metric: ${describeMeasured(measured)}`] : []),
      ...(evidence ? [`Evidence: ${evidence}`] : []),
      // An agent has named the tests and functions.
      ...(proof?.outcome === 'proven' ? [`Proof: ${withoutEffects(describeProof(proof))}`] : []),
      ...(proof?.untested.length ? [`Untested: ${withoutEffects(proof.untested.join(', '))}`] : []),
      ...(attempt.acceptedBy === undefined ? [] : ['Review: overruled by a person']),
      ...(attempt.review ? [`Review: ${attempt.review.verdict}`] : []),
    ],
    trailers: { Task: root.id, Component: child?.component ?? null, Run: key, Iteration: iteration },
  };
}

/** What a commit says that is no task's. */
export function choreCommit(id: string, title: string, trailers: CommitFacts['trailers'] = {}): CommitFacts {
  return { id, title, type: 'chore', proposed: null, area: null, body: [], trailers };
}

/** The message in the wording that the hooks last accepted. */
export function currentMessage({ definition }: Pick<Run, 'definition'>, facts: CommitFacts): string {
  const messages = messagesFor(definition, facts);
  return messages[definition.learned.wording] ?? messages[0] ?? '';
}
