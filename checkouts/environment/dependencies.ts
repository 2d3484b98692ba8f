import { dirname, join, relative } from 'node:path';
import { quote } from 'shell-quote';
import { oneLine } from '../../core/text.ts';
import { isVirtualEnvironment } from '../../project/survey/python-environment.ts';
import { digest } from '../../system/disk/digest.ts';
import { statOf, walk } from '../../system/disk/files.ts';
import { isReal, realPath } from '../../system/disk/paths.ts';
import { LOCKFILE } from '../../system/git/withheld.ts';
import { type Copier, remove } from '../copying/copier.ts';
import { outlineOf, RECEIPTS, sitePackagesOf } from '../copying/listing.ts';
import type { Equipped, Equipping, RunSetup } from './equipping.ts';
import { install } from './install.ts';
import type { Dependent } from './projects.ts';
import type { Made } from './state.ts';

// A clone's dependencies begin as a copy of the person's. That needs no network, and has the extras and builds that they
// chose. An install runs only where the commit asks for something else.

const outlineOfAll = (paths: Iterable<string | null>): string =>
  [...paths].map((path) => (path ? outlineOf(path) : '')).join('');

const personHas = ({ held }: Dependent): boolean => [...held.values()].some(Boolean);

/** Copies a project's dependencies again, unless those in the clone can still be trusted. */
export async function copyDependencies(equipping: Equipping, dependent: Dependent, copier: Copier): Promise<void> {
  const { clone, origin, state, restores } = equipping;
  const { key, held, environment } = dependent;
  const theirs = outlineOfAll(held.values());
  const own = outlineOfAll(held.keys());
  const made = state.made[key];
  if (made?.theirs === theirs && isIntact(equipping, dependent, made)) return;
  if (!made && !restores && !theirs && !state.isSpoilt) {
    // An agent has begun a project, and may have installed for it.
    state.made[key] = { theirs, own, needs: null, at: Date.now(), hasFailed: false };
    return;
  }
  delete state.made[key];
  state.setUpFor = null;
  equipping.save();
  const { setup } = clone.project.options;
  const isInstalledAnew = clone.holder.purpose === 'fresh' && (setup ? !dependent.virtual : environment.install);
  for (const [to, from] of held) {
    if (from && !isInstalledAnew) await copier.copyWhole(from, to);
    else if (isReal(dirname(to))) remove(to);
  }
  const isRight = theirs
    ? !isInstalledAnew && !environment.isTiedToItsPlace && !isBehind(origin, dependent)
    : !environment.install;
  const needs = isRight ? dependent.needsIn(origin) : null;
  state.made[key] = { theirs, own: outlineOfAll(held.keys()), needs, at: Date.now(), hasFailed: false };
  equipping.save();
}

