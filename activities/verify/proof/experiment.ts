import { distinct } from '../../../core/lists.ts';
import { AS_A_WHOLE } from '../../../core/tasks/test-results.ts';
import { oneLine } from '../../../core/text.ts';
import { isTestFile, SOURCE } from '../../../project/checks/file-kinds.ts';
import { MOST_PROVING_TESTS, type Proof, UNSHOWN } from '../../../store/proof.ts';
import type { Change, Repo } from '../../../system/git/repo.ts';
import type { Purpose } from '../../step/checkouts.ts';
import type { Step } from '../../step/step.ts';
import { canMutate, type Mutant, mutantsOf } from './mutants.ts';
import { ASSERTION, failureIn, MISSING } from './output.ts';
import { observationOf, observe, type Trial, testsOf, type Version } from './trials.ts';
import { type Counts, judgeMutant, judgeWithout, notRunIn, type Observation, type Verdict } from './verdict.ts';

const MOST_MUTANTS = 4;
const MOST_PARSED_FILES = 50;

/** A piece of work that is to be proven. */
export interface Subject {
  /** Begins the names of its runs, since a step may prove two pieces of work. */
  prefix: string;
  /** The checkout of its runs. */
  purpose: Purpose;
  /** The last verified commit. */
  base: string;
  /** The commit without the work. */
  from: string;
  changes: readonly Change[];
  /** The changes that stay when the work is taken away: its tests. */
  kept: readonly Change[];
  /** The text of the changed tests. */
  testText: string;
  /** The tests that passed on `base`. */
  passedBefore: ReadonlySet<string>;
  counts: Counts;
}

interface Runs {
  trial: Trial;
  without: Observation;
  control: Observation;
}

type FileMutant = Mutant & { change: Change };

/** Makes trials one by one, and then draws the conclusion from them. */
export class Experiment {
  private proof: Proof | null = null;
  /** The trials in which the tests could not be run without the change. */
  private readonly open: Runs[] = [];
  /** One test failed for want of new code, and another failed an assertion. It counts unless a mutant is noticed. */
  private fallback: Proof | null = null;
  private mutants: FileMutant[] | undefined;

  constructor(
    private readonly step: Step,
    private readonly subject: Subject,
  ) {}

  get isProven(): boolean {
    return this.proof !== null;
  }

  /** Runs a command without the change and, unless that went as well as in the work checkout, with it. */
  async make(trial: Trial): Promise<Verdict['kind']> {
    const { kept, changes, counts, passedBefore } = this.subject;
    const without = await this.run(trial, { name: 'without-change', words: 'without the change', changes: kept });
    if (!without) return 'unknown';
    const now = testsOf(this.step, trial.check);
    const failsNow = new Set(now.failed);
    const failsAsNow = ({ failed }: Observation): boolean => failed.every((name) => failsNow.has(name));
    const hasRunNewTests = notRunIn(without, now).every((name) => passedBefore.has(name));
    const hasEnded = without.green || (without.failed.length > 0 && notRunIn(without, now).length === 0);
    if (hasEnded && hasRunNewTests && failsAsNow(without)) return 'passes';

    const control = await this.run(trial, { name: 'with-change', words: 'with the change', changes });
    if (!control) return 'unknown';
    const verdict = judgeWithout(without, control, counts, kept.length > 0);
    if (verdict.kind === 'passes' && !failsAsNow(control)) return 'unknown';
    if (verdict.kind === 'fails') {
      const how = trial.isSuite && verdict.tests.length > 0 ? 'test' : 'check';
      const proof = provenBy(how, trial, verdict.tests, without);
      // A test that imports in its own body has a name, though it too has only failed to load.
      if (!MISSING.test(without.output) || !(await this.addsCode())) {
        this.proof = proof;
        return 'fails';
      }
      if (ASSERTION.test(without.output) && !ASSERTION.test(control.output)) this.fallback ??= proof;
    } else if (verdict.kind !== 'not-run') return verdict.kind;
    this.open.push({ trial, without, control });
    return 'not-run';
  }

