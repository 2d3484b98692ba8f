import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readText } from '../disk/files.ts';
import type { RepoInfo } from './repo.ts';

/** The pattern of an ignore file that matches this path from the root, and no other. */
export function patternFor(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&').replaceAll('\n', '?')}`;
}

/** Has git ignore these paths from the root, in this repository alone and without a change to any tracked file. */
export function ignoreLocally({ commonDir }: RepoInfo, paths: readonly string[]): void {
  const file = join(commonDir, 'info', 'exclude');
  const text = readText(file);
  const lines = paths.map(patternFor).filter((line) => !text.split('\n').includes(line));
  if (lines.length === 0) return;
  mkdirSync(dirname(file), { recursive: true });
  appendFileSync(file, `${/(^|\n)$/.test(text) ? '' : '\n'}# durable-ralph\n${lines.join('\n')}\n`);
}
