import { join } from 'node:path';
import { SCRATCH } from '../../store/files.ts';
import type { Place } from '../../system/confinement.ts';
import { readRange } from '../../system/disk/files.ts';
import { decode, MAX_FILE_BYTES } from '../../system/disk/user-text.ts';

export function manifestFile({ workdir }: Place): string {
  return join(workdir, SCRATCH, 'manifest');
}

/** The paths that the agent declared, or null if it wrote no manifest. Its first 2 MiB are read. */
export function readManifest(place: Place): string[] | null {
  const lines = decode(readRange(manifestFile(place), 0, MAX_FILE_BYTES))
    .text.split(/[\r\n]+/)
    .map((text) => text.trim());
  const paths = lines.filter((text) => text && !text.startsWith('#'));
  return paths.length > 0 ? paths : null;
}
