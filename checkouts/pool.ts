import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { runDirectory } from '../store/home.ts';
import { isDirectory, readText, statOf } from '../system/disk/files.ts';
import { withLock } from '../system/process/lock.ts';
import { Clone } from './clone.ts';
import { leadsOut, makePoolFolder, rootIn, usualPools } from './location.ts';
import type { Project } from './project.ts';
import { bytesIn, deleteRubbish, discardSlot, folderOf, notesOf, readSlots, type Slot, writeSlot } from './slots.ts';

export interface Holder {
  /** The run's key. That of a build's loop is `build/name`. */
  run: string;
  /** `proof` is for a proof that runs while a reviewer has the `trial` checkout. */
  purpose: Slot['purpose'];
  /** Which of the attempts that run side by side it is for, if any. */
  candidate?: number;
}

const HOUR_MS = 60 * 60_000;
const DAY_MS = 24 * HOUR_MS;
const LONGEST_IDLE_MS = 7 * DAY_MS;
/** A repository keeps this many free clones, and as many again for each run that holds one. */
const SPARE = 3;

/**
 * Gives a holder its clone: the one that it has, else a free one, else a new one. Until its first `moveTo`, a clone's
 * `commit` is null and its files mean nothing.
 */
export async function lease(project: Project, holder: Holder): Promise<Clone> {
  const { home } = project;
  const held = slotOf(project, holder);
  if (held && isWhole(held) && Date.now() - held.usedAt < HOUR_MS) return new Clone(project, holder, held);
  const { id } = await changePool(home, () => claim(project, holder));
  return withLock(`${notesOf(home, id)}.lock`, async () => {
    const slot = slotOf(project, holder) as Slot;
    const clone = new Clone(project, holder, slot);
    if (slot.isReady) return clone;
    await clone.renew();
    writeSlot(home, { ...slot, isReady: true });
    return clone;
  });
}

export function leased(project: Project, holder: Holder): Clone | null {
  const slot = slotOf(project, holder);
  return slot && isWhole(slot) ? new Clone(project, holder, slot) : null;
}

/** Gives a clone back. The caller has saved what matters in it. */
export async function release(project: Project, holder: Holder): Promise<void> {
  const { home } = project;
  if (!slotOf(project, holder)) return;
  await changePool(home, () => {
    const slot = slotOf(project, holder);
    if (!slot) return;
    if (holder.purpose === 'fresh' || !isWhole(slot)) discardSlot(home, slot);
    else writeSlot(home, { ...slot, run: null, usedAt: Date.now() });
    // The build's next loops will want what this one gives back.
    if (holder.run.includes('/')) return;
    const slots = readSlots(home).filter(({ origin }) => origin === slot.origin);
    const runs = new Set(slots.flatMap(({ run }) => run ?? []));
    for (const spare of freeOnes(slots).slice(SPARE * (1 + runs.size))) discardSlot(home, spare);
  });
}

export function holdersIn(home: string, key: string): Holder[] {
  return readSlots(home).flatMap(({ run, purpose, candidate }) => (run === key ? { run, purpose, candidate } : []));
}

/** Those who hold a `work` clone and have not used it for long. */
export function idleWorkHolders(home: string): Holder[] {
  return readSlots(home).flatMap(({ run, purpose, candidate, usedAt }) =>
    run !== null && purpose === 'work' && !candidate && Date.now() - usedAt > LONGEST_IDLE_MS ? { run, purpose } : [],
  );
}

/** Deletes the free clones of one repository, or of all. */
export async function emptyPool(home: string, root: string | null): Promise<{ bytes: number; count: number }> {
  if (!existsSync(notesOf(home))) return { bytes: 0, count: 0 };
  const isUnwanted = (slot: Slot): boolean =>
    isAbandoned(home, slot) || (slot.run === null && (root === null || slot.origin === root));
  const sizes = new Map<string, number>();
  for (const slot of readSlots(home).filter(isUnwanted)) sizes.set(slot.id, await bytesIn(folderOf(slot)));
  await changePool(home, () => {
    for (const slot of readSlots(home))
      if (isUnwanted(slot)) discardSlot(home, slot);
      else sizes.delete(slot.id);
  });
  return { bytes: [...sizes.values()].reduce((sum, size) => sum + size, 0), count: sizes.size };
}

