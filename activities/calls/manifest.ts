import { join } from 'node:path';
import type { RunFiles } from '../../store/files.ts';
import { readText } from '../../system/disk/files.ts';

export function manifestFile(files: RunFiles): string {
  return join(files.scratch, 'manifest');
}

/** The paths that the agent declared, or null if it wrote no manifest. */
export function readManifest(files: RunFiles): string[] | null {
  const lines = readText(manifestFile(files))
    .replace(/^\ufeff/, '')
    .split(/[\r\n]+/)
    .map((text) => text.trim());
  const paths = lines.filter((text) => text && !text.startsWith('#'));
  return paths.length > 0 ? paths : null;
}
