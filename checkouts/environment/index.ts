import { join, relative } from 'node:path';
import { listSome } from '../../core/text.ts';
import { stampOf } from '../../system/disk/files.ts';
import type { Clone } from '../clone.ts';
import { ignoredIn, kindOf } from '../copying/listing.ts';
import { Tracked } from '../git/tracked.ts';
import { copyDependencies, runSetup, updateDependencies } from './dependencies.ts';
import type { Equipped, Equipping, RunSetup } from './equipping.ts';
import { bringFiles, sharedPaths } from './files.ts';
import { seeThrough } from './install.ts';
import { stampOfAny } from './own.ts';
import { dependentsOf } from './projects.ts';
import { readState, writeState } from './state.ts';
import { variablesOf } from './variables.ts';

/**
 * Gives a clone what the person's folder has besides a commit: ignored files, dependencies and variables. It is called with
 * a commit's files in place, can be repeated after a kill, and does little when nothing has changed. With `only`, the clone
 * gets no other ignored paths than these.
 */
export async function equip(
  clone: Clone,
  run: RunSetup,
  { only, mayInstall = true }: { only?: readonly string[]; mayInstall?: boolean } = {},
): Promise<Equipped> {
  const equipping = await begin(clone);
  const { root, origin, state, report } = equipping;
  if (state.installing) await seeThrough(equipping, state.installing, run);
  // What was installed while the files changed under it is of no use.
  if (state.installing && state.installing.commit !== clone.commit)
    Object.assign(state, { installing: null, made: {}, isSpoilt: true });
  const dependents = await dependentsOf(equipping);
  const own = dependents.filter(({ isShared }) => !isShared);
  const held = new Map(own.flatMap((one) => [...one.held]));
  state.held = [...held.keys()];

  const copier = await bringFiles(equipping, held, only);
  equipping.save();
  for (const dependent of own) await copyDependencies(equipping, dependent, copier);
  const leftOut = [...copier.leftOut].map((path) => relative(root, path));
  const missed = leftOut.filter((path) => !state.leftOut.includes(path) && kindOf(`${origin}/${path}`) === 'plain');
  if (missed.length > 0)
    report.warnings.push(
      `checkouts go without ${listSome(missed)}, which could not be copied or would take too much room. If checks need such a path, use --share or --copy`,
    );
  Object.assign(state, { leftOut, holder: holderOf(clone), isSpoilt: false });
  equipping.save();
  clone.setEnv(await variablesOf(equipping, dependents));
  if (!mayInstall) return { ...report, failure: null };

  const { setup } = clone.project.options;
  const { installs, installing } = state;
  let failure = setup ? await runSetup(equipping, setup, own, run) : null;
  for (const dependent of setup ? [] : own) failure ??= await updateDependencies(equipping, dependent, run);
  // An install may have made a virtual environment.
  if (installing || state.installs > installs) clone.setEnv(await variablesOf(equipping, dependents));
  state.installing = null;
  equipping.save();
  return { ...report, failure };
}

/** Has the next `equip` make the dependencies anew, as after an agent has tampered with them. */
export function spoil(clone: Clone): void {
  const state = readState(clone);
  writeState(clone, { ...state, isSpoilt: true });
}

/** A holder that has given the clone back and takes it again is a new one. Each lease writes the file of refs anew. */
const holderOf = ({ holder, folder }: Clone): string =>
  `${holder.run} ${holder.purpose} ${stampOf(join(folder, 'refs'))}`;

async function begin(clone: Clone): Promise<Equipping> {
  const { project } = clone;
  const state = readState(clone);
  let stored = JSON.stringify(state);
  const isNewHolder = state.holder !== holderOf(clone);
  const restores = isNewHolder || clone.holder.purpose !== 'work';
  if (isNewHolder)
    Object.assign(state, { answers: {}, tooLarge: [], leftOut: [], setUpFor: null, failedInstall: null });
  if (isNewHolder && state.installing) Object.assign(state, { installing: null, made: {} });
  if (isNewHolder || state.isSpoilt)
    for (const path of Object.keys(state.copies))
      if (/\/(node_modules|vendor|deps|\.?venv)$/.test(path)) delete state.copies[path];
  // What an install generated can only be had back by installing again.
  if (restores && Object.entries(state.generated).some(([path, was]) => stampOfAny(path) !== was)) {
    for (const made of Object.values(state.made)) made.needs = null;
    Object.assign(state, { generated: {}, setUpFor: null });
  }
  const [tracked, ignored] = await Promise.all([
    Tracked.of(clone.repo, clone.commit),
    ignoredIn(project.repo, project.withheld),
  ]);
  return {
    clone,
    root: clone.repo.info.root,
    origin: project.repo.info.root,
    tracked,
    ignored,
    shared: sharedPaths(project, tracked),
    state,
    isNewHolder,
    restores: restores && !state.installing,
    save() {
      const now = JSON.stringify(state);
      if (now !== stored) writeState(clone, state);
      stored = now;
    },
    report: { notes: [], warnings: [] },
  };
}
