import { relative, resolve } from 'node:path';
import type { Checkout } from '../../checkouts/checkout.ts';
import { distinct } from '../../core/lists.ts';
import { compareRuns } from '../../core/tasks/test-results.ts';
import { lastChars, listSome, oneLine } from '../../core/text.ts';
import { isTestFile } from '../../project/checks/file-kinds.ts';
import type { Attempt, CheckResult, ValidationReport } from '../../store/attempt.ts';
import type { Objection, ReviewersTests } from '../../store/objection.ts';
import { currentTasks } from '../../store/tasks.ts';
import { readTestsById } from '../../store/tests.ts';
import type { TakenTests } from '../../store/verdicts.ts';
import type { Change, Repo } from '../../system/git/repo.ts';
import { grammarOf, parserOf } from '../../system/syntax.ts';
import { runCheck } from '../checks/check.ts';
import { leaseAt } from '../checks/lease.ts';
import { findTestChanges } from '../guards/tests.ts';
import { attemptRef, revise } from '../step/candidates.ts';
import { changesIn, secretsIn } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { inspect } from './guards.ts';

// The tests with which a reviewer objects. They count only if the project's own commands run them, and they fail.

const MOST_NAMES = 50;

/** Takes the named files out of the reviewer's checkout, and nothing else. */
export async function takeTests(
  context: PhaseContext,
  attempt: Attempt,
  checkout: Checkout,
  named: readonly string[],
): Promise<TakenTests> {
  const { run, step } = context;
  const { candidate, appeals } = attempt.findings as ValidationReport;
  const { repo, workdir } = checkout;
  const { changes } = await changesIn(run, checkout, candidate.commit);
  const files: Change[] = [];
  for (const name of named) {
    const paths = [workdir, repo.info.root].map((folder) => relative(repo.info.root, resolve(folder, name)));
    const file = changes.find(({ path, after }) => paths.includes(path) && after?.startsWith('100'));
    if (!file) return { problem: `${name} is no file that you wrote or changed, or git ignores it.` };
    if (!isTestFile(file.path)) return { problem: `${name} is not named or placed as a test is.` };
    if (await gainsSyntaxError(repo, file)) return { problem: `${name} has a syntax error.` };
    files.push(file);
  }
  const [secret] = await secretsIn(run, repo, candidate.commit, files);
  if (secret) return { problem: `${secret.path} looks as if it holds a secret.` };
  const [weakened] = await findTestChanges(repo, files);
  if (weakened) return { problem: `${weakened.change.path} alters or silences other tests. Only add to them.` };

  const tested = await revise(step, candidate, files, { checkout, ref: `${attemptRef(step)}-objection` });
  const rules = { definition: run.definition, attempt, tasks: currentTasks(context), manifest: undefined };
  const found = await inspect(tested, rules);
  const isKnown = ({ what }: { what: string }): boolean => appeals.some((one) => one.what === what);
  const guarded = [...found.undo, ...found.appeals.flatMap((one) => (isKnown(one) ? [] : (one.change ?? [])))];
  const refused = guarded.find(({ path }) => files.some((file) => file.path === path));
  return refused ? { problem: `${refused.path} changes what a check runs.` } : { files, commit: tested.commit };
}

async function gainsSyntaxError(repo: Repo, { path, before, after }: Change): Promise<boolean> {
  const grammar = grammarOf(path);
  if (!grammar) return false;
  const parse = await parserOf(grammar);
  return parse(await repo.content(after)).hasErrors && !parse(await repo.content(before)).hasErrors;
}

/** Runs the checks that may find the tests, up to the first in which one of them fails. */
export async function tryTests(
  { run, step, snapshot }: PhaseContext,
  { task, suite, findings }: Attempt,
  tests: ReviewersTests,
): Promise<(Omit<Objection, 'why'> & { result: CheckResult }) | { problem: string }> {
  const { candidate, checks } = findings as ValidationReport;
  const name = `objection-${tests.commit.slice(0, 7)}`;
  const lease = await leaseAt(step, 'work', name, tests.commit, { base: candidate.base });
  const mayFind = checks.filter((one) => one.tests || (one.green && [suite, task.validation].includes(one.command)));
  const outputs: string[] = [];
  let wereFound = false;
  for (const earlier of mayFind) {
    const { command } = earlier;
    const options = { runsTests: command === suite, occasion: "with the reviewer's tests" };
    const result = await runCheck(step, lease, name, command, options);
    if (result.interrupted || result.isSetup) return { problem: 'They could not be run.' };
    const [before, now] = [readTestsById(run, earlier.tests), readTestsById(run, result.tests)];
    const {
      newlyFailing = [],
      broken = [],
      added = 0,
    } = before && now ? compareRuns(before, now, snapshot.checks) : {};
    // An assertion that is added to an old test fails under that test's name.
    const names = distinct([...newlyFailing, ...(tests.files.some((file) => file.before) ? broken : [])]);
    if (before ? names.length > 0 : !result.green)
      return { ...tests, command, names: names.slice(0, MOST_NAMES), result };
    wereFound ||= added > 0;
    if (earlier.green && !result.green) outputs.push(lastChars(result.output, 1500));
  }
  const commands = listSome(mayFind.map(({ command }) => `\`${oneLine(command, 200)}\``)) || 'no command';
  const outcome = wereFound ? 'They passed' : 'They passed or were not found';
  return { problem: [`${outcome} when the engine ran ${commands}.`, ...outputs].join('\n\n') };
}
