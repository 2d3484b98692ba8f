import { copyFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { listSome, oneLine } from '../../core/text.ts';
import { statOf } from '../../system/disk/files.ts';
import { splitZero } from '../../system/git/git.ts';
import type { Clone } from '../clone.ts';
import type { Equipped, Equipping, RunSetup } from './equipping.ts';
import { ignoredFiles, stampOfAny } from './own.ts';
import type { State } from './state.ts';

/** A package's `prepare` script would install hooks, and may be told by the configuration to put them among the person's. */
const NO_HOOK_INSTALL = { CI: 'true', HUSKY: '0', LEFTHOOK: '0', SKIP_INSTALL_SIMPLE_GIT_HOOKS: '1' };

/** An index of the clone's files as they were before the install. */
const beforeIn = ({ folder }: Clone): { env: { GIT_INDEX_FILE: string } } => ({
  env: { GIT_INDEX_FILE: join(folder, 'before-install.index') },
});

/**
 * Runs an install command in the clone, so that nothing of what it writes can get into a commit. `what` tells one that was
 * under way at a kill from a new one. The caller stores the state.
 */
export async function install(
  equipping: Equipping,
  run: RunSetup,
  { what, command, env }: { what: string; command: string; env: Record<string, string> },
): Promise<Equipped['failure']> {
  const { clone, state, report } = equipping;
  if (state.installing?.what !== what) {
    const before = beforeIn(clone);
    if (existsSync(clone.repo.index)) copyFileSync(clone.repo.index, before.env.GIT_INDEX_FILE);
    await clone.repo.git(['add', '--all'], before);
    // File times come from a coarser clock than `Date.now`.
    const since = statOf(before.env.GIT_INDEX_FILE)?.ctimeMs ?? Date.now();
    state.installing = {
      what,
      name: `install-${state.token}-${++state.installs}`,
      command,
      env,
      commit: clone.commit,
      since,
    };
    equipping.save();
  }
  const { green, summary, output, interrupted } = await seeThrough(equipping, state.installing, run);
  state.installing = null;
  state.failedInstall = green ? null : { command, summary };
  if (green) report.notes.push(`ran \`${oneLine(command)}\` in the ${clone.holder.purpose} checkout`);
  return green ? null : { command, summary, output, interrupted };
}

/** Waits for an install, puts back the tracked files that it changed, and notes what else it wrote. It can be repeated. */
export async function seeThrough(
  { clone, state, report }: Equipping,
  { name, command, env, since, commit }: NonNullable<State['installing']>,
  run: RunSetup,
): ReturnType<RunSetup> {
  const result = await run(clone, name, command, { ...NO_HOOK_INSTALL, ...env });
  if (commit !== clone.commit) return result;
  const { repo } = clone;
  const before = beforeIn(clone);
  const listed = async (...flags: string[]): Promise<string[]> =>
    splitZero(await repo.git(['ls-files', '-z', ...flags], before));
  const rewritten = await listed('--modified');
  if (rewritten.length > 0) {
    await repo.git(['checkout-index', '--force', '-z', '--stdin'], { ...before, input: rewritten.join('\0') });
    report.warnings.push(
      `\`${oneLine(command)}\` changed ${listSome(rewritten)} in a checkout. That was undone, since it is no task's work`,
    );
  }
  const added = await listed('--others', '--exclude-standard', '--directory', '--no-empty-directory');
  clone.exclude(added.map((path) => path.replace(/\/$/, '')));
  for (const path of await ignoredFiles(clone, state.held)) {
    const copy = state.copies[path];
    if ((statOf(path)?.ctimeMs ?? 0) < since || copy?.[1] === stampOfAny(path) || state.links.includes(path)) continue;
    state.generated[path] = stampOfAny(path);
    if (copy) copy[1] = stampOfAny(path);
  }
  return result;
}
