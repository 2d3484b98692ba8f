import * as z from 'zod';
import { type Review, readInvalidations } from '../../core/answers/answers.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import type { Interruption, Recorded } from '../../core/status/outcomes.ts';
import type { Ending } from '../../core/status/status.ts';
import { rulesFor } from '../../core/tasks/origins.ts';
import { countDone, isOpen } from '../../core/tasks/task.ts';
import { oneLine } from '../../core/text.ts';
import type { Attempt, ValidationReport } from '../../store/attempt.ts';
import { stateOf, updateTask } from '../../store/task-state.ts';
import { backlogOf, currentTasks } from '../../store/tasks.ts';
import { digest } from '../../system/disk/digest.ts';
import { packCommitsSince } from '../../system/git/packing.ts';
import { fingerprint, inverseOf } from '../../system/git/repo.ts';
import { explainRefusals, signatureOf } from '../checks/explain.ts';
import { closeContest } from '../contest/contest.ts';
import { commitVerified } from '../land/task.ts';
import { retireNotes } from '../produce/notes.ts';
import { workPatch } from '../records/diff.ts';
import { type Conclusion, writeEntry } from '../records/entry.ts';
import { addFollowUp, MAX_FOLLOW_UPS } from '../records/follow-up.ts';
import { deployBlocker } from '../records/github.ts';
import { attemptRef, revise } from '../step/candidates.ts';
import type { PhaseContext } from '../step/context.ts';
import { attemptOf, candidateInHand } from '../step/context.ts';
import { findObstacle, settle } from '../step/folder.ts';
import { takeStopFile } from '../step/stop-file.ts';
import { describeProblem, requiredFailure } from '../verify/checks.ts';
import { doubtsAfter } from '../verify/evidence.ts';
import { applyObjections, keepObjection, objectionsTo, ruleOnAppeals } from '../verify/objections.ts';
import { noteForPerson } from './decided.ts';
import { recordTry } from './goal.ts';

/** In iterations. */
const PACKED_EVERY = 50;

