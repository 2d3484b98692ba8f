import { join } from 'node:path';
import { isFile, readText } from '../../system/disk/files.ts';
import { Folder } from '../survey/folder.ts';
import { readJunit } from './junit.ts';
import type { Runner, TestOutcome, TestRun } from './runner.ts';

const SETTINGS = ['pytest.ini', 'pyproject.toml', 'setup.cfg', 'tox.ini'];
const REPORT = 'pytest.xml';

/** The short summary has every run of a chain of commands. */
function fromSummary(lines: readonly string[]): TestOutcome[] {
  const tests = new Map<string, TestOutcome>();
  let isSummary = false;
  for (const line of lines) {
    if (line.startsWith('=')) isSummary = line.includes(' short test summary info ');
    const [, word, id = ''] =
      (isSummary && /^(PASSED|FAILED|ERROR) (\S[^[]*?(?:\[.*?\])?)(?: - .*)?$/.exec(line)) || [];
    // A test whose clean-up fails is listed both as passed and as an error.
    if (word && tests.get(id)?.outcome !== 'failed')
      tests.set(id, { path: [id], outcome: word === 'PASSED' ? 'passed' : 'failed', isWhole: !id.includes('::') });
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
    return listed.some(({ outcome }) => outcome === 'passed')
      ? listed
      : (fromReport(run) ?? (listed.length > 0 ? listed : null));
  },
  noise: /^PASSED \S+::|^-+ generated xml file: /,
};
