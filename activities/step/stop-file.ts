import { rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import type { Checkout } from '../../checkouts/checkout.ts';
import { Clone } from '../../checkouts/clone.ts';
import { distinct } from '../../core/lists.ts';
import type { Ending } from '../../core/status/status.ts';
import { oneLine } from '../../core/text.ts';
import { pathForAgent, pathInRepo } from '../../store/paths.ts';
import { endingSchema } from '../../store/schemas.ts';
import { isDirectory, isFile, readRange } from '../../system/disk/files.ts';
import { isInside } from '../../system/disk/paths.ts';
import { decode } from '../../system/disk/user-text.ts';
import { moveFile, writeAtomically } from '../../system/disk/write.ts';
import { ignoreLocally } from '../../system/git/exclude.ts';
import { branchName } from '../../system/git/repo.ts';
import { redact } from '../../system/secrets.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';
import { workClone } from './checkouts.ts';

export const stopRequestSchema = z.union([z.object({ claim: z.string() }), z.object({ ending: endingSchema })]);
export type StopRequest = z.infer<typeof stopRequestSchema>;

function read(file: string): StopRequest {
  const text = oneLine(redact(decode(readRange(file, 0, 4096)).text), 600);
  const [, word = '', rest = ''] = /^\W*(done|complete|escalate)\b\W*(.*)$/i.exec(text) ?? [];
  if (/escalate/i.test(word))
    return { ending: { state: 'escalated', reason: rest || 'the STOP file asks for a person' } };
  return word
    ? { claim: rest }
    : { ending: { state: 'stopped', reason: `stopped by the STOP file${text && `: ${text}`}` } };
}

/** Where a STOP file from the work checkout is kept once that is reset. */
export const rescuedFile = (run: Run): string => join(run.ownFolder, 'STOP');

function stopFilesIn({ definition, files }: Run, clone: Clone | null): string[] {
  return clone
    ? files.stop
        .map((file) => resolve(clone.workdir, pathForAgent(definition, file)))
        .filter((file) => isInside(clone.slot, file))
    : [];
}

/** Those that exist: the person's own, and with them the run's. */
function stopFiles(run: Run, persons: readonly string[] = run.files.stop): string[] {
  return [...persons, rescuedFile(run), ...stopFilesIn(run, workClone(run))].filter(isFile);
}

export function rescueStopFile(run: Run, checkout: Checkout): void {
  const clone = checkout instanceof Clone && checkout.holder.purpose === 'work' && checkout.commit ? checkout : null;
  for (const file of stopFilesIn(run, clone).filter(isFile)) moveFile(file, rescuedFile(run));
}

/** Reads the STOP file. A claim is removed at once, and a request when the run has acted on it. */
export async function takeStopFile(step: Step, moment: string): Promise<StopRequest | null> {
  const present = stopFiles(step.run);
  if (present.length === 0 && !isFile(step.path(`stop-${moment}.json`))) return null;
  const requests = await step.once(`stop-${moment}`, z.array(stopRequestSchema), () => present.map(read));
  for (const file of present.filter((one) => 'claim' in read(one))) rmSync(file, { force: true });
  return requests.find((request) => 'ending' in request) ?? requests[0] ?? null;
}

/** Whether the STOP file holds an escalation. The file stays as it is. */
export function stopFileEscalates(run: Run): boolean {
  return stopFiles(run)
    .map(read)
    .some((request) => 'ending' in request && request.ending.state === 'escalated');
}

/** After an escalation the file says why. After any other ending it is gone, so that it stops no later run. */
export function settleStopFile(run: Run, { state, reason }: Ending): void {
  const { files, child, job, options, start, baseBranch, repo } = run.definition;
  // The user's own STOP file is for the whole build, and is the build's to remove.
  for (const file of stopFiles(run, child ? [] : files.stop)) rmSync(file, { force: true });
  const isInFolder =
    options.records !== 'local' && !job.reviewSince && (repo.kind === 'shadow' || branchName(start.ref) === baseBranch);
  if (state !== 'escalated' || !isInFolder || isDirectory(files.stop[0])) return;
  // A person who is told to commit their changes would commit it too, and it would then stop every run.
  ignoreLocally(repo, distinct([pathInRepo(run.definition, files.stop[0])]));
  writeAtomically(files.stop[0], `ESCALATE: ${oneLine(reason, 2000)}\n`);
}

/**
 * Removes a STOP file that an earlier ending left. A plain one that is there at a run's first start stays, and stops
 * it.
 */
export function clearStopFile(run: Run, resumed: boolean): void {
  for (const file of run.definition.child ? [] : stopFiles(run)) {
    const request = read(file);
    if (resumed || !('ending' in request) || request.ending.state === 'escalated') rmSync(file, { force: true });
  }
}
