import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { refsOf } from '../../store/definition.ts';
import { isDirectory, listDirectory, readBytes, sizeOf, walk } from '../../system/disk/files.ts';
import { orNull } from '../../system/git/git.ts';
import { findRepo, Repo } from '../../system/git/repo.ts';
import { cacheFolderOf } from '../../system/git/withheld.ts';
import type { OldLoop } from './old-loop.ts';

/** Removes the git worktrees of an old run, after saving what exists only there. Their branches stay, and `moved` are files that have a new place. */
export async function giveUpWorktrees(run: OldLoop, moved: ReadonlySet<string> = new Set()): Promise<void> {
  const { directory, repo } = run;
  const ofBuild = listDirectory(join(directory, 'worktrees')).map((name) => join(directory, 'worktrees', name));
  for (const root of [join(directory, 'worktree'), ...ofBuild].filter(isDirectory)) {
    await keepUnique(run, root, moved);
    await remove(repo, root);
  }
  // These hold only copies.
  for (const loop of ['.', ...listDirectory(join(directory, 'loops')).map((id) => join('loops', id))])
    for (const name of ['private-checkout', 'cargo-target']) await remove(repo, join(directory, loop, name));
}

async function remove(repo: Repo, root: string): Promise<void> {
  if (!existsSync(root)) return;
  if (existsSync(repo.info.gitDir)) await orNull(repo.git(['worktree', 'remove', '--force', '--force', root]));
  rmSync(root, { recursive: true, force: true });
}

async function keepUnique(run: OldLoop, root: string, moved: ReadonlySet<string>): Promise<void> {
  const info = existsSync(join(root, '.git')) ? await findRepo(root) : null;
  const worktree = info && new Repo(info);
  const listed = worktree && (await orNull(Promise.all([worktree.uncommitted(), worktree.ignored()])));
  const paths = (listed?.flat() ?? listDirectory(root))
    .filter((path) => !cacheFolderOf(path))
    .flatMap((path) =>
      isDirectory(join(root, path)) ? (walk(join(root, path)) ?? []).map((file) => relative(root, file)) : path,
    );
  const isCopy = (path: string): boolean => {
    const [own, theirs] = [join(root, path), join(run.repo.info.root, path)];
    return (
      sizeOf(own) === sizeOf(theirs) &&
      existsSync(theirs) &&
      readBytes(own)?.equals(readBytes(theirs) ?? Buffer.of()) === true
    );
  };
  const isEngines = (path: string): boolean =>
    basename(path) === '.git' || path.split('/').includes(basename(run.old.files.scratch));
  const unique = paths.filter(
    (path) => !cacheFolderOf(path) && !isEngines(path) && !moved.has(join(root, path)) && !isCopy(path),
  );
  run.overwriterOf(root).save(unique, { why: `it was in no commit when the worktree ${basename(root)} was removed` });
  if (!worktree) return;

  const { sha, ref } = await worktree.head();
  if (!ref) await run.repo.git(['update-ref', `${refsOf(run.definition)}/by-a-person-${sha.slice(0, 7)}`, sha]);
  // A worktree has its own clone of each submodule, which may have the only copy of a commit.
  const modules = join(worktree.info.gitDir, 'modules');
  if (!existsSync(modules)) return;
  const kept = join(worktree.info.commonDir, 'ralph', 'submodules', `${run.definition.key}-${basename(root)}`);
  mkdirSync(dirname(kept), { recursive: true });
  renameSync(modules, kept);
  run.warn(`the repositories of the submodules of the worktree ${basename(root)} are kept in ${kept}`);
}
