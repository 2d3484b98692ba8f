import { basename } from 'node:path';
import { rulesFor } from '../../core/tasks/origins.ts';
import type { Task } from '../../core/tasks/task.ts';
import { escapeRegExp } from '../../core/text.ts';
import { fieldName } from '../../plan/markdown/fields.ts';

const FORBIDS = /\b(without|not|never)\b|n't\b/i;
const ABOUT_PASSING =
  /\b(pass(es|ing)?|green|fail(s|ing|ures?)?|red|run|see|satisf(y|ies)|shows|exposes|reproduces)\b/i;
const VERB_BEFORE =
  /\b(update|rewrite|change|edit|adjust|remove|delete|rename|move|migrate|convert|port|replace|correct)\b(\W+(the|in|of|tests?|file|expect\w+|assert\w+))*\W*$/i;

/**
 * Whether the task names a file as one to change. A folder or a glob names no file, and neither does a check that
 * runs it or a sentence such as "make test/a.js pass". `path` is relative to the workdir.
 */
export function namesFile(task: Task, path: string): boolean {
  if (task.files.some((file) => file.replace(/^\.\//, '') === path || file === basename(path))) return true;
  // The text of a follow-up or a repair comes from an agent or a check, so it allows nothing.
  if (task.followUpOf || !rulesFor(task).writtenByPerson) return false;
  const mention = new RegExp(
    `(?<![\\w/.-])(\\./)?(${escapeRegExp(path)}|${escapeRegExp(basename(path))})(?![\\w/-]|\\.\\w)`,
  );
  return proseOf(task).some((text) => {
    const at = text.search(mention);
    if (at < 0 || FORBIDS.test(text.slice(Math.max(0, at - 40), at))) return false;
    return VERB_BEFORE.test(text.slice(Math.max(0, at - 80), at)) || !ABOUT_PASSING.test(text.replace(mention, ''));
  });
}

/** What a task says in words, without its fields. */
export function proseOf({ title, description }: Task): string[] {
  return [title, ...description.split('\n').filter((text) => !fieldName(text))];
}
