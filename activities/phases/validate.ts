import { z } from 'zod';
import { distinct } from '../../core/lists.ts';
import type { Validation } from '../../core/status/outcomes.ts';
import { rulesFor } from '../../core/tasks/origins.ts';
import { listSome } from '../../core/text.ts';
import { commandsOf } from '../../project/checks/commands.ts';
import { isTestFile, PROJECT_FILE } from '../../project/checks/file-kinds.ts';
import type { Attempt, ValidationReport } from '../../store/attempt.ts';
import type { Candidate } from '../../store/candidate.ts';
import { candidateSchema } from '../../store/candidate.ts';
import { goalOf } from '../../store/metric.ts';
import { stateOf, updateTask } from '../../store/task-state.ts';
import { currentTasks } from '../../store/tasks.ts';
import type { Change } from '../../system/git/repo.ts';
import { inverseOf } from '../../system/git/repo.ts';
import { LOCKFILE } from '../../system/git/withheld.ts';
import { explainRed, explainRefusals } from '../checks/explain.ts';
import { leaseAt } from '../checks/lease.ts';
import { tooManyPullRequests } from '../records/github.ts';
import { attemptRef, revise } from '../step/candidates.ts';
import { surveyOfWork } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { attemptOf, candidateInHand } from '../step/context.ts';
import { findObstacle } from '../step/folder.ts';
import { requiredFailure, verifyChecks } from '../verify/checks.ts';
import type { Inspection } from '../verify/guards.ts';
import { inspect } from '../verify/guards.ts';
import { addMeasurement, measureLine } from '../verify/metric.ts';
import { applyObjections, findUnmet, objectionsTo, pathsOf } from '../verify/objections.ts';
import { addPictures } from '../verify/pictures.ts';
import { mayProveBesideReview } from '../verify/proof/beside-review.ts';
import { addProofs } from '../verify/proof.ts';
import { adviceOnDenial, isStoppedByDenial } from './denials.ts';
import { stillFallsShort } from './holdout.ts';

/** Judges the candidate in hand, from the cheapest verifier to the dearest: the guards, the checks, the pages, the metric, the proof. */
export async function validate(context: PhaseContext): Promise<Validation> {
  const { run, step, snapshot } = context;
  const attempt = attemptOf(context);
  const { task, rootKey } = attempt;
  const rules = rulesFor(task);
  step.emit('validate', { type: 'phase', phase: 'validate' });
  attempt.obstacle ??= (await findObstacle(context)) ?? undefined;
  if (attempt.obstacle) return { kind: 'interrupted' };

  const pleas = await applyObjections(context, attempt, 'tested');
  const whole = candidateInHand(context);
  const { manifest } = stateOf(snapshot.tasks, rootKey);
  const inspection = await inspect(whole, {
    definition: run.definition,
    attempt,
    tasks: currentTasks(context),
    manifest,
  });
  const { changes } = inspection;
  const appeals = [...inspection.appeals, ...pleas];
  const drift = inspection.drift.filter((path) => !pathsOf(objectionsTo(context, attempt)).includes(path));
  const without = (name: string, left: readonly Change[]): Promise<Candidate> =>
    step.once(name, candidateSchema, () =>
      revise(step, whole, left.map(inverseOf), { ref: `${attemptRef(step)}-${name}` }),
    );
  const report: ValidationReport = {
    candidate: await without('declared', inspection.undeclared),
    changes,
    undeclared: inspection.undeclared.map(({ path }) => path),
    appeals,
    askedFor: inspection.askedFor,
    drift,
    changesTests: inspection.editsTests || appeals.length > 0 || inspection.changesSetup,
    checks: [],
    problem: null,
    unfinished: false,
  };
  attempt.findings = report;
  if (report.undeclared.length > 0)
    attempt.remarks.push(
      `Your manifest left out ${listSome(report.undeclared)}, so the checks ran without those changes.`,
    );
  if (drift.length > 0 && !run.candidate)
    run.warn(`drift: ${task.id} changed ${listSome(drift)}, outside its files/areas`);
  attempt.refusals = distinct([...attempt.refusals, ...inspection.refusals]);
  if (attempt.refusals.length > 0) {
    updateTask(snapshot.tasks, rootKey, { candidate: await without('allowed', inspection.undo) });
    report.problem = explainRefusals(attempt.refusals);
    return { kind: 'red' };
  }

  if (rules.createsSuite)
    attempt.suite = await step.once('suite', z.string().nullable(), async () => {
      await (await leaseAt(step, 'work', 'check', report.candidate.commit)).show();
      return commandsOf(run.definition, undefined, surveyOfWork(run)).suite;
    });
  const checked = await verifyChecks(context, attempt, 'check', report.candidate);
  if (checked.candidate.commit !== report.candidate.commit) {
    report.changes = await run.repo.changes(whole.base, checked.candidate.commit);
    if (report.undeclared.length === 0) updateTask(snapshot.tasks, rootKey, { candidate: checked.candidate });
  }
  Object.assign(report, checked);
  if (report.checks.some(({ interrupted }) => interrupted)) return { kind: 'interrupted' };
  const failedSetup = report.checks.find(({ isSetup }) => isSetup);
  if (failedSetup && !changes.some(({ path }) => PROJECT_FILE.test(path) || LOCKFILE.test(path))) {
    attempt.obstacle = failedSetup.breaks;
    return { kind: 'interrupted' };
  }

  report.problem =
    problemWith(context, attempt, report, inspection) ??
    (rules.landsPullRequests ? await tooManyPullRequests(run) : null);
  const unstarted = await addPictures(context, attempt, report);
  report.problem ??= unstarted;
  const goal = rules.measured && !report.problem ? goalOf(run.definition) : null;
  if (goal) {
    attempt.obstacle = (await measureLine(context, goal, whole.base)) ?? undefined;
    if (!attempt.obstacle) report.problem = await addMeasurement(context, goal, report);
  }
  if (step.isInterrupted()) attempt.obstacle = undefined;
  if (step.isInterrupted() || attempt.obstacle) return { kind: 'interrupted' };
  attempt.isDenied = isStoppedByDenial(context, attempt, report);
  updateTask(snapshot.tasks, rootKey, { denied: attempt.denied });
  if (attempt.isDenied) {
    attempt.obstacle = adviceOnDenial(context, attempt);
    return { kind: 'red' };
  }
  if (report.problem) return { kind: report.unfinished ? 'unfinished' : 'red' };
  // Of several candidates, only the one that is taken needs a proof.
  const needsProof = !run.candidate && !rules.measured;
  report.isProvenBesideReview = needsProof && (await mayProveBesideReview(context, attempt, report.changes));
  if (needsProof && !report.isProvenBesideReview) await addProofs(context, attempt, report);
  if (step.isInterrupted()) return { kind: 'interrupted' };
  attempt.isGreen = true;
  if (attempt.acceptedBy !== undefined) return { kind: 'green', judged: false, reviewed: false };
  return { kind: 'green', judged: task.judge !== null, reviewed: run.options.review === 'agent' && rules.reviewed };
}

