import { join } from 'node:path';
import { isFile, readText } from '../../system/disk/files.ts';
import { Folder } from '../survey/folder.ts';
import { readJunit } from './junit.ts';
import type { Runner, TestOutcome, TestRun } from './runner.ts';

const SETTINGS = ['pytest.ini', 'pyproject.toml', 'setup.cfg', 'tox.ini'];
const REPORT = 'pytest.xml';

/** A test's id, and the start of its failure. */
const ID = String.raw`(\S[^[]*?(?:\[.*?\])?)(?: - .*)?$`;
const RESULT = new RegExp(`^(PASSED|FAILED|ERROR) ${ID}`);
/** A subtest's label stands before the id, and can be any text. So the id may follow any bracket, on any line. */
const AFTER_LABEL = new RegExp(String.raw`(?<=[)\]] |SUBFAIL )(?=${ID})`, 'g');
const HEADING = /^=+ (short test summary info|test session starts|FAILURES|ERRORS|PASSES|.* in [\d.]+s.*) =+$/;

/** The short summary has every run of a chain of commands. */
function fromSummary(lines: readonly string[]): TestOutcome[] {
  const tests = new Map<string, TestOutcome>();
  // A test whose subtest or clean-up fails is also listed as passed.
  const note = (id: string, outcome: TestOutcome['outcome']): void => {
    if (tests.get(id)?.outcome !== 'failed') tests.set(id, { path: [id], outcome, isWhole: !id.includes('::') });
  };
  let [isSummary, isLabel] = [false, false];
  for (const line of lines) {
    if (HEADING.test(line)) isSummary = line.includes(' short test summary info ');
    if (!isSummary) continue;
    const [, word, id = ''] = RESULT.exec(line) ?? [];
    if (word) note(id, word === 'PASSED' ? 'passed' : 'failed');
    isLabel = !word && (isLabel || /^(?:[[(].* )?SUBFAIL/.test(line));
    if (!isLabel) continue;
    const ids = [...line.matchAll(AFTER_LABEL)].map(([, one = '']) => one);
    const owner = ids.find((one) => tests.has(one)) ?? ids.find((one) => /^\S+\.py::/.test(one));
    if (owner) note(owner, 'failed');
    isLabel = !owner;
  }
  return [...tests.values()];
}

/** The report has only the last run, but no `-r` of the user's can turn it off. Its names are made into pytest's ids. */
function fromReport({ reports, workdir }: TestRun): TestOutcome[] | null {
  const files = new Map<string, boolean>();
  const exists = (file: string): boolean =>
    files.get(file) ?? (files.set(file, isFile(join(workdir, file))).get(file) as boolean);
  return (
    readJunit(readText(join(reports, REPORT)))?.map(({ path, outcome }) => {
      const [name = '', owner] = path.toReversed();
      const parts = (owner ?? name).split('.');
      const length =
        parts.findLastIndex((_, index) => exists(`${parts.slice(0, index + 1).join('/')}.py`)) + 1 || parts.length;
      const id = [`${parts.slice(0, length).join('/')}.py`, ...parts.slice(length), ...(owner ? [name] : [])].join(
        '::',
      );
      return { path: [id], outcome, isWhole: !owner };
    }) ?? null
  );
}

export const pytest: Runner = {
  name: 'pytest',
  env({ text, env, reports, workdir, isPiped }) {
    const folder = new Folder(workdir);
    const own = [text, env.PYTEST_ADDOPTS ?? '', ...SETTINGS.map((file) => folder.text(file))].join('\n');
    const report = /junit-?xml/.test(own) ? [] : [`--junitxml=${JSON.stringify(join(reports, REPORT))}`];
    return { PYTEST_ADDOPTS: [...(isPiped ? [] : ['-rpfE']), ...report, env.PYTEST_ADDOPTS ?? ''].join(' ').trim() };
  },
  read(run) {
    const listed = fromSummary(run.lines);
    if (!listed.some(({ outcome }) => outcome === 'passed'))
      return fromReport(run) ?? (listed.length > 0 ? listed : null);
    // The report also has a failed subtest whose line is too long to be read.
    const reported = run.lines.some((line) => line.startsWith('SUBFAIL')) ? fromReport(run) : null;
    const failed = new Set(reported?.filter(({ outcome }) => outcome === 'failed').map(({ path }) => path[0]));
    return listed.map((test) => (failed.has(test.path[0]) ? { ...test, outcome: 'failed' } : test));
  },
  noise: /^PASSED \S+::|^-+ generated xml file: /,
};