/** Commits and lands the work if it is verified, keeps the attempt if not, and writes the records either way. */
export async function record(context: PhaseContext, interruption: Interruption | null): Promise<Recorded> {
  const { run, step, snapshot } = context;
  const attempt = attemptOf(context);
  const rules = rulesFor(attempt.task);
  step.emit('record', { type: 'phase', phase: 'record' });
  const stop = await takeStopFile(step, 'after');
  const blocker = await deployBlocker(run);
  // Once the commit is made, a repeated activity must get to its landing.
  const isCommitted = step.cached('commit', z.unknown()) !== null;
  const obstacle =
    attempt.obstacle ?? (isCommitted ? null : ((await findObstacle(context)) ?? unreadablePlan(context)));
  const before = stateOf(snapshot.tasks, attempt.rootKey);
  await noteForPerson(context, attempt, Boolean(obstacle || (interruption && !interruption.counts)));
  const judged: Conclusion = obstacle
    ? { result: 'cut', why: obstacle, obstacle }
    : await judgeIteration(context, attempt, interruption);
  const conclusion = judged.result === 'verified' ? await commitVerified(context, attempt) : judged;
  const verified = conclusion.result === 'verified';
  if (verified) retireNotes(context);
  if (before.contest && conclusion.result !== 'cut')
    closeContest(context, before.contest, verified ? null : conclusion.why);
  const work = verified ? '' : await keepAttempt(context, attempt, conclusion);
  if (rules.measured) await recordTry(context, attempt, conclusion);
  const tasks = obstacle ? [attempt.task] : currentTasks(context);
  if (!obstacle) await writeEntry(context, attempt, conclusion, before, blocker);
  await settle(context);
  if (step.iteration % PACKED_EVERY === 0)
    await packCommitsSince(run.repo, run.definition.start.sha, snapshot.line.tip);

  const remaining = tasks.filter(isOpen).length;
  const claimed = (stop && 'claim' in stop) || (attempt.said?.promised && !rules.openEnded);
  const claim =
    claimed && remaining > 0
      ? [
          `Your claim to be finished (DONE) was refused: the engine decides that, and ${remaining} of the tasks are not verified.`,
        ]
      : [];
  if (conclusion.result !== 'cut') snapshot.memory.remarks = distinct([...attempt.remarks, ...claim]).slice(0, 10);
  const changed = verified || work !== (before.judgedWork ?? fingerprint([]));

  const takenIn = attempt.findings?.changes.flatMap(({ path }) => (run.journal.leftOut.has(path) ? path : []));
  step.emit('recorded', {
    type: 'recorded',
    result: conclusion.result,
    why: conclusion.why,
    commit: conclusion.commit ?? null,
    takenIn: verified && takenIn?.length ? takenIn : undefined,
    isMeasured: rules.measured || undefined,
    ...countDone(tasks),
  });

  const red = attempt.findings && requiredFailure(attempt, attempt.findings.checks, snapshot.checks.suite.green);
  const forPerson = conclusion.obstacle ?? blocker;
  const ending: Ending | null =
    stop && 'ending' in stop && !(attempt.isDenied && stop.ending.state === 'escalated')
      ? stop.ending
      : forPerson
        ? { state: 'escalated', reason: oneLine(forPerson, 1000) }
        : null;
  if (stop && 'ending' in stop && stop.ending.state === 'escalated' && !verified)
    updateTask(snapshot.tasks, attempt.rootKey, { question: oneLine(stop.ending.reason, 600) });
  const { phase } = attempt.task;
  return {
    result: conclusion.result,
    why: oneLine(conclusion.why, 400),
    signature: red ? signatureOf(red) : attempt.refusals.length > 0 ? digest(attempt.refusals.join()) : null,
    work,
    changed,
    // A holdout repair has no check of its own, and the final checks run on its result.
    checked:
      rules.landsPullRequests ||
      rules.provisional ||
      rules.isFromPullRequest ||
      (!attempt.task.judge &&
        Boolean(attempt.findings?.checks.some(({ command }) => !run.definition.learned.gates.includes(command)))),
    provisional: rules.provisional,
    isMeasured: rules.measured,
    needsAgent: attempt.isDenied,
    phaseEnded: verified && phase !== null && !tasks.some((task) => task.phase === phase && isOpen(task)),
    invalidations: verified ? countInvalidations(context) : 0,
    ending,
    ...backlogOf(tasks, step.shape),
    ...run.spending,
  };
}

function unreadablePlan(context: PhaseContext): string | null {
  try {
    currentTasks(context);
    return null;
  } catch (error) {
    if (error instanceof UsageError) return messageOf(error);
    throw error;
  }
}

/** The result of the iteration, from what the earlier phases found. */
async function judgeIteration(
  context: PhaseContext,
  attempt: Attempt,
  interruption: Interruption | null,
): Promise<Conclusion> {
  const { snapshot } = context;
  const { findings, review, refusals } = attempt;
  if (interruption && !interruption.counts) return { result: 'cut', why: interruption.why };
  if (interruption || !findings) {
    const why = interruption?.why ?? 'the attempt was not validated';
    return {
      result: 'failed',
      why,
      feedback: `The last attempt did not finish: ${why}.${refusals.length > 0 ? `\n\n${explainRefusals(refusals)}` : ''}`,
    };
  }
  if (findings.problem) {
    const why = describeProblem(context, attempt, findings);
    return { result: findings.unfinished ? 'unfinished' : 'failed', why, feedback: findings.problem };
  }
  if (!review) return { result: 'verified', why: '' };
  const undone = await undoRejected(context, findings, review);
  if (review.verdict === 'RUGGED' && !undone) return { result: 'verified', why: '' };
  if (attempt.objection) return upholdObjection(context, attempt, attempt.objection.failure, undone);
  // Work that was left as the last review saw it has earned no further task.
  const isRepeat =
    stateOf(snapshot.tasks, attempt.rootKey).judgedWork === candidateInHand(context).work && attempt.task.followUpOf;
  const isFinal = review.verdict === 'RUGGED' || isRepeat || rulesFor(attempt.task).measured;
  const followUp = !isFinal && (await addFollowUp(context, attempt, review));
  const brief = review.verdict === 'RUGGED' ? 'the reviewer rejected a change' : `the verdict was ${review.verdict}`;
  // A follow-up's own text has the reason.
  const reason = followUp
    ? 'See the task.'
    : `${review.why}${review.followUp && `\n\nIt asks for this: ${review.followUp}`}`;
  return {
    result: followUp ? 'follow-up' : 'failed',
    why: `${brief}: ${oneLine(review.why, 300)}`,
    brief,
    feedback: `The checks were green, but ${brief}. ${reason}${undone}`,
  };
}

