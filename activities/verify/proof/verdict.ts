import { basename } from 'node:path';
import {
  AS_A_WHOLE,
  compareRuns,
  isWhole,
  ownNameOf,
  SEPARATOR,
  type TestResults,
} from '../../../core/tasks/test-results.ts';
import { SOURCE } from '../../../project/checks/file-kinds.ts';
import { ASSERTION, CRASH, MISSING, NOT_COMPILED } from './output.ts';

// Compares a run of a command without the change, or on a mutant, with the control: the same run with the change.

export interface Observation extends TestResults {
  green: boolean;
  /** It exited 0, and selected no tests. */
  empty: boolean;
  hung: boolean;
  output: string;
}

/** Whether a test's failure can be evidence. */
export type Counts = (test: string) => boolean;

export type Verdict =
  /** `tests` is empty where the command failed, and named no test that did. */
  | { kind: 'fails'; tests: string[] }
  /** The tests did not load, compile or run, which says nothing of what they assert. */
  | { kind: 'not-run' }
  | { kind: 'passes' }
  | { kind: 'unknown' };

const isUnloadable = ({ output }: Observation): boolean => MISSING.test(output) || NOT_COMPILED.test(output);
const namesAny = ({ passed, failed }: TestResults): boolean => passed.length + failed.length > 0;

/** The tests that ran and failed, and that pass in the control. */
function failuresOf(run: Observation, control: TestResults): string[] {
  const [passes, fails] = [new Set(control.passed), new Set(control.failed)];
  // A name may hold a time or a random number.
  const mended = new Set(compareRuns(run, control).mended);
  return run.failed.filter((name) => {
    if (!isWhole(name)) return mended.has(name);
    if (fails.has(name) || isUnloadable(run)) return false;
    // A file may be a script of plain assertions, and a test with subtests may have assertions of its own.
    if (!name.includes(SEPARATOR)) return passes.has(name) && ASSERTION.test(run.output);
    const group = name.slice(0, -AS_A_WHOLE.length);
    return control.passed.some((one) => one.startsWith(`${group}/`) || one.startsWith(group + SEPARATOR));
  });
}

/** The tests that pass in the control, and did not run. */
export function notRunIn(run: TestResults, control: TestResults): string[] {
  const ran = new Set([...run.passed, ...run.failed]);
  return control.passed.filter((name) => !ran.has(name));
}

/** Without `hasNewTests`, a check that names no tests may be a compiler, whose errors are what the task mends. */
export function judgeWithout(
  without: Observation,
  control: Observation,
  counts: Counts,
  hasNewTests: boolean,
): Verdict {
  const tests = failuresOf(without, control).filter(counts);
  if (tests.length > 0) return { kind: 'fails', tests };
  if (!control.green && control.passed.length === 0) return { kind: 'unknown' };
  if (control.green && !without.green && without.failed.length === 0) {
    const hasRun = namesAny(without) || !namesAny(control) || without.hung || CRASH.test(without.output);
    const isLoaded = hasNewTests || namesAny(control) ? !isUnloadable(without) : !MISSING.test(without.output);
    return hasRun && isLoaded && !without.empty ? { kind: 'fails', tests: [] } : { kind: 'not-run' };
  }
  const isUnloaded = without.failed.some((name) => isWhole(name) && !control.failed.includes(name));
  if (isUnloaded || notRunIn(without, control).some(counts)) return { kind: 'not-run' };
  return { kind: without.green || without.failed.length > 0 ? 'passes' : 'unknown' };
}

/** A mutant that does not compile, or with which the tests never end, is `unknown`. */
export function judgeMutant(mutant: Observation, control: Observation): Verdict {
  const tests = failuresOf(mutant, control);
  if (tests.length > 0) return { kind: 'fails', tests };
  const failsAsBefore = mutant.failed.length > 0 && mutant.failed.every((name) => control.failed.includes(name));
  if (mutant.green || (failsAsBefore && notRunIn(mutant, control).length === 0)) return { kind: 'passes' };
  const hasFailed = control.green && mutant.failed.length === 0 && !mutant.hung && !mutant.empty;
  // Where tests have names and none has failed, it may be a linter in the same command that objects.
  const isTests = !isUnloadable(mutant) && (!namesAny(control) || CRASH.test(mutant.output));
  return hasFailed && isTests ? { kind: 'fails', tests: [] } : { kind: 'unknown' };
}

/** Whether a test is in one of these files. Where its name does not give its file, a file that has the name counts. */
export function isInFiles(test: string, files: readonly { path: string; text: string }[]): boolean {
  const name = test.replace(AS_A_WHOLE, '');
  const [first = ''] = name.split(/ > |::/);
  // A snapshot is named after its test file.
  if (SOURCE.test(first) && !/\s/.test(first) && (first !== name || isWhole(test)))
    return files.some(({ path }) => `/${path}`.endsWith(`/${first}`) || basename(path) === `${basename(first)}.snap`);
  const own = ownNameOf(name).replace(/^(Test\w*)\/.*|^(?:\w+\.)+(\w+).*|^(\w+)[[(].*/, '$1$2$3');
  return files.some(({ text }) => text.includes(own));
}
