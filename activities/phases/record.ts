import * as z from 'zod';
import { type Review, readInvalidations } from '../../core/answers.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import { rulesFor } from '../../core/origins.ts';
import type { Interruption, Recorded } from '../../core/outcomes.ts';
import type { Ending } from '../../core/status.ts';
import { countDone, isOpen } from '../../core/task.ts';
import { oneLine } from '../../core/text.ts';
import type { Attempt, ValidationReport } from '../../store/attempt.ts';
import { backlogOf, currentTasks } from '../../store/tasks.ts';
import { digest } from '../../system/disk/digest.ts';
import { packCommitsSince } from '../../system/git/packing.ts';
import { fingerprint } from '../../system/git/repo.ts';
import { keepChanges } from '../../system/workspace.ts';
import { requiredFailure } from '../checks/attempt.ts';
import { explainRefusals, signatureOf } from '../checks/explain.ts';
import { workPatch } from '../records/diff.ts';
import { type Conclusion, writeEntry } from '../records/entry.ts';
import { deployBlocker } from '../records/github.ts';
import { takeStopFile } from '../records/stop-file.ts';
import { findObstacle } from '../step/obstacles.ts';
import { currentWork, followCommits, undoWork } from './agent-work.ts';
import { attemptRef, commitVerified } from './commit-task.ts';
import { attemptOf, type PhaseContext } from './context.ts';
import { noteForPerson } from './decided.ts';
import { addFollowUp } from './follow-up.ts';
import { retireNotes } from './notes.ts';

/** In iterations. */
const PACKED_EVERY = 50;

/** Ticks the plan and commits if the work is verified, keeps the attempt if not, and writes the records either way. */
export async function record(context: PhaseContext, interruption: Interruption | null): Promise<Recorded> {
  const { run, step, facts } = context;
  const attempt = attemptOf(context);
  const rules = rulesFor(attempt.task);
  step.emit('record', { type: 'phase', phase: 'record' });
  const stop = await takeStopFile(step, 'after');
  const blocker = await deployBlocker(run);
  // Once the plan is ticked, a repeated activity must get to the commit, which either keeps the tick or takes it back.
  const isTicked = step.cached('ticked', z.boolean()) !== null;
  if (!isTicked) await followCommits(context);
  const obstacle =
    attempt.obstacle ?? (isTicked ? null : await findObstacle(step, run.workspace.repo)) ?? unreadablePlan(context);
  const isCut = Boolean(obstacle || (interruption && !interruption.counts));
  noteForPerson(context, attempt, isCut);
  const judged: Conclusion = obstacle
    ? { result: 'cut', why: obstacle, obstacle }
    : await judgeIteration(context, attempt, interruption);
  const conclusion = judged.result === 'verified' ? await commitVerified(context, attempt, blocker) : judged;
  const verified = conclusion.result === 'verified';
  if (verified) retireNotes(context);
  const tasks = obstacle ? [attempt.task] : currentTasks(context);
  const work = verified ? '' : await keepAttempt(context, attempt, conclusion);
  if (!verified && !obstacle) Object.assign(facts, await writeEntry(step, facts, attempt, conclusion, blocker));
  if (step.iteration % PACKED_EVERY === 0) await packCommitsSince(run.workspace.repo, run.definition.start.sha);

  const remaining = tasks.filter(isOpen).length;
  const claimed = (stop && 'claim' in stop) || (attempt.said?.promised && !rules.openEnded);
  const claim =
    claimed && remaining > 0
      ? [
          `Your claim to be finished (DONE) was refused: the engine decides that, and ${remaining} of the tasks are not verified.`,
        ]
      : [];
  if (conclusion.result !== 'cut') facts.remarks = distinct([...attempt.remarks, ...claim]).slice(0, 10);
  const changed = verified || work !== (facts.lastWork ?? fingerprint([]));
  // Interrupted work has not been validated, so the next attempt must still count it as a change.
  if (conclusion.result !== 'cut') facts.lastWork = verified ? null : work;
  const takenIn = attempt.findings?.changes.flatMap(({ path }) => (run.journal.leftOut.has(path) ? path : []));
  step.emit('recorded', {
    type: 'recorded',
    result: conclusion.result,
    why: conclusion.why,
    commit: conclusion.commit ?? null,
    takenIn: verified && takenIn?.length ? takenIn : undefined,
    ...countDone(tasks),
  });

  const red = attempt.findings && requiredFailure(attempt, attempt.findings.checks, facts.suite.green);
  const forPerson = conclusion.obstacle ?? blocker;
  const ending: Ending | null =
    stop && 'ending' in stop && !(attempt.isDenied && stop.ending.state === 'escalated')
      ? stop.ending
      : forPerson
        ? { state: 'escalated', reason: oneLine(forPerson, 1000) }
        : null;
  if (stop && 'ending' in stop && stop.ending.state === 'escalated' && !verified)
    facts.questions[attempt.rootKey] = oneLine(stop.ending.reason, 600);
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
      (!attempt.task.judge &&
        Boolean(attempt.findings?.checks.some(({ command }) => !run.definition.learned.gates.includes(command)))),
    provisional: rules.provisional,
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
  const { facts } = context;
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
    const red = refusals.length === 0 ? requiredFailure(attempt, findings.checks, facts.suite.green) : undefined;
    const why = red
      ? `\`${oneLine(red.command, 100)}\` ${red.breaks ? `is worse than before. ${oneLine(red.breaks.replace(/:\n\n- /g, ': ').replace(/\n- /g, '; '), 250)}` : `is red (${red.summary})`}`
      : oneLine(findings.problem.split('\n\n')[0] ?? '', 400);
    return { result: findings.unfinished ? 'unfinished' : 'failed', why, feedback: findings.problem };
  }
  if (!review) return { result: 'verified', why: '' };
  const undone = await undoRejected(context, findings, review);
  if (review.verdict === 'RUGGED' && !undone) return { result: 'verified', why: '' };
  const followUp = review.verdict !== 'RUGGED' && (await addFollowUp(context, attempt, review));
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

