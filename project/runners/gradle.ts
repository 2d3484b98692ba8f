import { orNull } from '../../system/git/git.ts';
import type { Repo } from '../../system/git/repo.ts';
import type { TestOutcome, TestRun } from './runner.ts';

// Gradle reports each try of a test as a test of its own, which looks just like two tests with one display name.

/** How often the build's scripts have a failed test tried again. Where they give no number, once. */
async function retriesIn(repo: Repo): Promise<number> {
  const scripts = [':/*.gradle', ':/*.gradle.kts', ':/*build*/*.kt', ':/*build*/*.groovy'];
  const found = await orNull(
    repo.git(['grep', '-hw', 'maxRetries', '--', ...scripts], { env: { GIT_LITERAL_PATHSPECS: '0' } }),
  );
  const settings = [...(found ?? '').replace(/\/\/.*/g, '').matchAll(/maxRetries([^;}\n]*)/g)];
  return Math.max(0, ...settings.flatMap(([, value = '']) => value.match(/\d+/g)?.map(Number) ?? [1]));
}

/** One outcome for each name in a report, or one for each of its tests that failed in every try. */
function merged(report: readonly TestOutcome[], retries: number): TestOutcome[] {
  const names = new Map<string, TestOutcome[]>();
  for (const test of report) names.get(test.path.join())?.push(test) ?? names.set(test.path.join(), [test]);
  return [...names.values()].flatMap((tries) => {
    const failed = tries.filter(({ outcome }) => outcome === 'failed');
    const last = tries.findLast(({ outcome }) => outcome !== 'skipped');
    const lasting = Math.floor(failed.length / (retries + 1));
    return lasting > 0 ? failed.slice(0, lasting) : last ? [last] : [];
  });
}

function withoutEarlyFailures(report: readonly TestOutcome[]): TestOutcome[] {
  const lastTries = new Map(report.map((test) => [test.path.join(), test]));
  return report.filter(({ path, outcome }) => outcome !== 'failed' || lastTries.get(path.join())?.outcome !== 'passed');
}

/** The tests of some reports, in which one that passed when it was tried again has passed. */
export async function withoutRetries(
  repo: Repo,
  { lines, text }: TestRun,
  reports: readonly TestOutcome[][],
): Promise<TestOutcome[]> {
  const retries = await retriesIn(repo);
  const hasFailed = lines.some((line) => /^> (There were failing tests|Task \S*[tT]est FAILED)/.test(line));
  // A plugin or an init script may set retries out of sight. A build that passes with a failure in its report shows that.
  if (retries === 0)
    return !hasFailed && /\bgradlew?\b/.test(text) ? reports.flatMap(withoutEarlyFailures) : reports.flat();
  const tests = reports.flatMap((report) => merged(report, retries));
  // Retries may be off in this run or module, or a flake may be set to fail the build.
  const isUnexplained = hasFailed && !tests.some(({ outcome }) => outcome === 'failed');
  return isUnexplained ? reports.flatMap((report) => merged(report, 0)) : tests;
}