function isIntact({ state, restores, isNewHolder }: Equipping, { held }: Dependent, made: Made): boolean {
  if (state.isSpoilt || (isNewHolder && made.hasFailed)) return false;
  if (state.installing) return true;
  const own = outlineOfAll(held.keys());
  if (own !== made.own && (restores || !own)) return false;
  const wasChanged = (path: string): boolean =>
    !/\/(__pycache__|\.cache|\.vite(st|-temp)?|\.tmp)\//.test(
      path.slice(path.search(/\/(node_modules|site-packages)\//)),
    ) && (statOf(path)?.ctimeMs ?? 0) > made.at + 1;
  return !isNewHolder || ![...held.keys()].some((folder) => walk(folder)?.some(wasChanged));
}

/** Whether the person has yet to install what their own manifests ask for, as after a run has added a dependency. */
function isBehind(origin: string, { held, inputs, environment }: Dependent): boolean {
  const latest = (paths: string[]): number => Math.max(0, ...paths.map((path) => statOf(path)?.mtimeMs ?? 0));
  const receipts = [...held.values()].flatMap((path) =>
    path ? [...RECEIPTS.map((name) => join(path, name)), ...sitePackagesOf(path)] : [],
  );
  const deciding = inputs.filter((path) => !environment.install || LOCKFILE.test(path));
  // A package manager writes its lockfile and its receipt at about the same time, in either order.
  return latest(receipts) > 0 && latest(deciding.map((path) => join(origin, path))) > latest(receipts) + 1000;
}

/** Installs what the commit asks for and the clone lacks. */
export async function updateDependencies(
  equipping: Equipping,
  dependent: Dependent,
  run: RunSetup,
): Promise<Equipped['failure']> {
  const { clone, root, origin, state, report } = equipping;
  const { key, held, environment } = dependent;
  const made = state.made[key] as Made;
  const needs = dependent.needsIn(root);
  const own = outlineOfAll(held.keys());
  const what = `${key} ${needs}`;
  if (made.needs === needs && made.own === own && state.installing?.what !== what) return null;
  const tool = own ? environment.update : (environment.install ?? environment.update);
  const isWanted = personHas(dependent) || dependent.isNear || own;
  const way = relative(clone.workdir, dependent.folder);
  const command = [way && `cd ${quote([way])}`, makingOfVirtual(dependent), tool].filter(Boolean).join(' && ');
  const failure =
    tool && isWanted ? await install(equipping, run, { what, command, env: activating(dependent) }) : null;

  // A copy that is all the person has for these manifests is as good as their folder.
  const isAsTheirs = own && !environment.isTiedToItsPlace && needs === dependent.needsIn(origin);
  const isFatal = failure && (failure.interrupted || (personHas(dependent) && !isAsTheirs));
  if (failure && !isFatal)
    report.warnings.push(
      `\`${oneLine(command)}\` failed in a checkout (${failure.summary}), so checks may lack a dependency`,
    );
  const after = {
    own: outlineOfAll(held.keys()),
    needs: isFatal ? null : needs,
    at: Date.now(),
    hasFailed: Boolean(failure),
  };
  state.made[key] = { ...made, ...after, theirs: failure?.interrupted ? 'unknown' : made.theirs };
  equipping.save();
  return isFatal ? failure : null;
}

/** The command that makes a project's Python environment, where there is none and its tool would use the person's. */
function makingOfVirtual({ virtual, environment, held }: Dependent): string | null {
  if (!virtual || isVirtualEnvironment(virtual) || environment.virtual?.isMadeByTool) return null;
  const theirs = held.get(virtual);
  // Without a lockfile, the packages of the person's Python are all that is known to work.
  const kind = environment.install ? '--without-pip' : '--system-site-packages';
  return quote([theirs ? realPath(join(theirs, 'bin/python')) : 'python3', '-m', 'venv', kind, virtual]);
}

function activating({ virtual }: Dependent): Record<string, string> {
  return virtual ? { VIRTUAL_ENV: virtual, PATH: `${join(virtual, 'bin')}:${process.env.PATH}` } : {};
}

/** Runs `--setup` in the place of all installs: once for each holder, and again when the manifests change. */
export async function runSetup(
  equipping: Equipping,
  setup: string,
  dependents: readonly Dependent[],
  run: RunSetup,
): Promise<Equipped['failure']> {
  const { root, state } = equipping;
  const what = digest([setup, ...dependents.map((one) => one.needsIn(root))].join('\0'));
  if (state.setUpFor === what) return null;
  // A bare `pip` would install into the person's Python.
  const bare = /\bpip3? +install/.test(setup) && !/venv|virtualenv|conda/.test(setup);
  const lacking = bare ? dependents.find((one) => one.isNear && one.virtual) : undefined;
  const making = lacking && makingOfVirtual({ ...lacking, environment: { ...lacking.environment, install: null } });
  const command = making ? `${making} && (${setup}\n)` : setup;
  const failure = await install(equipping, run, { what, command, env: lacking && making ? activating(lacking) : {} });
  for (const { key, held } of dependents)
    Object.assign(state.made[key] ?? {}, { own: outlineOfAll(held.keys()), needs: null, at: Date.now() });
  state.setUpFor = failure ? null : what;
  equipping.save();
  return failure && { ...failure, command: setup };
}