/** Undoes those of the guarded changes that the reviewer rejects by name. Gives what to tell the next agent, or nothing. */
async function undoRejected(
  context: PhaseContext,
  { testChanges }: ValidationReport,
  { rejected = [] }: Review,
): Promise<string> {
  const isNamed = (path: string): boolean =>
    rejected.some((one) => `/${path}`.endsWith(`/${one.replace(/^\.\//, '')}`) || one.endsWith(`/${path}`));
  const refused = testChanges.filter(({ change }) => change && isNamed(change.path));
  if (refused.length === 0) return '';
  await undoWork(
    context,
    refused.flatMap(({ change }) => change ?? []),
    'the reviewer did not accept this change, so it was undone',
  );
  return `\n\nThe reviewer refused this, and it is undone: the agent ${refused.map(({ what }) => what).join('; ')}.`;
}

/** Snapshots work that is not verified, and stores the feedback for the next prompt. Gives the work's fingerprint. */
async function keepAttempt(context: PhaseContext, attempt: Attempt, { feedback, result }: Conclusion): Promise<string> {
  const { run, workspace, step, facts } = context;
  const work = await currentWork(context);
  await keepChanges(
    workspace,
    attemptRef(context),
    work.head,
    work.changes,
    `An attempt at ${attempt.task.id} that is not verified`,
  );
  step.writeLog('attempt.diff', await workPatch(run, work));
  if (feedback) facts.feedback[attempt.rootKey] = feedback;
  if (result !== 'cut') facts.handoff = null;
  return fingerprint(work.changes);
}

/** Counts the `[INVALIDATES: …]` notes, in agents' messages and in the plan, since the plan was last written. */
function countInvalidations(context: PhaseContext): number {
  const { run, facts } = context;
  const noted = distinct([...facts.invalidations, ...readInvalidations(run.plan?.read().text ?? '')]);
  return noted.filter((note) => !facts.answeredInvalidations.includes(note)).length;
}
