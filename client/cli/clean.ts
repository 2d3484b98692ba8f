import { statSync } from 'node:fs';
import { emptyPool } from '../../checkouts/pool.ts';
import { parseDuration } from '../../core/duration.ts';
import { UsageError } from '../../core/errors.ts';
import { isLive } from '../../core/status/status.ts';
import { count, listSome, oneLine } from '../../core/text.ts';
import { savedCopies } from '../../store/copies.ts';
import { eventsFile } from '../../store/events.ts';
import { ralphHome } from '../../store/home.ts';
import { listRuns, type StoredRun } from '../../store/runs.ts';
import { isInside, realPath } from '../../system/disk/paths.ts';
import { findRepo } from '../../system/git/repo.ts';
import { releaseIdleCheckouts, removeRun } from '../clean.ts';
import { requireLocal } from '../runs.ts';
import { requireCopy, saved } from '../saved.ts';
import { canAsk, confirm } from './confirm.ts';
import { print } from './output.ts';

export async function clean(
  name: string | undefined,
  flags: { olderThan?: string; all?: boolean; dryRun?: boolean; saved?: string[]; yes?: boolean },
): Promise<number> {
  if (flags.saved) return deleteCopies(flags.saved, flags);
  const age = parseDuration(flags.olderThan ?? '0');
  if (age === null)
    throw new UsageError(`--older-than is "${flags.olderThan}": expected a duration, such as 12h or 7d.`);
  const here = realPath(process.cwd());
  const isOld = ({ directory }: StoredRun): boolean =>
    age === 0 || Date.now() - (statSync(eventsFile(directory), { throwIfNoEntry: false })?.mtimeMs ?? 0) >= age;
  const runs = name
    ? [requireLocal(name)]
    : listRuns().filter((run) => (flags.all || isInside(run.definition.workdir, here)) && isOld(run));
  let removed = 0;
  for (const run of runs) {
    const state = run.state();
    if (isLive(state) && name) throw new UsageError(`The run ${name} has not ended. Stop it first: ralph stop ${name}`);
    if (isLive(state)) print(`Kept ${run.definition.name}, which has not ended.`);
    else if (state !== 'done' && !name && !flags.all)
      print(
        `Kept ${run.definition.name} (${state}), which can be resumed. To remove it: ralph clean ${run.definition.name}`,
      );
    else {
      if (!flags.dryRun) await removeRun(run, (text) => print(`${run.definition.name}: ${text}`, 'notice'));
      print(`${flags.dryRun ? 'Would remove' : 'Removed'} ${run.definition.name} (${state}).`);
      removed++;
    }
  }
  print(`${count(removed, 'run')} ${flags.dryRun ? 'to remove' : 'removed'}.`, 'quiet');
  if (!flags.dryRun) {
    const roots = runs.map(({ definition }) => definition.repo.root);
    await freeDisk(flags.all ? [null] : name ? roots : [(await findRepo(here))?.root ?? here, ...roots]);
  }
  const copies = saved().length;
  if (copies > 0)
    print(
      `Saved copies are kept: \`ralph saved\` lists the ${copies} of this folder, and \`ralph clean --saved ID\` deletes one.`,
      'quiet',
    );
  return 0;
}

/** Deletes the checkouts of these repositories that no run holds. Null stands for all repositories. */
async function freeDisk(roots: readonly (string | null)[]): Promise<void> {
  await releaseIdleCheckouts(ralphHome());
  const total = { count: 0, bytes: 0 };
  for (const root of new Set(roots)) {
    const deleted = await emptyPool(ralphHome(), root);
    total.count += deleted.count;
    total.bytes += deleted.bytes;
  }
  if (total.count > 0)
    print(`Deleted ${count(total.count, 'checkout')} (${Math.ceil(total.bytes / 2 ** 20)} MiB).`, 'quiet');
}

/** A copy may be the only one of its files, so it is deleted only when it is named and that is confirmed. */
async function deleteCopies(
  ids: readonly string[],
  { yes, dryRun }: { yes?: boolean; dryRun?: boolean },
): Promise<number> {
  for (const { id, files } of ids.map(requireCopy)) {
    const what = `${id} (${listSome(files.map(({ path }) => oneLine(path)))})`;
    if (dryRun) print(`Would delete ${what}.`);
    else if (!yes && !canAsk())
      throw new UsageError(`${what} may be the only copy of those files. To delete it for good, add --yes.`);
    else if (yes || (await confirm(`Delete ${what} for good?`, false))) {
      savedCopies(ralphHome()).remove(id);
      print(`Deleted ${what}.`);
    }
  }
  return 0;
}
