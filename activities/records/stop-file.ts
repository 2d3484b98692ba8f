import { rmSync } from 'node:fs';
import * as z from 'zod';
import type { Ending } from '../../core/status.ts';
import { oneLine } from '../../core/text.ts';
import { endingSchema } from '../../store/schemas.ts';
import { isDirectory, isFile, readRange } from '../../system/disk/files.ts';
import { decode } from '../../system/disk/user-text.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { redact } from '../../system/secrets.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';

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

/** Reads the STOP file. A claim is removed at once, and a request when the run has acted on it. */
export async function takeStopFile(step: Step, moment: string): Promise<StopRequest | null> {
  const present = step.run.files.stop.filter(isFile);
  if (present.length === 0 && !isFile(step.path(`stop-${moment}.json`))) return null;
  const requests = await step.once(`stop-${moment}`, z.array(stopRequestSchema), () => present.map(read));
  for (const file of present.filter((one) => 'claim' in read(one))) rmSync(file, { force: true });
  return requests.find((request) => 'ending' in request) ?? requests[0] ?? null;
}

/** Whether the STOP file holds an escalation. The file stays as it is. */
export function stopFileEscalates({ files }: Run): boolean {
  return files.stop
    .filter(isFile)
    .map(read)
    .some((request) => 'ending' in request && request.ending.state === 'escalated');
}

/** After an escalation the file says why. After any other ending it is gone, so that it stops no later run. */
export function settleStopFile({ files, definition }: Run, { state, reason }: Ending): void {
  // The user's own STOP file is for the whole build, and is the build's to remove.
  for (const file of (definition.child ? files.stop.slice(0, 1) : files.stop).filter(isFile))
    rmSync(file, { force: true });
  if (state === 'escalated' && !definition.child && !files.areLocal && !isDirectory(files.stop[0]))
    writeAtomically(files.stop[0], `ESCALATE: ${oneLine(reason, 2000)}\n`);
}

/**
 * Removes a STOP file that an earlier ending left. A plain one that is there at a run's first start stays, and stops
 * it.
 */
export function clearStopFile({ files, definition }: Run, resumed: boolean): void {
  for (const file of definition.child ? [] : files.stop.filter(isFile)) {
    const request = read(file);
    if (resumed || !('ending' in request) || request.ending.state === 'escalated') rmSync(file, { force: true });
  }
}
