import { join, resolve } from 'node:path';
import { SaxesParser } from 'saxes';
import { distinct } from '../../core/lists.ts';
import { plainText } from '../../core/text.ts';
import { readRange, readText, sizeOf, wasWrittenSince } from '../../system/disk/files.ts';
import { orNull, splitZero } from '../../system/git/git.ts';
import type { Repo } from '../../system/git/repo.ts';
import { withoutRetries } from './gradle.ts';
import type { TestOutcome, TestRun } from './runner.ts';

// JUnit's XML, which Maven and Gradle always write, and most other runners can.

const LARGEST_REPORT = 256 * 1024 * 1024;

/** The tests in a report. Null for an empty text. It throws if the XML is cut short or malformed. */
export function readJunit(xml: string): TestOutcome[] | null {
  if (!xml) return null;
  const tests: TestOutcome[] = [];
  const suites: Record<string, string>[] = [];
  let current: TestOutcome | null = null;
  const parser = new SaxesParser();
  parser.on('opentag', ({ name, attributes }) => {
    if (name === 'testsuite') suites.push(attributes);
    if (name === 'testcase') {
      const owner = attributes.classname ?? suites.at(-1)?.name;
      const file = owner && (attributes.file ?? suites.findLast((suite) => suite.file)?.file);
      current = { path: distinct([file || null, owner || null]).concat(attributes.name || []), outcome: 'passed' };
      tests.push(current);
    }
    if (current && (name === 'failure' || name === 'error')) current.outcome = 'failed';
    if (current?.outcome === 'passed' && name === 'skipped') current.outcome = 'skipped';
  });
  parser.on('closetag', ({ name }) => {
    if (name === 'testsuite') suites.pop();
    if (name === 'testcase') current = null;
  });
  // Runners copy a test's output into the report, with characters that XML does not allow.
  parser.write(plainText(xml).replace(/^\ufeff/, '')).close();
  return tests;
}

/** The tests in the reports that a command has written into the workdir since it began. Null if it wrote none. */
export async function readJunitFiles(repo: Repo, run: TestRun, since: number): Promise<TestOutcome[] | null> {
  const { workdir, lines, text } = run;
  const skipped = ['node_modules', '.venv', 'vendor'].flatMap((folder) => ['-x', folder]);
  const listed = await orNull(
    repo.git(['ls-files', '-z', '--others', ...skipped, '--', '*.xml'], {
      cwd: workdir,
      env: { GIT_LITERAL_PATHSPECS: '0' },
    }),
  );
  const named = (text.match(/[\w./-]+\.xml\b/g) ?? []).map((path) => resolve(workdir, path));
  // Gradle keeps the reports of tests whose inputs have not changed, and does not run them again.
  const isKept = lines.some((line) => /^> Task \S*:\w*[tT]est (UP-TO-DATE|FROM-CACHE)$/.test(line));
  const reports = distinct([...splitZero(listed ?? '').map((path) => join(workdir, path)), ...named])
    .filter((path) => wasWrittenSince(path, since) || (isKept && path.includes('/test-results/')))
    .filter((path) => sizeOf(path) <= LARGEST_REPORT && /<testsuites?[\s>]/.test(readRange(path, 0, 2000).toString()));
  if (reports.length === 0) return null;
  const tests = reports.sort().map((path) => readJunit(readText(path)) ?? []);
  return reports.some((path) => path.includes('/test-results/')) ? withoutRetries(repo, run, tests) : tests.flat();
}
