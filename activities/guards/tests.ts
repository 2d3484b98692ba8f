import { extname } from 'node:path';
import type { Change, Repo } from '../git/repo.ts';
import { rustTests, silencesOthers, weakening } from './test-source.ts';

/** Names that a runner collects. */
const TEST_NAME =
  /(^|\/)(test_[^/]*\.py|[^/]*_(test|spec)\.\w+|[^/]*\.(test|spec)\.\w+|tests?\.(py|rs|[cm]?[jt]s)|test-[^/]*\.[cm]?[jt]s|[^/]*(Tests?|IT|TestCase)\.(java|kt)|Test[A-Z][^/]*\.(java|kt))$/;
const TEST_FOLDER = /(^|\/)(tests?|__tests__|spec|e2e|testdata|__snapshots__)\//;
export const SOURCE = /\.([cm]?[jt]sx?|py|go|rs|java|kt|rb|sh|bats|php|cs|swift|c|cc|cpp)$/;
/** Runners pass over these. */
const UNCOLLECTED = /(^|\/)(node_modules|fixtures|helpers|[._][^_/][^/]*|disabled|skip(ped)?)(\/|$)/;

export function isTestFile(path: string): boolean {
  return TEST_NAME.test(path) || (TEST_FOLDER.test(path) && !/\.md$|\/\.gitkeep$/.test(path));
}

export interface TestChange {
  change: Change;
  what: string;
}

/** The existing tests that the changes delete, empty, skip or alter, and the new files that silence them. Reformatting and renaming are none of that. */
export async function findTestChanges(repo: Repo, changes: readonly Change[]): Promise<TestChange[]> {
  const found: TestChange[] = [];
  const added = changes.filter(({ before, path }) => !before && (isTestFile(path) || path.endsWith('.rs')));
  for (const change of changes) {
    const { path } = change;
    if (!change.before || !(isTestFile(path) || path.endsWith('.rs'))) continue;
    const testsIn = (source: string, file: string): string => (isTestFile(file) ? source : rustTests(source));
    const before = testsIn(await repo.content(change.before), path);
    if (!before.trim()) continue;
    const compare = async (other: Change): Promise<string | null> => {
      const after = testsIn(await repo.content(other.after), other.path);
      if (SOURCE.test(path)) return weakening(before, after, path);
      return after.replace(/\s/g, '').includes(before.replace(/\s/g, '')) || weakening(before, after, path) === null
        ? null
        : 'changed';
    };
    let what = change.after ? await compare(change) : 'deleted';
    // A file with the same content is tried first, so that renaming a folder of tests takes one look at each.
    const heirs = added
      .filter((one) => couldBeRenamed(path, one.path))
      .sort((a, b) => Number(b.after === change.before) - Number(a.after === change.before));
    for (const heir of what && !change.after ? heirs.slice(0, 20) : []) {
      what = (await compare(heir)) && what;
      if (!what) break;
    }
    if (what) found.push({ change, what });
  }
  const moved = new Set(changes.map(({ before }) => before));
  for (const change of added.filter(({ path, after }) => isTestFile(path) && SOURCE.test(path) && !moved.has(after))) {
    if (silencesOthers(await repo.content(change.after), change.path)) found.push({ change, what: 'silenced' });
  }
  return found;
}

/** A renamed test must still be one that the runner collects. */
function couldBeRenamed(from: string, to: string): boolean {
  const language = (path: string): string => extname(path).replace(/^\.[cm]?[jt]sx?$/, '.js');
  return (
    language(from) === language(to) &&
    (TEST_NAME.test(to) || !TEST_NAME.test(from)) &&
    (!UNCOLLECTED.test(to) || UNCOLLECTED.test(from))
  );
}
