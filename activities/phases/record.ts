import { readInvalidations } from '../../core/answers.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import type { Interruption, Recorded } from '../../core/outcomes.ts';
import type { Ending } from '../../core/status.ts';
import { countDone, isOpen, rootOf, type Task } from '../../core/task.ts';
import { oneLine } from '../../core/text.ts';
import { refsOf } from '../../store/definition.ts';
import type { Attempt, ValidationReport } from '../../store/facts.ts';
import { backlogOf, currentTasks } from '../../store/tasks.ts';
import { digest } from '../../system/disk/digest.ts';
import { fingerprint } from '../../system/git/repo.ts';
import { signatureOf } from '../checks/explain.ts';
import { undoWork } from '../guards/call.ts';
import { commitWork } from '../records/commit-work.ts';
import { workPatch } from '../records/diff.ts';
import { type Conclusion, writeEntry } from '../records/entry.ts';
import { addFollowUp, tickTogether } from '../records/follow-up.ts';
import { deployBlocker, openPullRequest } from '../records/github.ts';
import { commitMessage, subjectFor } from '../records/message.ts';
import { tickFindings } from '../records/reviews.ts';
import { takeStopFile } from '../records/stop-file.ts';
import type { Stage } from '../step/step.ts';
import { attemptOf } from './implement.ts';
import { explainRefusals, requiredFailure } from './validate.ts';

/** Ticks the plan and commits if the work is verified, keeps the attempt if not, and writes the records either way. */
export async function record(stage: Stage, interruption: Interruption | null): Promise<Recorded> {
  const { run, facts, step } = stage;
  const attempt = attemptOf(stage);
  stage.emit('record', { type: 'phase', phase: 'record' });
  const stop = await takeStopFile(stage, 'after');
  const blocker = await deployBlocker(run);
  const obstacle = unreadablePlan(stage);
  const judged: Conclusion = obstacle
    ? { result: 'cut', why: obstacle, obstacle }
    : await judgeIteration(stage, attempt, interruption);
  const conclusion = judged.result === 'verified' ? await commitVerified(stage, attempt, blocker) : judged;
  const verified = conclusion.result === 'verified';
  const tasks = obstacle ? [attempt.task] : currentTasks(stage);
  const work = verified ? '' : await keepAttempt(stage, attempt, conclusion);
  if (!verified && !obstacle) await writeEntry(stage, attempt, conclusion, blocker);

  const remaining = tasks.filter(isOpen).length;
  const claimed = (stop && 'claim' in stop) || (attempt.said?.promised && attempt.task.origin !== 'request');
  const claim =
    claimed && remaining > 0
      ? [
          `Your claim to be finished (DONE) was refused: the engine decides that, and ${remaining} of the tasks are not verified.`,
        ]
      : [];
  if (conclusion.result !== 'cut') facts.remarks = distinct([...attempt.remarks, ...claim]).slice(0, 10);
  const changed = verified || work !== (facts.lastWork ?? fingerprint([]));
  // Work that was cut short has not been judged, so it still counts as new when it is.
  if (conclusion.result !== 'cut') facts.lastWork = verified ? null : work;
  stage.emit('recorded', {
    type: 'recorded',
    result: conclusion.result,
    why: conclusion.why,
    commit: conclusion.commit ?? null,
    ...countDone(tasks),
  });

  const red = attempt.findings && requiredFailure(stage, attempt, attempt.findings.checks);
  const forPerson = conclusion.obstacle ?? blocker;
  const ending: Ending | null =
    stop && 'ending' in stop
      ? stop.ending
      : forPerson
        ? { state: 'escalated', reason: oneLine(forPerson, 1000) }
        : null;
  const { phase, origin } = attempt.task;
  return {
    result: conclusion.result,
    why: oneLine(conclusion.why, 400),
    signature: red ? signatureOf(red) : attempt.refusals.length > 0 ? digest(attempt.refusals.join()) : null,
    work,
    changed,
    // A holdout repair has no check of its own, and the final checks run on its result.
    checked:
      origin === 'land' || origin === 'scenarios' || (!attempt.task.judge && Boolean(attempt.findings?.checks.length)),
    provisional: origin === 'scenarios',
    phaseEnded: verified && phase !== null && !tasks.some((task) => task.phase === phase && isOpen(task)),
    invalidations: verified ? countInvalidations(stage) : 0,
    ending,
    ...backlogOf(tasks, step.shape),
    ...run.spending,
  };
}

function unreadablePlan(stage: Stage): string | null {
  try {
    currentTasks(stage);
    return null;
  } catch (error) {
    if (error instanceof UsageError) return messageOf(error);
    throw error;
  }
}