function problemWith(
  context: PhaseContext,
  attempt: Attempt,
  report: ValidationReport,
  { editsTests }: Inspection,
): string | null {
  const { run, snapshot } = context;
  const { options } = run;
  const { task, suite, said, gates } = attempt;
  const { openEnded, createsSuite } = rulesFor(task);
  const worked = report.changes.length > 0;
  const red = requiredFailure(attempt, report.checks, snapshot.checks.suite.green);
  if (red) {
    if (!worked && red.command === (task.validation ?? suite))
      updateTask(snapshot.tasks, attempt.rootKey, { failedBeforeWork: true });
    report.unfinished = openEnded && !gates.includes(red.command);
    const idle = worked ? '' : '\n\nThe attempt changed no file.';
    return `${explainRed(red)}${idle}${said?.promised ? '\n\nThe promise was refused: it counts only once the checks agree.' : ''}`;
  }
  const unmet = findUnmet(context, attempt, report.checks);
  if (unmet) return unmet;
  if (createsSuite && !suite) {
    return 'There is still no test command to be found. Add a "test" script to package.json, a "test" target to a Makefile, tests for pytest, Go, Cargo, Maven or Gradle, or a check.sh.';
  }
  const { passed: before } = snapshot.checks.suite;
  const result = report.checks.find(({ command }) => command === suite);
  if (result?.lost && options.review === 'agent')
    report.appeals.push({ change: null, what: `left these tests out of the run: ${listSome(result.lost, 20)}` });
  // Where the runner names no tests, their number stands in.
  const now = result?.green && !result.tests ? result.passed : null;
  const isExplained = editsTests || report.appeals.some(({ change }) => change && isTestFile(change.path));
  if (before !== null && now !== null && now < before && !isExplained) {
    const what = `made \`${suite}\` pass ${now} tests, where it passed ${before}`;
    if (options.review !== 'agent') return explainRefusals([`it ${what}`]);
    report.appeals.push({ change: null, what });
  }
  if (said?.asksForPerson && !attempt.checkIsOwn && !task.judge && attempt.acceptedBy === undefined)
    return 'The attempt asked for a person, and no check of its own shows that the task is finished, so it stays open.';
  if (!worked && !mayBeUnchanged(context, attempt)) {
    return `The attempt changed nothing, so saying that the task is finished was refused: ${report.checks.length > 0 ? 'checks that were green anyway prove nothing about it' : 'there is no work to verify'}. Do the task.`;
  }
  if (openEnded && options.completionPromise && !said?.promised && attempt.acceptedBy === undefined) {
    report.unfinished = true;
    return 'The last message made no promise, so the task goes on. Quoting, denying or announcing the promise is refused: it must stand on a line of its own.';
  }
  return null;
}

/** An unchanged tree closes a task only if a reviewer looks, or if a check that is the task's alone is green. */
function mayBeUnchanged(context: PhaseContext, { task, rootKey, checkIsOwn, suite }: Attempt): boolean {
  const { run, snapshot } = context;
  if (rulesFor(task).measured || (task.origin === 'scenarios' && stillFallsShort(context))) return false;
  if (rulesFor(task).mayChangeNothing || checkIsOwn || task.judge || run.options.review === 'agent') return true;
  // A person may have done the work, or put right what broke a task that was done, while the run was paused.
  const hasCheck = task.validation !== null || (rulesFor(task).openEnded && suite !== null);
  return hasCheck && Boolean(stateOf(snapshot.tasks, rootKey).failedBeforeWork);
}
