import { type Runner, reportsOf, type TestOutcome, type TestRun, withPreload } from './runner.ts';

interface JestReport {
  testResults: {
    name: string;
    status: string;
    assertionResults: { ancestorTitles: string[]; title: string; status: string }[];
  }[];
}

/** Reads reports in the format of `jest --json`. */
export function readJestReports(run: TestRun, runner: string): TestOutcome[] | null {
  const files = reportsOf<JestReport>(run, runner)?.flatMap(({ testResults }) => testResults);
  return (
    files?.flatMap(({ name, status: whole, assertionResults }) => {
      const tests = assertionResults.map(
        ({ ancestorTitles, title, status }): TestOutcome => ({
          path: [name, ...ancestorTitles, title],
          outcome: status === 'passed' || status === 'failed' ? status : 'skipped',
        }),
      );
      const isUnexplained = whole === 'failed' && !tests.some(({ outcome }) => outcome === 'failed');
      return isUnexplained ? [...tests, { path: [name], outcome: 'failed' as const, isWhole: true }] : tests;
    }) ?? null
  );
}

export const jest: Runner = {
  name: 'Jest',
  env: withPreload,
  read: (run) => readJestReports(run, 'jest'),
  noise: /^Test results written to: /,
};