/** What the iteration came to, by what the earlier phases found. */
async function judgeIteration(stage: Stage, attempt: Attempt, interruption: Interruption | null): Promise<Conclusion> {
  const { findings, review, refusals } = attempt;
  if (interruption && !interruption.counts) return { result: 'cut', why: interruption.why };
  if (interruption || !findings) {
    const why = interruption?.why ?? 'the attempt was not validated';
    return {
      result: 'failed',
      why,
      feedback: `The last attempt did not finish: ${why}. Its work is in the tree.${refusals.length > 0 ? `\n\n${explainRefusals(refusals)}` : ''}`,
    };
  }
  if (findings.problem) {
    const red = refusals.length === 0 ? requiredFailure(stage, attempt, findings.checks) : undefined;
    const why = red
      ? `\`${oneLine(red.command, 100)}\` is red (${red.summary})`
      : oneLine(findings.problem.split('\n\n')[0] ?? '', 400);
    return { result: findings.unfinished ? 'unfinished' : 'failed', why, feedback: findings.problem };
  }
  if (!review || review.verdict === 'RUGGED') return { result: 'verified', why: '' };
  const rejected = findings.testChanges.flatMap(({ change }) => change ?? []);
  await undoWork(stage, rejected);
  const undone =
    rejected.length > 0
      ? `\n\nThe reviewer did not accept the changes to existing tests, so they were refused and undone: ${findings.testChanges.map(({ what }) => what).join('; ')}.`
      : '';
  const feedback = `The checks were green, but the review's verdict was ${review.verdict}: ${review.why}${review.followUp && `\n\nIt asks for this: ${review.followUp}`}${undone}`;
  const followUp = await addFollowUp(stage, attempt, review);
  return {
    result: followUp ? 'follow-up' : 'failed',
    why: `the verdict was ${review.verdict}: ${oneLine(review.why, 300)}`,
    feedback,
  };
}

/** Ticks, writes the records and commits, all in one commit. If the commit fails, the tick is taken back. */
async function commitVerified(stage: Stage, attempt: Attempt, blocker: string | null): Promise<Conclusion> {
  const { run, facts, step } = stage;
  const findings = attempt.findings as ValidationReport;
  const root = rootOf(attempt.task, currentTasks(stage));
  const subject = subjectFor(
    root,
    attempt.task.followUpOf ? null : (attempt.said?.subject ?? null),
    findings.changes.length > 0,
  );
  const why = findings.worked ? 'verified' : 'already satisfied';
  const tick = (done: boolean): void => tickFindings(stage, tickTogether(stage, attempt, done), done);
  tick(true);
  await writeEntry(stage, attempt, { result: 'verified', why }, blocker);
  const message = commitMessage(subject, describeProof(root, attempt, findings), {
    Task: root.id,
    Component: run.definition.child?.component ?? null,
    Run: run.definition.key,
    Iteration: step.iteration,
  });
  const outcome = await commitWork(stage, attempt, findings, { message, ref: attemptRef(stage) });
  if (!('sha' in outcome)) {
    tick(false);
    if ('problem' in outcome)
      return { result: 'failed', why: oneLine(outcome.problem, 300), feedback: outcome.problem };
    return {
      result: 'cut',
      why: 'git could not commit',
      obstacle: outcome.obstacle ? `git could not commit: ${outcome.obstacle}` : undefined,
    };
  }
  run.tree.committed(outcome.sha, findings.steady && facts.strays.length === 0 && !run.repo.hasHooks);
  const suite = findings.checks.find(({ command }) => command === attempt.suite);
  if (suite?.green) facts.suite = { green: true, passed: suite.passed, empty: false };
  // A check or a hook that changed files has made a tree on which not every command has run.
  facts.green = {
    commit: outcome.sha,
    commands: findings.steady
      ? findings.checks.filter(({ green, empty }) => green && !empty).map(({ command }) => command)
      : [],
  };
  forgetTask(stage, attempt.rootKey);
  if (run.options.pr === 'task' && findings.changes.length > 0)
    await openPullRequest(stage, `pr-${step.iteration}`, subject, message.slice(subject.length).trim());
  return {
    result: 'verified',
    why,
    commit: run.repo.info.kind === 'shadow' ? undefined : `${outcome.sha.slice(0, 7)} ${subject}`,
  };
}

function describeProof(root: Task, { review }: Attempt, { checks, worked }: ValidationReport): string[] {
  return [
    `Task ${root.id}${worked ? '' : ', already satisfied'}: ${root.title}`,
    ...checks
      .filter(({ green }) => green)
      .map(({ command, summary }) => `Checked: ${oneLine(command, 200)} (${summary})`),
    ...(review ? [`Review: ${review.verdict}`] : []),
  ];
}

function forgetTask({ facts }: Stage, key: string): void {
  delete facts.feedback[key];
  delete facts.parked[key];
  facts.redAtRest = facts.redAtRest.filter((one) => one !== key);
  Object.assign(facts, { current: null, touched: {}, manifest: null, diagnosis: null, handoff: null });
}

function attemptRef({ run, step }: Stage): string {
  return `${refsOf(run.definition)}/attempt-${step.iteration}`;
}

/** Snapshots work that is not verified, and says what the next prompt must hear of it. Gives the work's fingerprint. */
async function keepAttempt(stage: Stage, attempt: Attempt, { feedback, result }: Conclusion): Promise<string> {
  const { run, facts } = stage;
  const head = (await run.repo.head()).sha;
  run.tree.follow(head, true);
  const tree = await run.tree.snapshot();
  await run.repo.keep(attemptRef(stage), tree, head, `An attempt at ${attempt.task.id} that is not verified`);
  stage.writeLog('attempt.diff', await workPatch(stage, { head, tree }));
  if (feedback) facts.feedback[attempt.rootKey] = feedback;
  if (result !== 'cut') facts.handoff = null;
  return fingerprint(await run.tree.changes(head, tree));
}

/** Notes that the plan is wrong, from agents' messages and the plan itself, since it was last written. */
function countInvalidations({ run, facts }: Stage): number {
  const noted = distinct([...facts.invalidations, ...readInvalidations(run.plan?.read().text ?? '')]);
  return noted.filter((note) => !facts.answeredInvalidations.includes(note)).length;
}
