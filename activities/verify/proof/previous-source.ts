import { basename } from 'node:path';
import { isTestFile } from '../../../project/checks/file-kinds.ts';
import { withGoFlag } from '../../../project/runners/go.ts';
import type { Change, Repo } from '../../../system/git/repo.ts';
import { isSameCode, rustTests } from '../../guards/test-source.ts';

// Takes a task's work apart into its tests and the rest, so that the tests can be run without the rest.

/** Files that a runner collects one by one, so that leaving one out leaves the others as they are. */
const COLLECTED =
  /\.(test|spec)\.[cm]?[jt]sx?$|(^|\/)(tests?|__tests__)\/[^/]+\.([cm]?[jt]sx?|rs)$|(^|\/)test_[^/]*\.py$|_test\.py$|Tests?\.(java|kt)$/;
const MOST_READ = 200;

export interface SplitWork {
  /** The changes that, on top of the last commit, give the previous source with the new tests. */
  tests: Change[];
  hasSource: boolean;
  /** Whether a test was added or changed, and not only deleted. */
  hasNewTests: boolean;
}

export async function splitWork(repo: Repo, changes: readonly Change[]): Promise<SplitWork> {
  const tests = changes.filter(({ path }) => isTestFile(path));
  let hasSource = changes.some(({ path }) => !isTestFile(path) && !path.endsWith('.rs'));
  for (const change of changes.filter(({ path }) => path.endsWith('.rs') && !isTestFile(path))) {
    const [before = '', after = ''] = [await repo.content(change.before), await repo.content(change.after)];
    const [old, now] = [await rustTests(before), await rustTests(after)];
    const code = before.replace(old, '');
    hasSource ||= code.trim() !== after.replace(now, '').trim();
    if (old === now || !now || !before.includes(old)) continue;
    // Rust keeps a module's tests in its file. A new module's cannot be run without it, and so fail.
    const text = change.before ? `${code}\n${now}\n` : `${now}\n`;
    tests.push({ ...change, after: `100644 ${await repo.git(['hash-object', '-w', '--stdin'], { input: text })}` });
  }
  return { tests, hasSource, hasNewTests: tests.some(({ after }) => after) };
}

/** Whether the changes are only to the comments and layout of files that were there. */
export async function isOnlyLayout(repo: Repo, changes: readonly Change[]): Promise<boolean> {
  for (const { path, before, after } of changes) {
    const isEdit = after?.startsWith('100') && before?.slice(0, 6) === after.slice(0, 6);
    if (!isEdit || !(await isSameCode(await repo.content(before), await repo.content(after), path))) return false;
  }
  return true;
}

export async function readTestFiles(repo: Repo, tests: readonly Change[]): Promise<{ path: string; text: string }[]> {
  const files = tests.map(({ path }) => ({ path, text: '' }));
  for (const [index, file] of files.slice(0, MOST_READ).entries())
    file.text = await repo.content(tests[index]?.after ?? null);
  return files;
}

export interface Narrowing {
  /** The removal of the test files that the work did not touch. */
  removals: Change[];
  env: Record<string, string>;
}

/**
 * How to run only the changed tests with the user's own command: in a checkout that lacks the other test files, and for
 * Go by name. A file stays if the command or a changed test names it.
 */
export async function narrowTo(
  repo: Repo,
  head: string,
  tests: readonly Change[],
  commandText: string,
): Promise<Narrowing> {
  const changed = new Set(tests.map(({ path }) => path));
  const texts = (await readTestFiles(repo, tests)).map(({ text }) => text);
  const said = [commandText, ...texts].join('\n');
  const words = new Set(said.split(/[^\w.-]+/).flatMap((word) => [word, ...word.split('.')]));
  const isNamed = (path: string): boolean =>
    words.has(basename(path)) || words.has(basename(path).replace(/\.\w+$/, ''));
  // A changed snapshot or fixture belongs to a test that cannot be told from here.
  const isPlain =
    tests.length <= MOST_READ && tests.every(({ path }) => COLLECTED.test(path) || /(_test\.go|\.rs)$/.test(path));
  const others = isPlain
    ? (await repo.paths(head)).filter((path) => COLLECTED.test(path) && !changed.has(path) && !isNamed(path))
    : [];
  const goTests = isPlain ? [...said.matchAll(/^func ((?:Test|Example|Fuzz)\w*)\(/gm)].map(([, name]) => name) : [];
  return {
    removals: others.map((path) => ({ path, before: null, after: null })),
    env: goTests.length > 0 ? withGoFlag(process.env, `-run=^(${goTests.join('|')})$`) : {},
  };
}
