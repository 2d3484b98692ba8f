import { basename } from 'node:path';
import { distinct } from '../../core/lists.ts';
import { compareRuns } from '../../core/tasks/test-results.ts';
import { listSome, oneLine } from '../../core/text.ts';
import type { Attempt, CheckResult, ValidationReport } from '../../store/attempt.ts';
import { candidateSchema } from '../../store/candidate.ts';
import type { Objection } from '../../store/objection.ts';
import { stateOf, updateTask } from '../../store/task-state.ts';
import { readTestsById } from '../../store/tests.ts';
import { type Change, inverseOf } from '../../system/git/repo.ts';
import { findTestChanges } from '../guards/tests.ts';
import { attemptRef, revise } from '../step/candidates.ts';
import { candidateInHand, type PhaseContext } from '../step/context.ts';

// Keeps the tests that reviewers have objected with in a task's work, and hears appeals against them.

type Appeal = ValidationReport['appeals'][number];

export function objectionsTo({ snapshot }: PhaseContext, { rootKey }: Attempt): Objection[] {
  return stateOf(snapshot.tasks, rootKey).objections ?? [];
}

export function pathsOf(objections: readonly Objection[]): string[] {
  return objections.flatMap(({ files }) => files.map(({ path }) => path));
}

/**
 * Puts back each of those tests that the work in hand lacks or has weakened. Where the implementer has spoken against
 * one, the change stays and is given as an appeal. `name` tells this use from the step's others.
 */
export async function applyObjections(context: PhaseContext, attempt: Attempt, name: string): Promise<Appeal[]> {
  const { run, step, snapshot } = context;
  const objections = objectionsTo(context, attempt);
  if (objections.length === 0) return [];
  const work = candidateInHand(context);
  const { text = '', appeal: plea } = attempt.said ?? {};
  const isNamedIn = (words: string, one: Objection): boolean =>
    pathsOf([one]).some((path) => words.includes(basename(path)));
  const pleadedAgainst = plea ? (objections.findLast((one) => isNamedIn(plea, one)) ?? objections.at(-1)) : undefined;

  const appeals: Appeal[] = [];
  const edits: Change[] = [];
  for (const objection of objections) {
    const paths = pathsOf([objection]);
    const since = (await run.repo.changes(objection.commit, work.commit)).filter(
      ({ path, before }) => !before || paths.includes(path),
    );
    const weakened = (await findTestChanges(run.repo, since)).filter(({ change }) => paths.includes(change.path));
    const isSpokenOf = weakened.length > 0 && (isNamedIn(text, objection) || /\bappeal/i.test(text));
    if (!objection.isUpheld && (objection === pleadedAgainst || isSpokenOf))
      objection.appeal = oneLine(plea ?? text, 600);
    if (objection.appeal === undefined) {
      edits.push(...weakened.map(({ change }) => inverseOf(change)));
      continue;
    }
    // An appeal that leaves the tests as they are asks for them to be taken out.
    const untouched = objection.files.filter(({ path }) => !since.some((one) => one.path === path));
    const removals = weakened.length > 0 ? [] : untouched.map(inverseOf);
    edits.push(...removals);
    for (const { change, what } of [...weakened, ...removals.map((change) => ({ change, what: 'set aside' }))])
      appeals.push({ change, what: `${what} the reviewer's test ${change.path}`, since: objection.commit });
  }

  const restored = edits.map(({ path }) => path).filter((path) => !appeals.some(({ change }) => change?.path === path));
  if (restored.length > 0 && attempt.said) {
    step.logDecision(
      `${name}/restored`,
      `the reviewer's test ${listSome(restored)} was changed or missing, and is put back`,
    );
    attempt.remarks.push(`The reviewer's test ${listSome(restored)} was put back as the reviewer wrote it.`);
  }
  const candidate = await step.once(name, candidateSchema, () =>
    revise(step, work, edits, { ref: `${attemptRef(step)}-${name}` }),
  );
  const { manifest } = stateOf(snapshot.tasks, attempt.rootKey);
  updateTask(snapshot.tasks, attempt.rootKey, {
    candidate,
    manifest: manifest && distinct([...manifest, ...pathsOf(objections)]),
  });
  return appeals;
}

/** Says which of those tests no longer run. One that fails has made its check red already. */
export function findUnmet(context: PhaseContext, attempt: Attempt, checks: readonly CheckResult[]): string | null {
  const unmet = objectionsTo(context, attempt).flatMap(({ command, names, appeal }) => {
    const result = checks.find((one) => one.command === command);
    if (!result || appeal !== undefined) return [];
    const now = readTestsById(context.run, result.tests) ?? { passed: [], failed: [] };
    const { broken, vanished } = compareRuns({ passed: names, failed: [] }, now, context.snapshot.checks);
    return [...broken, ...vanished];
  });
  return unmet.length > 0 ? `The reviewer's tests must run and pass, and these did not: ${listSome(unmet, 20)}.` : null;
}

/** After a review, an appeal that it has not rejected ends its objection. `rejected` are the paths that it has. */
export function ruleOnAppeals(context: PhaseContext, attempt: Attempt, rejected: readonly string[]): void {
  const heard = attempt.findings?.appeals.map(({ since }) => since) ?? [];
  const objections = objectionsTo(context, attempt).flatMap(({ appeal: _, ...one }) => {
    if (!heard.includes(one.commit)) return [one];
    return pathsOf([one]).some((path) => rejected.includes(path)) ? [{ ...one, isUpheld: true }] : [];
  });
  updateTask(context.snapshot.tasks, attempt.rootKey, { objections });
}

/** Makes the tests that this attempt's review has brought a part of the task's checks. */
export function keepObjection(context: PhaseContext, attempt: Attempt): void {
  if (!attempt.objection) return;
  const { failure: _, ...objection } = attempt.objection;
  // A file that holds earlier ones has them whole, so it now stands for those too.
  const earlier = objectionsTo(context, attempt).map((one) => ({
    ...one,
    files: one.files.filter(({ path }) => !pathsOf([objection]).includes(path)),
  }));
  updateTask(context.snapshot.tasks, attempt.rootKey, { objections: [...earlier, objection] });
}
