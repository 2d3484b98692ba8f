import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { listDirectory, statOf } from '../system/disk/files.ts';
import { readRebuildable, writeStored } from '../system/disk/json.ts';
import { deleteFolder } from '../system/disk/remove.ts';

// A slot is a folder in the pool with one clone in it. What is known about it is kept in RALPH_HOME, where every process
// finds it whatever its RALPH_CHECKOUTS, and where no sandboxed command can write.

const slotSchema = z.object({
  id: z.string(),
  pool: z.string(),
  /** The root of the person's repository. */
  origin: z.string(),
  /** Tells that repository from a later one at the same path. */
  identity: z.string(),
  /** Null while it is free. */
  run: z.string().nullable(),
  /** That of its holder, or of its last one. */
  purpose: z.enum(['work', 'trial', 'proof', 'fresh']),
  candidate: z.number().optional(),
  /** False until its git folder is made for this holder. */
  isReady: z.boolean(),
  /** A rehearsal holds a clone before its run has a folder. */
  sawRunFolder: z.boolean(),
  usedAt: z.number(),
});
export type Slot = z.infer<typeof slotSchema>;

/** Beside each slot, a link to its notes. A slot whose link leads nowhere is rubbish. */
const LINK = '.notes';

export function notesOf(home: string, id = ''): string {
  return join(home, 'clones', id);
}

export function folderOf({ pool, id }: Slot): string {
  return join(pool, id);
}

export function readSlots(home: string): Slot[] {
  return listDirectory(notesOf(home)).flatMap(
    (id) => readRebuildable(join(notesOf(home, id), 'slot.json'), slotSchema) ?? [],
  );
}

export function writeSlot(home: string, slot: Slot): Slot {
  writeStored(join(notesOf(home, slot.id), 'slot.json'), slot);
  if (!statOf(folderOf(slot) + LINK)) symlinkSync(notesOf(home, slot.id), folderOf(slot) + LINK);
  mkdirSync(folderOf(slot), { recursive: true });
  return slot;
}

/** Takes a slot out of the pool at once. `deleteRubbish` does the slow part. */
export function discardSlot(home: string, { id }: Slot): void {
  rmSync(notesOf(home, id), { recursive: true, force: true });
}

/** Deletes the slots that were discarded, or whose RALPH_HOME is gone. Nothing else in the folder is touched. */
export async function deleteRubbish(pool: string): Promise<void> {
  for (const name of listDirectory(pool).filter((one) => /^[0-9a-f]{8}\.notes$/.test(one))) {
    const [link, slot] = [join(pool, name), join(pool, name.slice(0, -LINK.length))];
    if (existsSync(link)) continue;
    // What a container wrote as root cannot be deleted, and must not stop a run.
    await deleteFolder(slot).then(
      () => rmSync(link, { force: true }),
      () => undefined,
    );
  }
}

export function bytesIn(folder: string): Promise<number> {
  return new Promise((resolve) =>
    execFile('du', ['-sk', folder], (_, output) => resolve((Number.parseInt(output, 10) || 0) * 1024)),
  );
}
