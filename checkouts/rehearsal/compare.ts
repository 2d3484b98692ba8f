import { constants, copyFileSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { lastChars, listSome, oneLine } from '../../core/text.ts';
import { runDirectory } from '../../store/home.ts';
import { readBytes, statOf } from '../../system/disk/files.ts';
import { isInside, isUnder } from '../../system/disk/paths.ts';
import type { Clone } from '../clone.ts';
import { makeRoomFor, remove } from '../environment/copier.ts';
import { kindOf, stamp, Tracked } from '../environment/listing.ts';
import { readState } from '../environment/state.ts';
import type { Mismatch, Outcome, Rehearsed, RunCheck } from './checks.ts';

/** Why a check that is red in the clone goes better in the person's folder. Null if it does not. */
export async function compareWithFolder(
  clone: Clone,
  commit: string,
  result: Rehearsed,
  run: RunCheck,
  warn: (text: string) => void,
): Promise<Mismatch | null> {
  const { repo, workdir, withheld } = clone.project;
  const { command } = result;
  const unrelated = new Set([...withheld, ...clone.excluded]);
  const isRelated = (path: string): boolean => !isUnder(unrelated, path);
  // The folder of a person who is on another branch shows nothing about this commit.
  if ((await repo.changes((await repo.head()).sha, commit)).some(({ path }) => isRelated(path))) return null;

  const { clone: _, ...confinement } = clone.confinement;
  const theirs = await keepingTrackedFiles(clone, command, warn, () =>
    run({ workdir, repo, confinement }, 'folder', command),
  );
  const isWorse = (own: Outcome): boolean => {
    if (own.green || theirs.green) return !own.green;
    // Where no test is named, none has run.
    return (
      Boolean(theirs.failed?.length) &&
      (!own.failed?.length || own.failed.some((name) => !theirs.failed?.includes(name)))
    );
  };
  if (theirs.interrupted || !isWorse(result)) return null;
  const again = await run(clone, 'again', command);
  if (!isWorse(again)) return null;

  const more = again.failed?.filter((name) => !theirs.failed?.includes(name)) ?? [];
  const what = `\`${oneLine(command)}\` ${theirs.green ? 'passes in your folder, and fails' : 'goes worse than in your folder'} in a checkout of the same commit (${more.length > 0 ? listSome(more, 3) : oneLine(lastChars(again.output, 300), 300) || 'no output'})`;
  const uncommitted = (await repo.uncommitted()).filter(isRelated);
  if (
    uncommitted.length > 0 &&
    !isWorse(await withFiles(clone, commit, uncommitted, () => run(clone, 'uncommitted', command)))
  )
    return {
      obstacle: `${what}. It needs changes that you have not committed: ${listSome(uncommitted)}. Commit them, or resume as it is to start without them`,
      mayGoOn: true,
    };
  return { obstacle: `${what}. ${causeIn(clone)}`, mayGoOn: false };
}

function causeIn(clone: Clone): string {
  const { failedInstall, leftOut } = readState(clone);
  const [first] = leftOut.toSorted((a, b) => Number(kindOf(a) !== 'plain') - Number(kindOf(b) !== 'plain'));
  const lastResort = 'use --in-place to work in your folder itself';
  if (failedInstall)
    return `\`${oneLine(failedInstall.command)}\` failed there (${failedInstall.summary}). Give the command that makes a new clone usable with --setup`;
  if (first)
    return `The checkout goes without ${listSome(leftOut)}, which could not be copied or would take too much room. Use --share PATH to reach yours through a link, or --copy PATH to copy it whatever its size`;
  const { VIRTUAL_ENV: virtual } = clone.env;
  if (virtual && !process.env.VIRTUAL_ENV && isInside(clone.repo.info.root, virtual))
    return `The checkout uses a copy of ${clone.repo.path(virtual)}, and your folder does not, since it is not activated. Install there what the check needs, remove it, or ${lastResort}`;
  return `If a new clone needs a step first, give it with --setup. If the check passes nowhere else, ${lastResort}`;
}

/** Does something in the clone while it has these paths as the person does. */
async function withFiles<T>(
  clone: Clone,
  commit: string,
  paths: readonly string[],
  work: () => Promise<T>,
): Promise<T> {
  try {
    for (const path of paths) {
      const [from, to] = [join(clone.project.repo.info.root, path), join(clone.repo.info.root, path)];
      if (statOf(from)?.isDirectory() || !makeRoomFor(to)) continue;
      remove(to);
      if (statOf(from)?.isFile()) copyFileSync(from, to);
    }
    return await work();
  } finally {
    await clone.moveTo(commit);
  }
}

function copy(from: string, to: string): void {
  mkdirSync(dirname(to), { recursive: true });
  copyFileSync(from, to, constants.COPYFILE_FICLONE);
}

/**
 * Puts back the person's tracked files that a check changes in their folder. They are copied first, since git has neither
 * their edits nor what a filter strips. The person may have saved one meanwhile, so what is replaced is kept.
 */
async function keepingTrackedFiles<T>(
  clone: Clone,
  command: string,
  warn: (text: string) => void,
  work: () => Promise<T>,
): Promise<T> {
  const { repo, home, withheld } = clone.project;
  const { root } = repo.info;
  const folder = join(runDirectory(home, clone.holder.run), 'rehearsal', String(Date.now()));
  const records = new Set(withheld);
  const before = [...(await Tracked.of(repo)).files].flatMap((path) => {
    const stat = statOf(join(root, path));
    return stat?.isFile() && !isUnder(records, path) ? [{ path, stat }] : [];
  });
  for (const { path } of before) copy(join(root, path), join(folder, 'before', path));
  try {
    return await work();
  } finally {
    const restored: string[] = [];
    for (const { path, stat } of before) {
      const [file, saved] = [join(root, path), join(folder, 'before', path)];
      const now = statOf(file);
      if (stamp(now) === stamp(stat) || (now && !now.isFile())) continue;
      if (now && readBytes(file)?.equals(readBytes(saved) ?? Buffer.alloc(0))) continue;
      if (now) copy(file, join(folder, 'after', path));
      copy(saved, file);
      restored.push(path);
    }
    remove(restored.length > 0 ? join(folder, 'before') : folder);
    if (restored.length > 0)
      warn(
        `${listSome(restored)} changed in your folder while \`${oneLine(command)}\` ran there, and was put back. The changed files are in ${join(folder, 'after')}`,
      );
  }
}
