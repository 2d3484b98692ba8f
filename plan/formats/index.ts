import type { Plan } from '../../core/tasks/plan.ts';
import { DataFile } from '../data/tree.ts';
import { readMarkdown } from '../markdown/index.ts';
import { backlog } from './backlog.ts';
import { bmad } from './bmad.ts';
import { featureList } from './feature-list.ts';
import type { DataFormat, MarkdownFormat } from './format.ts';
import { kiro } from './kiro.ts';
import { openSpec } from './openspec.ts';
import { readPrd } from './prd.ts';
import { ralphy } from './ralphy.ts';
import { specKit } from './spec-kit.ts';
import { taskMaster } from './task-master.ts';

// The first format that takes a file reads it.
const IN_MARKDOWN: MarkdownFormat[] = [backlog, specKit, bmad, kiro, openSpec];
const IN_DATA: DataFormat[] = [taskMaster, featureList, ralphy];

export const FORMATS = [...IN_MARKDOWN, ...IN_DATA];

export const isDataFile = (file: string): boolean => /\.(jsonc?|ya?ml)$/i.test(file);

/** Reads one file's tasks as they are written. Its extension tells JSON and YAML from Markdown. */
export function readAnyFormat(text: string, file: string): Plan {
  if (!isDataFile(file)) return firstOf(IN_MARKDOWN, (format) => format.read(text, file)) ?? readMarkdown(text);
  const data = new DataFile(text, file, /\.jsonc?$/i.test(file) ? 'json' : 'yaml');
  return firstOf(IN_DATA, (format) => format.read(data)) ?? readPrd(data);
}

function firstOf<F>(formats: readonly F[], read: (format: F) => Plan | null): Plan | null {
  for (const format of formats) {
    const plan = read(format);
    if (plan) return plan;
  }
  return null;
}
