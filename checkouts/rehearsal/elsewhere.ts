import { homedir } from 'node:os';
import { basename, join, relative } from 'node:path';
import { listSome, oneLine } from '../../core/text.ts';
import { textBehind } from '../../project/survey/behind.ts';
import { readRange } from '../../system/disk/files.ts';
import { isInside, isReal, movePath, realPathIfAllowed } from '../../system/disk/paths.ts';
import { scriptFilesOf } from '../../system/shell.ts';
import type { Clone } from '../clone.ts';
import { remove } from '../copying/copier.ts';
import { Tracked } from '../git/tracked.ts';
import type { Mismatch, Rehearsed, RunCheck } from './checks.ts';
import { type Traced, takeTrace, trace } from './trace.ts';

// That a check stays green over broken code shows nothing, since a placeholder does too. So an alarm needs a sign of the
// person's folder: a program that ran there, a source file that was loaded from there, or its path in the command.

/** Whether a check tests the person's folder, and so would pass whatever is done in the clone. */
export async function findOtherFolder(
  clone: Clone,
  commit: string,
  result: Rehearsed,
  run: RunCheck,
): Promise<Mismatch | null> {
  const { command, isSuite } = result;
  const { root } = clone.repo.info;
  const origin = clone.project.repo.info.root;
  const tracked = await Tracked.of(clone.repo, commit);
  const isTheirs = (path: string): boolean =>
    path.startsWith('/') && isInside(origin, path) && tracked.has(relative(origin, path) || '.');
  const alarm = (sign: string): Mismatch => ({
    obstacle: `\`${oneLine(command)}\` tests your own folder and not the run's checkout: ${sign}. Broken work would pass. Make it use the folder that it is started in, or use --in-place to work in your folder itself`,
    mayGoOn: false,
  });

  const signIn = (processes: readonly Traced[]): string | null => {
    const started = processes.find(({ folder }) => isTheirs(folder));
    if (started) return `it runs a program in ${started.folder}`;
    const everyLoaded = new Set(processes.flatMap(({ loaded }) => loaded));
    // A script of theirs may well load its own helpers, and still test the folder that it is started in.
    const loaded = processes
      .filter(({ script }) => !isTheirs(script))
      .flatMap((one) => one.loaded)
      .filter((path) => isTheirs(path) && !everyLoaded.has(movePath(path, origin, root)));
    return loaded.length > 0 ? `it loads ${listSome([...new Set(loaded)], 3)}` : null;
  };
  const scripts = scriptFilesOf(command, clone.workdir);
  const text = [textBehind(command, clone.workdir), ...scripts.map(textOf)].join('\n');
  const mentioned = pathsIn(text).find(isTheirs);
  const canTrace = clone.confinement.kind !== 'devcontainer' && (isSuite || mentioned);
  const processes = result.isTraced ? takeTrace(clone) : canTrace ? await trace(clone, 'trace', command, run) : [];
  const sign = signIn(processes) && signIn(await trace(clone, 'trace-again', command, run));
  if (sign) return alarm(sign);

  // A path of theirs may be harmless. It is not if the check goes just the same without the clone's files.
  const suspect = mentioned ?? processes.map(({ script }) => script).find(isTheirs);
  if (!suspect || !(result.green || result.failed?.length)) return null;
  const startsIt = (path: string): boolean =>
    /^(package\.json|(GNUm|M|m)akefile|\.?[jJ]ustfile)$/.test(basename(path)) ||
    scripts.includes(path) ||
    (path.endsWith('sh') && pathsIn(textOf(path)).some(isTheirs));
  const gone = tracked.files.map((path) => join(root, path)).filter((path) => !startsIt(path) && isReal(path));
  try {
    for (const path of gone) remove(path);
    const without = await run(clone, 'emptied', command);
    const isSame = without.green === result.green && String(without.failed ?? '') === String(result.failed ?? '');
    return isSame && gone.length > 0
      ? alarm(`it names ${suspect}, and goes the same way without the checkout's files`)
      : null;
  } finally {
    await clone.moveTo(commit);
  }
}

function textOf(script: string): string {
  const bytes = readRange(script, 0, 100_000);
  return bytes.includes(0) ? '' : bytes.toString();
}

/** The absolute paths in shell text, also those that begin with `~` or a variable. */
function pathsIn(text: string): string[] {
  const expanded = text
    .replace(/^\s*#.*$/gm, '')
    .replace(/(?<=^|[\s=])~(?=\/)/g, homedir())
    .replace(/\$\{?(\w+)\}?/g, (whole, name) =>
      /^(OLD)?PWD$|PATH$/.test(name) ? whole : (process.env[name] ?? whole),
    );
  const patterns = [/"(\/[^"\n]+)"/g, /'(\/[^'\n]+)'/g, /(?<![\w.)}/])(\/(?:\\ |[^\s"'`;&|<>():,])+)/g];
  return patterns
    .flatMap((pattern) => [...expanded.matchAll(pattern)])
    .flatMap(([, path = '']) => (path.length < 1000 ? [realPathIfAllowed(path.replaceAll('\\ ', ' '))] : []));
}
