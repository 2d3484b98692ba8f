import { readRange, sizeOf } from '../disk/files.ts';
import { writeAtomically } from '../disk/write.ts';

const KEPT_BYTES = 512 * 1024;

/** Cuts a huge output file down to its beginning and end, and gives what is left. */
export function trimOutput(file: string): string {
  const size = sizeOf(file);
  if (size <= 2 * KEPT_BYTES + 1000) return readRange(file, 0, size).toString();
  const gap = Buffer.from(`\n… ${size - 2 * KEPT_BYTES} bytes left out …\n`);
  const kept = Buffer.concat([readRange(file, 0, KEPT_BYTES), gap, readRange(file, -KEPT_BYTES, KEPT_BYTES)]);
  writeAtomically(file, kept);
  return kept.toString();
}
