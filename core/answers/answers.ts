import type { Verdict } from '../status/outcomes.ts';
import { escapeRegExp, oneLine } from '../text.ts';
import { readDoubts } from './doubts.ts';

// Reads what an agent claims in its final message.

const SEARCHED = 64_000;
const MAX_OBJECTS_TRIED = 200;

/** The last JSON object in the message, bare or fenced, that has one of the keys. */
export function lastObject(message: string, ...keys: string[]): Record<string, unknown> | null {
  const text = message.slice(-SEARCHED);
  const starts = [...text.matchAll(/\{\s*"/g)].map((match) => match.index).slice(-MAX_OBJECTS_TRIED);
  let found: Record<string, unknown> | null = null;
  let consumed = 0;
  for (const start of starts) {
    if (start < consumed) continue;
    const source = text.slice(start, objectEnd(text, start));
    try {
      // Models break lines inside strings, which JSON does not allow.
      const value = JSON.parse(source.replace(/[\n\r\t]/g, ' ')) as Record<string, unknown>;
      consumed = start + source.length;
      if (keys.some((key) => key in value)) found = value;
    } catch {
      // If the last answer is not valid JSON, an earlier example must not be taken in its place.
      if (keys.some((key) => source.includes(`"${key}"`))) found = null;
    }
  }
  return found;
}

function objectEnd(text: string, start: number): number {
  let depth = 0;
  for (const token of text.slice(start).matchAll(/"(?:[^"\\]|\\.)*"|[{}]/g)) {
    if (token[0] === '{') depth++;
    else if (token[0] === '}' && --depth === 0) return start + token.index + 1;
  }
  return text.length;
}

function textOf(value: unknown, limit: number): string {
  return typeof value === 'string' ? oneLine(value, limit) : '';
}

export interface Review {
  verdict: Verdict;
  why: string;
  followUp: string;
  /** Those of the changes that it was asked to rule on which it rejects, by path. */
  rejected?: string[];
  /** The test files that the reviewer wrote to show the fault. */
  tests?: string[];
  /** What became of a person's notes. */
  notes?: string;
  /** What the reviewer could not check. */
  doubts?: string[];
}

/** Something that a review of a whole branch wants done. */
export interface Finding {
  title: string;
  why: string;
}

export function readReview(message: string): Review | null {
  const answer = lastObject(message, 'verdict');
  if (!answer) return objectionIn(message);
  const verdict = textOf(answer.verdict, 20).toUpperCase();
  if (verdict !== 'RUGGED' && verdict !== 'FRAGILE' && verdict !== 'UNKNOWN') return null;
  const rejected = textsIn(answer.rejected, 200);
  const tests = verdict === 'RUGGED' ? [] : textsIn(answer.tests, 20);
  const notes = textOf(answer?.notes, 400);
  const why = textOf(answer.why, 2000);
  const doubts = readDoubts([...textsIn(answer.doubts, 5).map((text) => `Doubt: ${text}`), why].join('\n\n'));
  return {
    verdict,
    why,
    followUp: textOf(answer?.followUp, 160),
    ...(rejected.length > 0 && { rejected }),
    ...(tests.length > 0 && { tests }),
    ...(notes && { notes }),
    ...(doubts.length > 0 && { doubts }),
  };
}

function textsIn(value: unknown, most: number): string[] {
  return [value ?? []]
    .flat()
    .slice(0, most)
    .map((text) => textOf(text, 500))
    .filter(Boolean);
}

/** Small models give their verdict in a sentence. An objection counts in that form too, but a pass never does. */
function objectionIn(message: string): Review | null {
  const text = message.slice(-SEARCHED);
  const [, verdict, why = ''] = /\b[Vv]erdict[*_]*(?: is|:)[\s*_"`]*(FRAGILE|UNKNOWN)\b[*_"`]*(.*)/.exec(text) ?? [];
  if ((verdict !== 'FRAGILE' && verdict !== 'UNKNOWN') || /\bRUGGED\b/.test(text)) return null;
  return { verdict, why: oneLine(why.replace(/^\W*(because )?/, '') || text, 2000), followUp: '' };
}

const MOST_FINDINGS = 10;

/** The findings of a review of a whole branch, or null if it gave no verdict. A bare verdict other than RUGGED is one. */
export function readFindings(message: string): Finding[] | null {
  const review = readReview(message);
  if (!review || review.verdict === 'RUGGED') return review && [];
  const listed = [lastObject(message, 'verdict')?.findings ?? []]
    .flat()
    .slice(0, MOST_FINDINGS)
    .map((one): Finding => {
      const { title, why } = typeof one === 'string' ? { title: one, why: one.length > 160 ? one : '' } : Object(one);
      return { title: textOf(title, 160) || textOf(why, 160), why: textOf(why, 2000) };
    });
  const titled = listed.filter(({ title }) => title);
  return titled.length > 0
    ? titled
    : [{ title: review.followUp || oneLine(review.why, 160) || 'Remedy what the review found', why: review.why }];
}

export interface Judgement {
  score: number;
  why: string;
  hint: string;
}

export function readJudgement(message: string): Judgement | null {
  const answer = lastObject(message, 'score');
  const score = typeof answer?.score === 'string' && answer.score.trim() ? Number(answer.score) : answer?.score;
  if (typeof score !== 'number' || !(score >= 0 && score <= 100)) return null;
  return { score, why: textOf(answer?.why, 2000), hint: textOf(answer?.hint, 600) };
}

/** The id of the chosen task: from a JSON answer, or else the last of the ids that the message mentions. */
export function readPick(message: string, ids: readonly string[]): string | null {
  const answer = lastObject(message, 'task', 'id', 'taskId');
  const words = answer ? [String(answer.task ?? answer.id ?? answer.taskId)] : (message.match(/\w([\w.-]*\w)?/g) ?? []);
  return words.findLast((word) => ids.includes(word)) ?? null;
}

/** The questions that a planner has for a person. */
export function readQuestions(message: string): string[] {
  return [lastObject(message, 'questions')?.questions ?? []]
    .flat()
    .map((one) => textOf(typeof one === 'string' ? one : Object(one).question, 500))
    .filter(Boolean);
}

/** An implementer's message without its `Lesson:` and `Commit:` lines, which are for the engine. */
export function withoutLabelledLines(message: string): string {
  return message.replace(/^\W*(lesson|commit)\W*:.*$/gim, '').trim();
}

export function readLesson(message: string): string | null {
  const lesson = [...message.matchAll(/^[ \t>*_-]*lesson[*_]*:[*_ \t]*(\S.*)$/gim)].at(-1)?.[1];
  return lesson ? oneLine(lesson, 300) : null;
}

/** What an implementer says against a reviewer's test. */
export function readAppeal(message: string): string | null {
  const appeal = [...message.matchAll(/^[ \t>*_-]*appeal[*_]*:[*_ \t]*(\S.*)$/gim)].at(-1)?.[1];
  return appeal && !/^(none|no|n\/a|not needed|-)\W*$/i.test(appeal) ? oneLine(appeal, 600) : null;
}

export function readInvalidations(text: string): string[] {
  return [...text.matchAll(/\[INVALIDATES:[^\]\n]{1,400}\][^\n[]{0,200}/gi)].map(([note]) => oneLine(note, 400));
}

const HEDGE =
  /\b(not|never|cannot|unable|will|would|shall|should|must|once|when|whenever|if|unless|until|before|only|later|yet|instead|without|going to|asked to|told to|supposed to)\b|n['’]t\b|['’]ll\b/i;
const DENIAL = /\b(not|never|cannot|unable|yet|later|once|when|if|unless|until|would)\b|n['’]t\b/i;

/**
 * Whether the message makes the promise: in its tag, or alone on a line. Quoting it, denying it or announcing it for
 * later is not making it.
 */
export function makesPromise(message: string, promise: string): boolean {
  const words = escapeRegExp(promise.trim()).replace(/\s+/g, '\\s+');
  const spoken = message
    .slice(-SEARCHED)
    .replace(/\r/g, '')
    .replace(/^[ \t]*(```|~~~)[\s\S]*?(?:^[ \t]*\1|(?![\s\S]))/gm, '')
    .replace(/^[ \t]*>.*$/gm, '');
  const pattern = new RegExp(`<promise>\\s*${words}\\s*</promise>|^[ \\t]*${words}[ \\t]*$`, 'gm');
  return [...spoken.matchAll(pattern)].some((match) => {
    const before = spoken.slice(Math.max(0, match.index - 400), match.index);
    const after = spoken.slice(match.index + match[0].length, match.index + match[0].length + 400);
    if (/[`"'“‘]$/.test(before)) return false;
    // A line that ends with a colon leads into the next one.
    const lead =
      before
        .replace(/:\s*\n\s*$/, ': ')
        .split(/[.!?]\s|\n/)
        .at(-1) ?? '';
    const rest = after.split(/[.!?](?:\s|$)|\n/)[0] ?? '';
    return !HEDGE.test(lead) && !DENIAL.test(rest);
  });
}

export function isApproval({ verdict, rejected }: Review): boolean {
  return verdict === 'RUGGED' && !rejected;
}