/** Makes a change while no other process does, and then deletes what is no longer wanted. */
async function changePool<T>(home: string, change: () => T): Promise<T> {
  const pools = new Set<string>(usualPools(home));
  const result = await withLock(join(notesOf(home), 'pool.lock'), () => {
    for (const { pool } of readSlots(home)) pools.add(pool);
    const changed = change();
    for (const slot of readSlots(home)) {
      pools.add(slot.pool);
      if (isAbandoned(home, slot)) discardSlot(home, slot);
    }
    return changed;
  });
  for (const pool of pools) await deleteRubbish(pool);
  return result;
}

function claim(project: Project, holder: Holder): Slot {
  const { run, purpose, candidate } = holder;
  const { home, repo } = project;
  const use = { run, purpose, candidate, usedAt: Date.now(), sawRunFolder: existsSync(runDirectory(home, run)) };
  const held = slotOf(project, holder);
  if (held && isWhole(held)) return writeSlot(home, { ...held, ...use });
  if (held && !held.isReady && isDirectory(folderOf(held))) return writeSlot(home, { ...held, ...use });
  if (held) discardSlot(home, held);
  const place = { pool: makePoolFolder(home, repo.info.root), origin: repo.info.root, identity: identityOf(project) };
  const free = freeOnes(readSlots(home)).filter(
    (slot) =>
      purpose !== 'fresh' &&
      slot.pool === place.pool &&
      slot.origin === place.origin &&
      slot.identity === place.identity &&
      isWhole(slot),
  );
  const id = (free.find((slot) => slot.purpose === purpose) ?? free[0])?.id ?? randomBytes(4).toString('hex');
  return writeSlot(home, { id, ...place, ...use, isReady: false });
}

function slotOf({ home, repo }: Project, { run, purpose, candidate }: Holder): Slot | undefined {
  return readSlots(home).find(
    (slot) =>
      slot.run === run && slot.purpose === purpose && slot.candidate === candidate && slot.origin === repo.info.root,
  );
}

/** The last used comes first. */
function freeOnes(slots: readonly Slot[]): Slot[] {
  return slots.filter(({ run }) => run === null).sort((a, b) => b.usedAt - a.usedAt);
}

function isWhole(slot: Slot): boolean {
  const root = rootIn(folderOf(slot), slot.origin);
  return slot.isReady && isDirectory(root) && !leadsOut(folderOf(slot), root);
}

/** Only a `work` clone can hold what exists nowhere else, so it stays for as long as its run does. */
function isAbandoned(home: string, { run, purpose, origin, sawRunFolder, usedAt }: Slot): boolean {
  const idle = Date.now() - usedAt;
  if (run !== null && !existsSync(runDirectory(home, run))) return sawRunFolder || idle > DAY_MS;
  return (run === null || purpose !== 'work') && (idle > LONGEST_IDLE_MS || !existsSync(origin));
}

/** A folder without git has a new repository for each run, and is still the same project. */
function identityOf({ repo: { info }, options }: Project): string {
  const { ino, birthtimeMs } = statOf(info.kind === 'shadow' ? info.root : info.commonDir) ?? {};
  const format = /objectformat\s*=\s*(\w+)/i.exec(readText(join(info.commonDir, 'config')))?.[1] ?? 'sha1';
  // What was installed in a container may not run outside it, and a confined clone shares no file with the person's.
  const confinement = options.sandbox ? 'sandbox' : options.devcontainer ? 'devcontainer' : 'none';
  return [ino, birthtimeMs, format, confinement].join(' ');
}
