import { basename, extname } from 'node:path';
import { escapeRegExp } from '../../core/text.ts';
import { isTestFile, SOURCE, TEST_NAME } from '../../project/checks/file-kinds.ts';
import type { Change, Repo } from '../../system/git/repo.ts';
import { rustTests, silencesOthers, weakening } from './test-source.ts';

/** Test runners skip these paths. */
const UNCOLLECTED = /(^|\/)(node_modules|fixtures|helpers|[._][^_/][^/]*|disabled|skip(ped)?)(\/|$)/;

export interface TestChange {
  change: Change;
  what: string;
}

/**
 * The existing tests that the changes delete, empty, skip or alter, and the new files that silence them. Reformatting
 * and renaming are none of that.
 */
export async function findTestChanges(repo: Repo, changes: readonly Change[]): Promise<TestChange[]> {
  const found: TestChange[] = [];
  const added = changes.filter(({ before, path }) => !before && (isTestFile(path) || path.endsWith('.rs')));
  for (const change of changes) {
    const { path } = change;
    if (!change.before || !(isTestFile(path) || path.endsWith('.rs'))) continue;
    const testsIn = async (blob: string | null, file: string): Promise<string> =>
      isTestFile(file) ? repo.content(blob) : rustTests(await repo.content(blob));
    const before = await testsIn(change.before, path);
    if (!before.trim()) continue;
    const compare = async (other: Change): Promise<string | null> => {
      const found = await weakening(before, await testsIn(other.after, other.path), path, other.path);
      // An empty fixture may be right, so only emptied code is refused outright.
      return found && !SOURCE.test(path) ? 'changed' : found;
    };
    let what = change.after ? await compare(change) : 'deleted';
    // A file with the same content is tried first, so that renaming a folder of tests takes one look at each.
    const heirs = added
      .filter((one) => couldBeRenamed(path, one.path))
      .sort((a, b) => Number(b.after === change.before) - Number(a.after === change.before));
    // Rust's inline tests move with their code, and leave the old file behind.
    const moved = what && (!change.after || (what === 'emptied' && !isTestFile(path)));
    for (const heir of moved ? heirs.slice(0, 20) : []) {
      if (!isTestFile(heir.path) && !(await isDeclared(repo, heir.path, changes))) continue;
      what = (await compare(heir)) && what;
      if (!what) break;
    }
    if (what) found.push({ change, what });
  }
  const known = new Set(changes.map(({ before }) => before));
  for (const change of added.filter(({ path, after }) => isTestFile(path) && SOURCE.test(path) && !known.has(after))) {
    if (await silencesOthers(await repo.content(change.after), change.path)) found.push({ change, what: 'silenced' });
  }
  return found;
}

/** A new Rust file is compiled only if it is a crate's root, or another file declares it as a module. */
async function isDeclared(repo: Repo, path: string, changes: readonly Change[]): Promise<boolean> {
  const name = basename(path.replace(/\/mod\.rs$/, ''), '.rs');
  if (/^(lib|main)$/.test(name) || /(^|\/)bin\//.test(path)) return true;
  const declaration = new RegExp(`^\\s*(pub\\S* )?mod ${escapeRegExp(name)};`, 'm');
  for (const { after } of changes.filter((one) => one.path.endsWith('.rs'))) {
    if (declaration.test(await repo.content(after))) return true;
  }
  return false;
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