  /** `suite` is the whole test command, which has the last word on whether a function is untested. */
  async conclude(suite: Trial | undefined): Promise<Proof> {
    if (this.proof || this.open.length === 0) return this.proof ?? UNSHOWN;
    const untested: string[] = [];
    for (const [index, mutant] of (await this.changedFunctions()).slice(0, MOST_MUTANTS).entries()) {
      const fate = await this.tryMutant(mutant, `mutant-${index + 1}`, suite);
      if (fate === 'passes') untested.push(oneLine(mutant.name, 200));
      // Each further one might take as long as a check may.
      if (fate === 'hangs') break;
    }
    return { ...(this.proof ?? this.fallback ?? UNSHOWN), untested: distinct(untested) };
  }

  private async tryMutant(
    { name: emptied, text, change }: FileMutant,
    name: string,
    suite: Trial | undefined,
  ): Promise<Verdict['kind'] | 'hangs'> {
    const blob = await this.step.run.repo.git(['hash-object', '-w', '--stdin'], { input: text });
    const mutated = { ...change, after: `${change.after?.slice(0, 6)} ${blob}` };
    const changes = this.subject.changes.map((one) => (one === change ? mutated : one));
    const version = { name, words: `with ${oneLine(emptied, 80)} emptied`, changes };
    let isNoticed = false;
    for (const { trial, without, control } of this.open) {
      const seen = await this.run(trial, version);
      if (!seen || seen.hung) return seen ? 'hangs' : 'unknown';
      const verdict = judgeMutant(seen, control);
      if (verdict.kind === 'passes') continue;
      if (verdict.kind !== 'fails') return 'unknown';
      isNoticed = true;
      // A test that passes without the change shows only that the function was of use before.
      const tests = verdict.tests.filter((test) => this.subject.counts(test) && !without.passed.includes(test));
      if (tests.length === 0 && verdict.tests.length > 0) continue;
      const proof = provenBy('mutant', trial, tests, seen);
      const all = distinct([...(this.proof?.tests ?? []), ...proof.tests]);
      this.proof = { ...(this.proof ?? proof), tests: all.slice(0, MOST_PROVING_TESTS) };
      return 'fails';
    }
    if (isNoticed) return 'fails';
    if (!suite) return 'passes';
    const all = observationOf(this.step, suite.check);
    const hasRunAll = ({ trial, control }: Runs): boolean =>
      trial === suite || (all.passed.length > 0 && notRunIn(control, all).length === 0);
    if (this.open.some(hasRunAll)) return 'passes';
    const seen = await this.run(suite, version);
    return !seen ? 'unknown' : seen.hung ? 'hangs' : judgeMutant(seen, all).kind;
  }

  private run(trial: Trial, { name, ...version }: Omit<Version, 'from'>): Promise<Observation | null> {
    const { prefix, purpose, base, from } = this.subject;
    return observe(this.step, { purpose, base }, trial, { ...version, name: prefix + name, from });
  }

  /** Whether the work adds a source file or a function, which a test may have failed to find. */
  private async addsCode(): Promise<boolean> {
    const addsFile = this.subject.changes.some(({ path, before }) => !before && SOURCE.test(path) && !isTestFile(path));
    return addsFile || (await this.changedFunctions()).some(({ isNew }) => isNew);
  }

  private async changedFunctions(): Promise<FileMutant[]> {
    this.mutants ??= await mutantsIn(this.step.run.repo, this.subject);
    return this.mutants;
  }
}

/** The functions that the changed tests mention come first, and among equals the new ones. */
async function mutantsIn(repo: Repo, { changes, testText }: Subject): Promise<FileMutant[]> {
  const files = changes.filter(({ path, after }) => after?.startsWith('100') && canMutate(path));
  const mutants: FileMutant[] = [];
  for (const change of files.slice(0, MOST_PARSED_FILES)) {
    const [before, after] = [await repo.content(change.before), await repo.content(change.after)];
    for (const mutant of await mutantsOf(change.path, before, after)) mutants.push({ ...mutant, change });
  }
  const words = new Set(testText.split(/[^\w$]+/));
  const rank = ({ name, isNew }: Mutant): number => 2 * Number(words.has(name.replace(/.*\./, ''))) + Number(isNew);
  return mutants.toSorted((one, other) => rank(other) - rank(one));
}

function provenBy(how: Proof['how'], { check }: Trial, failed: readonly string[], { output }: Observation): Proof {
  const tests = failed.slice(0, MOST_PROVING_TESTS).map((name) => name.replace(AS_A_WHOLE, ''));
  const [first = check.command, ...others] = tests;
  return { outcome: 'proven', how, tests: [first, ...others], untested: [], failure: failureIn(output, first) };
}
