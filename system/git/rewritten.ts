import { orNull, splitZero } from './git.ts';
import type { Repo } from './repo.ts';

// What has become of commits after a person has amended, rebased, squashed, reverted or dropped some.

/** A rebase, a cherry-pick and most amends keep a commit's author, time, subject and trailers. */
const IDENTITY = '--format=%H %at %ae %s %(trailers:key=Ralph-Run,key=Ralph-Iteration,separator=%x20)';

async function identities(repo: Repo, revisions: readonly string[]): Promise<[sha: string, identity: string][]> {
  const lines = (await repo.git(['log', IDENTITY, ...revisions, '--'])).split('\n').filter(Boolean);
  return lines.map((line) => [line.slice(0, line.indexOf(' ')), line.slice(line.indexOf(' '))]);
}

/** For commits that `old` has and `now` lacks, their copies in `now`. */
export async function copiesIn(repo: Repo, now: string, old: string): Promise<Map<string, string>> {
  const copies = new Map((await identities(repo, [now, `^${old}`])).map(([sha, identity]) => [identity, sha]));
  const found = new Map<string, string>();
  for (const [sha, identity] of await identities(repo, [old, `^${now}`])) {
    const copy = copies.get(identity);
    if (copy && (await changeOneFile(repo, sha, copy))) found.set(sha, copy);
  }
  return found;
}

/** Two runs can commit in one second with one subject, where a hook allows no trailers. */
async function changeOneFile(repo: Repo, one: string, other: string): Promise<boolean> {
  const pathsOf = async (commit: string): Promise<string[]> =>
    splitZero(await repo.git(['diff-tree', '-r', '-z', '--name-only', '--no-commit-id', commit]));
  const paths = new Set(await pathsOf(one));
  return paths.size === 0 || (await pathsOf(other)).some((path) => paths.has(path));
}

/**
 * A branch has moved from `old` to `now`. For each of `commits` that this affects, gives the commit that holds its work now,
 * or null if its work was taken out. Paths that `skips` names are no part of the work.
 */
export async function fatesOf(
  repo: Repo,
  commits: readonly string[],
  { old, now, skips }: { old: string; now: string; skips(path: string): boolean },
): Promise<Map<string, string | null>> {
  const gone = new Set((await repo.git(['rev-list', old, `^${now}`])).split('\n'));
  const messages = await repo.git(['log', '--format=%b', '--grep=^This reverts commit', now, `^${old}`, '--']);
  const affected = commits.filter((commit) => gone.has(commit) || messages.includes(`reverts commit ${commit}`));
  const fates = new Map<string, string | null>();
  if (affected.length === 0) return fates;
  const copies = await copiesIn(repo, now, old);
  const base = (await orNull(repo.git(['merge-base', old, now]))) ?? old;
  const [lost, gained] = [await editsOf(repo, now, old, skips), await editsOf(repo, base, now, skips)];
  for (const commit of affected) {
    const copy = copies.get(commit);
    const own = copy ? [] : [...(await editsOf(repo, `${commit}^`, commit, skips))];
    // Other commits may have changed some of its lines, before or since, so the majority decides.
    if (own.filter((edit) => lost.has(edit)).length > own.filter((edit) => gained.has(edit)).length)
      fates.set(commit, null);
    else if (gone.has(commit)) fates.set(commit, copy ?? (await lastToChange(repo, now, base, own)));
  }
  return fates;
}

/** Each line that is added or removed, and each file that comes, goes or is binary, after its path and a NUL. */
async function editsOf(repo: Repo, from: string, to: string, skips: (path: string) => boolean): Promise<Set<string>> {
  const edits = new Set<string>();
  const patch = await repo.git(['diff-tree', '-r', '-p', '-U0', '--no-renames', '--no-prefix', from, to]);
  for (const file of patch.split(/^diff --git /m).slice(1)) {
    const [names = '', ...lines] = file.split('\n');
    const path = names.slice(0, (names.length - 1) / 2);
    for (const line of skips(path) ? [] : lines)
      if (/^(?!--- |\+\+\+ )([-+]|new |deleted |Binary )/.test(line)) edits.add(`${path}\0${line}`);
  }
  return edits;
}

async function lastToChange(repo: Repo, now: string, base: string, edits: readonly string[]): Promise<string> {
  const path = edits[0]?.split('\0')[0];
  return (path && (await repo.git(['log', '-1', '--format=%H', now, `^${base}`, '--', path]))) || now;
}