/** Adds the reviewer's tests to the work. As with follow-ups, the first few count as no failure. */
async function upholdObjection(
  context: PhaseContext,
  attempt: Attempt,
  failure: string,
  undone: string,
): Promise<Conclusion> {
  keepObjection(context, attempt);
  await applyObjections(context, { ...attempt, said: null }, 'objected');
  const brief = 'the reviewer wrote a test that fails';
  return {
    result: objectionsTo(context, attempt).length > MAX_FOLLOW_UPS ? 'failed' : 'follow-up',
    why: `${brief}: ${oneLine(attempt.review?.why ?? '', 300)}`,
    brief,
    feedback: `The checks were green, but ${brief}. ${failure}${undone}`,
  };
}

/** Undoes those of the guarded changes that the reviewer rejects by name. Gives what to tell the next agent, or nothing. */
async function undoRejected(
  context: PhaseContext,
  { appeals }: ValidationReport,
  { rejected = [] }: Review,
): Promise<string> {
  const isNamed = (path: string): boolean =>
    rejected.some((one) => `/${path}`.endsWith(`/${one.replace(/^\.\//, '')}`) || one.endsWith(`/${path}`));
  const refused = appeals.filter(({ change }) => change && isNamed(change.path));
  ruleOnAppeals(
    context,
    attemptOf(context),
    refused.flatMap(({ change }) => change?.path ?? []),
  );
  if (refused.length === 0) return '';
  const undone = refused.flatMap(({ change }) => (change ? inverseOf(change) : []));
  const candidate = await revise(context.step, candidateInHand(context), undone, {
    ref: `${attemptRef(context.step)}-allowed`,
  });
  updateTask(context.snapshot.tasks, attemptOf(context).rootKey, { candidate });
  return `\n\nThe reviewer refused this, and it is undone: the agent ${refused.map(({ what }) => what).join('; ')}.`;
}

/** Stores the feedback for the next prompt. Gives what identifies the work. */
async function keepAttempt(context: PhaseContext, attempt: Attempt, { feedback, result }: Conclusion): Promise<string> {
  const { run, step, snapshot } = context;
  const { rootKey } = attempt;
  const candidate = candidateInHand(context);
  step.writeLog('attempt.diff', await workPatch(run, candidate));
  if (feedback) updateTask(snapshot.tasks, rootKey, { feedback });
  if (result === 'follow-up') updateTask(snapshot.tasks, rootKey, { doubts: doubtsAfter(context, attempt) });
  // Interrupted work has not been validated, so the next attempt must still count it as a change.
  if (result !== 'cut') updateTask(snapshot.tasks, rootKey, { handoff: undefined, judgedWork: candidate.work });
  return candidate.work;
}

/** Counts the `[INVALIDATES: …]` notes, in agents' messages and in the plan, since the plan was last written. */
function countInvalidations(context: PhaseContext): number {
  const { run, snapshot } = context;
  const noted = distinct([...snapshot.planning.invalidations, ...readInvalidations(run.plan?.read().text ?? '')]);
  return noted.filter((note) => !snapshot.planning.answeredInvalidations.includes(note)).length;
}
