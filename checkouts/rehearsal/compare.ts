import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { lastChars, listSome, oneLine } from '../../core/text.ts';
import { statOf } from '../../system/disk/files.ts';
import { isInside, isUnder } from '../../system/disk/paths.ts';
import type { Clone } from '../clone.ts';
import { makeRoomFor, remove } from '../copying/copier.ts';
import { kindOf } from '../copying/listing.ts';
import { readState } from '../environment/state.ts';
import type { Mismatch, Outcome, Rehearsed, RunCheck } from './checks.ts';
import { FolderBefore } from './folder.ts';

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
  // A service's reset would destroy the person's data, and without one the check might reach their own server.
  if (clone.project.options.services) return null;
  const unrelated = new Set([...withheld, ...clone.excluded]);
  const isRelated = (path: string): boolean => !isUnder(unrelated, path);
  // The folder of a person who is on another branch shows nothing about this commit.
  if ((await repo.changes((await repo.head()).sha, commit)).some(({ path }) => isRelated(path))) return null;

  const { clone: _, ...confinement } = clone.confinement;
  const before = await FolderBefore.take(clone, commit);
  const theirs = await run({ workdir, repo, confinement }, 'folder', command);
  const changed = await before.changes();
  const isWorse = (own: Outcome): boolean => {
    if (own.green || theirs.green) return !own.green;
    // Where no test is named, none has run.
    return (
      Boolean(theirs.failed?.length) &&
      (!own.failed?.length || own.failed.some((name) => !theirs.failed?.includes(name)))
    );
  };
  const again = changed.size > 0 || isWorse(result) ? await run(clone, 'again', command) : null;
  const differs = again !== null && !theirs.interrupted && isWorse(result) && isWorse(again);
  // The person may be at work in their folder. A change is the check's if it makes it in the clone too, or went another way.
  const touched = new Set(changed.size > 0 ? await clone.repo.uncommitted() : []);
  const notice = before.putBack(changed, (path) => touched.has(path) || (differs && before.has(path)));
  if (notice) warn(`while \`${oneLine(command)}\` ran in your folder, ${notice}`);
  if (!differs) return null;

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
