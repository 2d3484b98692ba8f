import { join } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import { listDirectory } from '../../system/disk/files.ts';
import { shipped } from '../../system/disk/shipped.ts';
import { readUserText } from '../../system/disk/user-text.ts';

/** Task templates by name. The repository's override the user's, which override the built-in ones. */
export function taskTemplates(home: string, directory: string): Map<string, string> {
  const folders = [shipped('templates', 'tasks'), join(home, 'templates'), join(directory, 'ralph', 'templates')];
  const files = folders.flatMap((folder) =>
    listDirectory(folder)
      .filter((name) => /\.md$/i.test(name))
      .map((name) => [name.slice(0, -3).toLowerCase(), join(folder, name)] as const),
  );
  return new Map(files);
}

/** A template's task. What the user typed takes the place of `{{task}}`, or else follows the text. */
export function taskFromTemplate(home: string, directory: string, name: string, typed: string): string {
  const templates = taskTemplates(home, directory);
  const file = templates.get(name.toLowerCase());
  if (!file) {
    throw new UsageError(
      `There is no template "${oneLine(name, 60)}". Choose from ${[...templates.keys()].join(', ')}, or write ralph/templates/${oneLine(name, 60)}.md.`,
    );
  }
  const text = readUserText(file).trim();
  if (!text) throw new UsageError(`${file}:1: the template is empty. Write the task in it.`);
  if (!text.includes('{{task}}')) return `${text}\n\n${typed}`.trim();
  if (!typed) throw new UsageError(`The template "${name}" needs a TASK to fill in: ralph run --template ${name} "…".`);
  return text.replaceAll('{{task}}', () => typed);
}
