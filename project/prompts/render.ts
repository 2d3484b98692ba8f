import { join } from 'node:path';
import Mustache from 'mustache';
import { messageOf, UsageError } from '../../core/errors.ts';
import { isFile } from '../../system/disk/files.ts';
import { shipped } from '../../system/disk/shipped.ts';
import { readUserText } from '../../system/disk/user-text.ts';

export const TEMPLATES = [
  'implement',
  'review',
  'review-branch',
  'rubric',
  'proof',
  'project',
  'task',
  'wonder',
  'summarize',
  'plan',
  'pick',
  'judge',
  'services',
] as const;
export type Template = (typeof TEMPLATES)[number];

export const hasOwnTemplate = (overrides: string, name: string): boolean => isFile(join(overrides, `${name}.md`));

function source(overrides: string, name: string): string {
  const file = hasOwnTemplate(overrides, name) ? join(overrides, `${name}.md`) : shipped('prompts', `${name}.md`);
  const text = readUserText(file);
  try {
    Mustache.parse(text);
  } catch (error) {
    const at = Number(/at (\d+)$/.exec(messageOf(error))?.[1] ?? 0);
    throw new UsageError(
      `${file}:${text.slice(0, at).trimEnd().split('\n').length}: ${messageOf(error).replace(/ at \d+$/, '')}. Close every {{tag}} and {{#section}}.`,
    );
  }
  return text;
}

/** Fills a template. A file of the same name in `overrides` is used instead of the shipped one. */
export function render(overrides: string, name: Template, view: object): string {
  const partial = (one: string): string => source(overrides, one);
  // Sections that follow each other would leave two blank lines.
  const text = Mustache.render(source(overrides, name), view, partial, { escape: String });
  return `${text.replace(/\n{3,}(?=## )/g, '\n\n').trim()}\n`;
}

export function checkTemplates(overrides: string): void {
  for (const name of TEMPLATES) source(overrides, name);
}
