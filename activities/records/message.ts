import { rulesFor } from '../../core/origins.ts';
import type { Task } from '../../core/task.ts';
import { oneLine } from '../../core/text.ts';
import { redact } from '../../system/secrets.ts';

const SUBJECT_LIMIT = 72;
const CONVENTIONAL = /^(feat|fix|docs|test|refactor|perf|style|build|ci|chore|revert)(\([\w./ -]{1,24}\))?!?: \S/;

const TYPES: [string, RegExp][] = [
  ['fix', /^(fix|repair|correct|resolve|prevent|stop|guard|reject|handle)\b|\b(bug|crash|regression)\b/i],
  ['docs', /^document\b|\b(docs?|documentation|readme|changelog)\b/i],
  ['test', /^(test|cover)\b|^(add|write)\b.{0,30}\btests?\b|\bcoverage\b/i],
  ['refactor', /^(refactor|rename|extract|simplify|move|split|clean)\b/i],
  ['ci', /\b(ci|pipeline)\b/i],
  ['build', /^(set up|setup|scaffold|upgrade|bump)\b|\b(dependenc(y|ies)|toolchain)\b/i],
];

/** A subject that the agent proposed with a `Commit:` line, if it is a valid one. */
export function readSubject(message: string): string | null {
  const proposed = oneLine(
    [...message.matchAll(/^[ \t>*_-]*commit[*_]*:[*_ \t`]*(\S.*?)`?[ \t\r]*$/gim)].at(-1)?.[1] ?? '',
  );
  return CONVENTIONAL.test(proposed) ? proposed : null;
}

/** A Conventional Commit subject of at most 72 characters. */
export function subjectFor(
  task: Pick<Task, 'title' | 'origin'>,
  proposed: string | null,
  changesProduct: boolean,
): string {
  const title = oneLine(task.title).replace(/\.$/, '');
  const engineType = rulesFor(task).commitType;
  const type = changesProduct
    ? (engineType ?? TYPES.find(([, pattern]) => pattern.test(title))?.[0] ?? 'feat')
    : 'chore';
  const own = CONVENTIONAL.test(title)
    ? title
    : `${type}: ${title.replace(/^\p{Lu}(?=\p{Ll}+\b)/u, (letter) => letter.toLowerCase()) || 'finish the task'}`;
  const subject = (changesProduct && proposed) || own;
  if (subject.length <= SUBJECT_LIMIT) return subject;
  const cut = subject.slice(0, SUBJECT_LIMIT + 1).replace(/\s+\S*$/, '');
  return (
    cut.length > SUBJECT_LIMIT / 2 && cut.length <= SUBJECT_LIMIT ? cut : subject.slice(0, SUBJECT_LIMIT)
  ).replace(/[\s,;:—–\ud800-\udbff-]+$/, '');
}

export function commitMessage(
  subject: string,
  body: readonly string[],
  trailers: Record<string, string | number | null>,
): string {
  const footer = Object.entries(trailers).flatMap(([name, value]) =>
    value === null ? [] : [`Ralph-${name}: ${oneLine(String(value))}`],
  );
  const paragraphs = [subject, body.map((text) => oneLine(text, 400)).join('\n'), footer.join('\n')];
  return redact(paragraphs.filter(Boolean).join('\n\n'));
}
