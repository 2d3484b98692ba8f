import { distinct } from '../../core/lists.ts';
import { fenced, lastChars, listSome } from '../../core/text.ts';
import { render } from '../../project/prompts/render.ts';
import {
  bulleted,
  describeObjection,
  knownFailuresView,
  projectView,
  proofView,
  taskView,
} from '../../project/prompts/views.ts';
import type { Attempt, CheckResult, ValidationReport } from '../../store/attempt.ts';
import { describeMeasured } from '../../store/metric.ts';
import { UNSHOWN } from '../../store/proof.ts';
import { stateOf } from '../../store/task-state.ts';
import { workDiff } from '../records/diff.ts';
import { checkoutFor } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { objectionsTo } from '../verify/objections.ts';
import { handOver } from '../verify/pictures.ts';
import { tellReviewerOfProof } from '../verify/proof/beside-review.ts';
import { isOnlyTask } from './branch-review.ts';

export interface ReviewSetting {
  mayTry: boolean;
  /** The reviewer's earlier objection, and why its tests showed nothing. */
  uselessTests: { why: string; problem: string } | null;
}

export async function reviewPrompt(
  context: PhaseContext,
  attempt: Attempt,
  { mayTry, uselessTests }: ReviewSetting,
): Promise<string> {
  const { run, snapshot } = context;
  const findings = attempt.findings as ValidationReport;
  const { candidate, appeals, checks, proof = UNSHOWN } = findings;
  const { movedPlan } = stateOf(snapshot.tasks, attempt.rootKey);
  // The changes to rule on are shown by themselves, so that no cut of a long diff can hide them.
  const apart = appeals.flatMap(({ change }) => change?.path ?? []);
  const patches: string[] = [];
  for (const from of distinct(appeals.map(({ change, since }) => change && (since ?? candidate.base)))) {
    const own = appeals.flatMap(({ change, since = candidate.base }) =>
      change && since === from ? `:(literal)${change.path}` : [],
    );
    patches.push(fenced(await run.repo.patch(from, candidate.commit, own, 200_000), 'diff'));
  }
  const objections = objectionsTo(context, attempt);
  const pleas = objections.filter(({ commit }) => appeals.some(({ since }) => since === commit));
  const met = objections.filter((one) => !pleas.includes(one));
  return render(run.files.templates, 'review', {
    ...projectView(run, [], null),
    ...knownFailuresView(run, snapshot.checks),
    task: taskView(run, attempt),
    lackedVerdict: attempt.lackedVerdict,
    mayTry,
    uselessTests,
    isWholeRequest: isOnlyTask(context),
    root: attempt.task.followUpOf && attempt.position,
    unchanged: findings.changes.length === 0,
    movedPlan,
    notes: bulleted(attempt.notes),
    claim: attempt.said?.text && fenced(attempt.said.text, 'text'),
    testChanges:
      appeals.length > 0 &&
      `${appeals.map(({ what }) => `- The agent ${what}.`).join('\n')}\n\n${patches.join('\n\n')}`,
    pleas: bulleted(
      pleas.map(({ why, appeal }) => `An earlier reviewer objected: ${why} The implementer answers: ${appeal}`),
    ),
    metObjections: bulleted(met.map(describeObjection)),
    ...proofView(proof),
    proofFile: findings.isProvenBesideReview && !findings.proof && (await tellReviewerOfProof(context, attempt)),
    pictures: findings.pictures && handOver(run, (await checkoutFor(run, 'trial')).workdir, findings.pictures),
    metric: findings.measured && {
      command: fenced(run.options.metric ?? '', 'sh'),
      measured: describeMeasured(findings.measured),
    },
    drift: listSome(findings.drift, 50),
    checks: checks.map(describeCheck).join('\n\n') || 'No command checks this task.',
    diff: await workDiff(run, candidate, apart),
  });
}

/** Only a test command that has never been green can be red here. */
function describeCheck({ command, green, summary, output, tests, flaked }: CheckResult): string {
  const verdict = green ? 'Green' : `Red, as it was before this task${tests ? ', and no test that passed fails' : ''}`;
  const flake = flaked ? `. It is flaky: ${listSome(flaked) || 'it'} failed in a first run` : '';
  return `${verdict} (${summary})${flake}:\n\n${fenced(`$ ${command}\n${lastChars(output, green ? 1000 : 3000)}`)}`;
}
