import { AS_A_WHOLE, SEPARATOR, type TestResults } from '../../core/tasks/test-results.ts';
import { clip, plainText } from '../../core/text.ts';
import { readRange, sizeOf } from '../../system/disk/files.ts';
import type { Repo } from '../../system/git/repo.ts';
import { redact } from '../../system/secrets.ts';
import { cargo } from './cargo.ts';
import { go } from './go.ts';
import { jest } from './jest.ts';
import { readJunitFiles } from './junit.ts';
import { mocha } from './mocha.ts';
import { nextest } from './nextest.ts';
import { nodeTest } from './node-test.ts';
import { playwright } from './playwright.ts';
import { pytest } from './pytest.ts';
import type { Runner, TestOutcome, TestRun, TestSetup } from './runner.ts';
import { tape } from './tape.ts';
import { byTask, TASK_RUNNER_ENV } from './task-runners.ts';
import { unittest } from './unittest.ts';
import { vitest } from './vitest.ts';

export const RUNNERS: readonly Runner[] = [
  nodeTest,
  tape,
  jest,
  vitest,
  mocha,
  playwright,
  pytest,
  unittest,
  go,
  cargo,
  nextest,
];
const LARGEST_OUTPUT = 64 * 1024 * 1024;
const LONGEST_NAME = 500;

/** The variables that make every runner that the command may start name its tests. */
export function reportingEnv(setup: Omit<TestSetup, 'isPiped'>): Record<string, string> {
  const isPiped = /[^|]\|[^|]/.test(setup.text);
  const added: Record<string, string> = { ...TASK_RUNNER_ENV, ...(!isPiped && { NX_DEFAULT_OUTPUT_STYLE: 'static' }) };
  for (const runner of RUNNERS)
    Object.assign(added, runner.env?.({ ...setup, isPiped, env: { ...setup.env, ...added } }));
  return added;
}

export function withoutNoise(output: string): string {
  return output
    .split('\n')
    .filter((line) => !RUNNERS.some(({ noise }) => noise?.test(line)))
    .join('\n');
}

export interface EndedCommand extends Omit<TestRun, 'lines'> {
  /** The file that holds its output. */
  output: string;
  startedAt: number;
  repo: Repo;
  /** It is known to run tests, so that a search for JUnit reports is worth its time. */
  runsTests: boolean;
}

/** Each test's outcome, or null if no runner is recognised, or if what it reported cannot be read. */
export async function readTests({
  output,
  startedAt,
  repo,
  runsTests,
  ...about
}: EndedCommand): Promise<TestResults | null> {
  const size = sizeOf(output);
  const text = size <= LARGEST_OUTPUT ? plainText(readRange(output, 0, size).toString()) : '';
  const run = {
    ...about,
    lines: byTask(text)
      .flat()
      .map((line) => line.slice(0, 4 * LONGEST_NAME)),
  };
  try {
    const found = RUNNERS.map((runner) => runner.read(run)).filter((tests) => tests !== null);
    const isJvm = /\b(mvnw?|gradlew?)\b/.test(about.text);
    const searches = isJvm || (found.length === 0 && (runsTests || /junit|\.xml\b/i.test(about.text)));
    const reported = searches ? await readJunitFiles(repo, run, startedAt) : null;
    return found.length > 0 || reported
      ? named([...found.flat(), ...(reported ?? [])], about.workdir, repo.info.root)
      : null;
  } catch {
    // A report that is cut short, or of another shape, says nothing. The exit status still does.
    return null;
  }
}

/** Gives each test a name of its own that is the same in every checkout. */
function named(tests: readonly TestOutcome[], workdir: string, root: string): TestResults {
  const results: TestResults = { passed: [], failed: [] };
  const seen = new Map<string, number>();
  for (const { path, outcome, isWhole } of tests) {
    const whole = path.filter(Boolean).join(SEPARATOR).replaceAll(`${workdir}/`, '').replaceAll(`${root}/`, '');
    const name = clip(redact(plainText(whole)).replace(/\s+/g, ' '), LONGEST_NAME);
    const number = (seen.get(name) ?? 0) + 1;
    seen.set(name, number);
    if (outcome !== 'skipped')
      results[outcome].push(`${name}${number > 1 ? ` (${number})` : ''}${isWhole ? AS_A_WHOLE : ''}`);
  }
  return results;
}
