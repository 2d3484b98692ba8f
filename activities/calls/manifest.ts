import { join } from 'node:path';
import { readText } from '../../system/disk/files.ts';
import type { Stage } from '../step/step.ts';

export function manifestFile({ run }: Stage): string {
  return join(run.files.scratch, 'manifest');
}

/** The paths that the agent declared, or null if it wrote no manifest. */
export function readManifest(stage: Stage): string[] | null {
  const lines = readText(manifestFile(stage))
    .replace(/^\ufeff/, '')
    .split(/[\r\n]+/)
    .map((text) => text.trim());
  const paths = lines.filter((text) => text && !text.startsWith('#'));
  return paths.length > 0 ? paths : null;
}
