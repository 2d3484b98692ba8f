import { basename } from 'node:path';
import type { Task } from '../../core/task.ts';
import { escapeRegExp } from '../../core/text.ts';
import { fieldName } from '../plan/fields.ts';

const ABOUT_PASSING =
  /\b(pass(es|ing)?|green|fail(s|ing|ures?)?|red|run|see|satisf(y|ies)|accept\w*|check(s|ed)?|without|not|never)\b|n't\b/i;
const ABOUT_EDITING =
  /^\W*(update|rewrite|change|edit|adjust|remove|delete|rename|move|migrate|convert|port|replace|refactor|split|correct)\b/i;

/**
 * Whether the task names a file as one to change. A folder or a glob names no file, and neither does a check that
 * runs it or a sentence such as "make test/a.js pass". `path` is relative to the workdir.
 */
export function namesFile(task: Task, path: string): boolean {
  if (task.files.some((file) => file.replace(/^\.\//, '') === path || file === basename(path))) return true;
  // The words of a follow-up or a repair are an agent's or a check's, and grant nothing.
  if (task.followUpOf || !['plan', 'request', 'finding'].includes(task.origin)) return false;
  const mention = new RegExp(
    `(?<![\\w/.-])(\\./)?(${escapeRegExp(path)}|${escapeRegExp(basename(path))})(?![\\w/-]|\\.\\w)`,
  );
  const lines = [task.title, ...task.description.split('\n')].filter(
    (text) => !/validation/i.test(fieldName(text) ?? ''),
  );
  return lines.some((text) => {
    if (!mention.test(text)) return false;
    const rest = text.replace(mention, '');
    return (
      (ABOUT_EDITING.test(text) && !/\b(so that|until|without|not|never)\b|n't\b/i.test(rest)) ||
      !ABOUT_PASSING.test(rest)
    );
  });
}
