import { join } from 'node:path';
import * as z from 'zod';
import type { TestResults } from '../../../core/tasks/test-results.ts';
import type { CheckResult } from '../../../store/attempt.ts';
import { iterationLogs } from '../../../store/journal.ts';
import { readTestsById } from '../../../store/tests.ts';
import { digest } from '../../../system/disk/digest.ts';
import { readText } from '../../../system/disk/files.ts';
import type { Change } from '../../../system/git/repo.ts';
import { redact } from '../../../system/secrets.ts';
import { runCheck } from '../../checks/check.ts';
import { leaseAt } from '../../checks/lease.ts';
import type { Purpose } from '../../step/checkouts.ts';
import type { Step } from '../../step/step.ts';
import type { Narrowing } from './previous-source.ts';
import type { Observation } from './verdict.ts';

// Runs a command on versions of the work, in a checkout that is thrown away.

export const WHOLE: Narrowing = { removals: [], env: {} };

/** A command, and which of its tests it is to run. */
export interface Trial {
  label: string;
  /** How it went in the work checkout. */
  check: CheckResult;
  isSuite: boolean;
  narrowing: Narrowing;
}

export interface Version {
  /** Tells it from the step's other versions. */
  name: string;
  /** What the log calls it. */
  words: string;
  /** The commit to which `changes` are made. */
  from: string;
  changes: readonly Change[];
}

export function testsOf({ run }: Step, { tests }: CheckResult): TestResults {
  return readTestsById(run, tests) ?? { passed: [], failed: [] };
}

export function observationOf(step: Step, result: CheckResult): Observation {
  const { green, empty, hung, output } = result;
  return { ...testsOf(step, result), green, empty, hung: Boolean(hung), output };
}

/** Null if the command was interrupted, or the checkout's set-up failed. `base` is the last verified commit. */
export async function observe(
  step: Step,
  { purpose, base }: { purpose: Purpose; base: string },
  { label, check: { command }, isSuite, narrowing }: Trial,
  { from, changes, words, ...version }: Version,
): Promise<Observation | null> {
  if (step.isInterrupted()) return null;
  const { repo, files } = step.run;
  const name = `${version.name}-${label}`;
  const wanted = [...changes, ...narrowing.removals];
  const commit = await step.once(name, z.string(), async () =>
    wanted.length > 0 ? repo.commit(await repo.treeWith(from, wanted), [base], 'A trial') : from,
  );
  // Python would take a cached file of another version for current, if its source has the same size and second.
  const options = {
    runsTests: isSuite,
    env: { PYTHONDONTWRITEBYTECODE: '1', ...narrowing.env },
    occasion: words,
    takesTurns: purpose === 'proof',
  };
  const result = await runCheck(step, await leaseAt(step, purpose, name, commit, { base }), name, command, options);
  if (result.interrupted || result.isSetup) return null;
  // The result has only the end of the output. The log has all of it, between the command and the summary.
  const log = join(iterationLogs(files.logs, step.iteration), `${name}-${digest(command).slice(0, 6)}.log`);
  const whole = result.green ? '' : readText(log).split('\n').slice(command.split('\n').length, -2).join('\n');
  return { ...observationOf(step, result), output: redact(whole) || result.output };
}
