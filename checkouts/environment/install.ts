import { copyFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { listSome, oneLine } from '../../core/text.ts';
import { statOf } from '../../system/disk/files.ts';
import { splitZero } from '../../system/git/git.ts';
import type { Equipped, Equipping, RunSetup } from './equipping.ts';
import { ignoredFiles, stampOfAny } from './files.ts';
import type { Variables } from './variables.ts';

/** A package's `prepare` script would install hooks, and may be told by the configuration to put them among the person's. */
const NO_HOOK_INSTALL = { CI: 'true', HUSKY: '0', LEFTHOOK: '0', SKIP_INSTALL_SIMPLE_GIT_HOOKS: '1' };

/**
 * Runs an install command in the clone, so that nothing of what it writes can get into a commit. `what` tells one that was
 * under way at a kill from a new one. The caller stores the state.
 */
export async function install(
  equipping: Equipping,
  run: RunSetup,
  { what, command, env }: { what: string; command: string; env?: Variables },
): Promise<Equipped['failure']> {
  const { clone, state, report } = equipping;
  const { repo } = clone;
  const before = { env: { GIT_INDEX_FILE: join(clone.folder, 'before-install.index') } };
  if (state.installing?.what !== what) {
    if (existsSync(repo.index)) copyFileSync(repo.index, before.env.GIT_INDEX_FILE);
    await repo.git(['add', '--all'], before);
    // File times come from a coarser clock than `Date.now`.
    const since = statOf(before.env.GIT_INDEX_FILE)?.ctimeMs ?? Date.now();
    state.installing = { what, name: `install-${state.token}-${++state.installs}`, since };
    equipping.save();
  }
  const { name, since } = state.installing;
  const { green, ...result } = await run(clone, name, command, { ...NO_HOOK_INSTALL, ...env });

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
  state.installing = null;
  state.failedInstall = green ? null : { command, summary: result.summary };
  if (green) report.notes.push(`ran \`${oneLine(command)}\` in the ${clone.holder.purpose} checkout`);
  return green ? null : { command, summary: result.summary, output: result.output, interrupted: result.interrupted };
}
