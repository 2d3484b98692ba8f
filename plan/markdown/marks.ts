import type { StatusSite } from '../../core/tasks/plan.ts';
import type { TaskStatus } from '../../core/tasks/task.ts';
import { breaksOff } from '../words/sentences.ts';

// The ways in which plans say how far a task is: boxes, emoji and status words.

export interface StatusMark {
  status: TaskStatus | 'dropped';
  site: StatusSite;
}

const EMOJI: Record<string, TaskStatus> = {
  '⬜': 'pending',
  '☐': 'pending',
  '🔲': 'pending',
  '❌': 'pending',
  '✅': 'done',
  '☑': 'done',
  '✔': 'done',
  '✓': 'done',
  '🔄': 'in_progress',
  '🚧': 'in_progress',
  '⏳': 'in_progress',
  '⛔': 'blocked',
  '🚫': 'blocked',
};
const ANY_EMOJI = `(?:${Object.keys(EMOJI).join('|')})\\ufe0f?`;
const BOX = new RegExp(`^(?:\\\\?\\[([ \\t]*(?:[xX✓✔~/>!-][ \\t]*)?)\\\\?\\](?![(:[])|(${ANY_EMOJI}))[ \\t]*`, 'u');

/** The box or emoji that `text` starts with. `offset` is where `text` stands in the plan. */
export function leadingBox(text: string, offset: number): (StatusMark & { rest: string }) | null {
  const match = BOX.exec(text);
  if (!match) return null;
  const [whole, inside = '', emoji] = match;
  const rest = text.slice(whole.length);
  if (emoji) {
    const site = { start: offset, end: offset + emoji.length, done: '✅', open: '⬜' };
    return { status: EMOJI[emoji.replace('\ufe0f', '')] ?? 'pending', site, rest };
  }
  const start = offset + whole.indexOf('[') + 1;
  const letter = inside.trim();
  const status = !letter ? 'pending' : /[xX✓✔]/.test(letter) ? 'done' : letter === '!' ? 'blocked' : 'in_progress';
  return { status, site: { start, end: start + inside.length, done: 'x', open: ' ' }, rest };
}

/** English first, then German, French, Spanish, Portuguese, Italian, Dutch, Polish, Russian, Chinese, Japanese and Korean. */
const WORDS: [StatusMark['status'], string][] = [
  [
    'done',
    'done|completed?|finished|pass(?:ed|ing)?|shipped|merged|resolved|closed|fixed|implemented|verified|erledigt|fertig|abgeschlossen|terminée?|fait|hech[oa]|completad[oa]|terminad[oa]|concluíd[oa]|feito|completat[oa]|fatto|klaar|gotowe|zrobione|готово|выполнен[оа]?|сделано|завершен[оа]?|已完成|完成|完了|완료',
  ],
  [
    'pending',
    'pending|not[ _-]+(?:yet[ _-]+)?(?:started|done|completed?|implemented)|to[ _-]?do|open|planned|backlog|ready(?:[ _-]for[ _-]dev(?:elopment)?)?(?![ _-]for\\b)|incomplete|failed|failing|new|offen|ausstehend|à faire|pendiente|pendente|da fare|te doen|do zrobienia|не начато|ожидает|待办|未开始|未完成|未着手|未完了|대기',
  ],
  [
    'in_progress',
    'in[ _-]*progress|wip|doing|started|active|partial(?:ly \\w+)?|in arbeit|in bearbeitung|en cours|en progreso|en curso|em andamento|in corso|bezig|w toku|в работе|进行中|進行中|진행 ?중',
  ],
  [
    'blocked',
    'blocked|on[ _-]hold|(?:in|under|needs|awaiting|ready[ _-]for)?[ _-]?review|ready[ _-]for[ _-](?:qa|test(?:ing)?)|blockiert|bloquée?|bloquead[oa]|bloccat[oa]|заблокирован[оа]?|阻塞',
  ],
  [
    'dropped',
    "deferred|cancell?ed|skipped|dropped|obsolete|won['’]?t[ _-]?(?:do|fix)|verworfen|entfällt|annulée?|cancelad[oa]|annullat[oa]|отменен[оа]?|已取消|中止|취소",
  ],
];
// A word that goes on, as "done-ish" does, is another word.
const STATUS = new RegExp(
  `^([*_\`\\s]*)(${ANY_EMOJI}[*_\\s]*)?(?:(?:${WORDS.map(([, words]) => `(${words})`).join('|')})(?![\\p{L}\\p{N}]|[_-]\\p{L}))?`,
  'iu',
);

const ANY_WORD = WORDS.map(([, words]) => words).join('|');
/** "pending | done" and "open or closed" list statuses, and state none. */
const ALTERNATIVES = new RegExp(`^(?:[*_\`\\s]*(?:[,|/]|,? or )[*_\`\\s]*(${ANY_WORD}))+[*_\`.\\s]*$`, 'iu');
/** The words that may follow a status and say when, where or by whom, as in "done in commit 1a2b3c". */
const OF_A_REMARK = new RegExp(
  `^(?:${ANY_WORD}|and|but|yet|now|today|yesterday|already|\\w+fully|tested|reviewed|committed|deployed|approv(?:ed|al)|in|on|at|as|of|by|via|with|for|since|commit|iteration|main|notes|implementation|execution)$`,
  'iu',
);
const GIVES_REASON = /^(?:by|on|until|pending|because|due|for|as|to|since|beyond|in|per|waiting|awaiting)$/i;

/** Whether a status word is one, to judge by the text after it. In "done items are hidden" it begins a sentence. */
export function standsAlone(status: StatusMark['status'], after: string): boolean {
  const other = ALTERNATIVES.exec(after.slice(0, 200))?.[1];
  if (other && statusOfFirstWord(other) !== status) return false;
  const clause = after.slice(0, 200).split(/[([,;:|·—–!→]|\s-+\s|\.(?:\s|$)/)[0] ?? '';
  const words = clause.replace(/`[^`\s]+`|[*_`]/g, ' ').match(/\S+/g) ?? [];
  if ((status === 'blocked' || status === 'dropped') && GIVES_REASON.test(words[0] ?? '')) return true;
  // A name, a date or a commit is not all in lower case.
  return words.every((word) => !/^[\p{Ll}'’-]+$/u.test(word) || !/\p{L}/u.test(word) || OF_A_REMARK.test(word));
}

function statusOfFirstWord(text: string): StatusMark['status'] | undefined {
  const index = STATUS.exec(text)?.slice(3).findIndex(Boolean) ?? -1;
  return WORDS[index]?.[0];
}

/** Whether the text starts with a mark or a word for done, be it a status or not. */
export function startsWithDone(text: string): boolean {
  return (statusOfFirstWord(text) ?? leadingBox(text, 0)?.status) === 'done';
}

/** The status that `text` states, or null for words that are no known status, or that go on as a sentence. */
export function leadingStatus(text: string, offset: number): StatusMark | null {
  const [whole = '', lead = '', emoji, ...found] = STATUS.exec(text) ?? [];
  const index = found.findIndex(Boolean);
  const word = found[index];
  if (!word) return leadingBox(text.slice(lead.length), offset + lead.length);
  const status = WORDS[index]?.[0] ?? 'pending';
  if (!emoji && !standsAlone(status, text.slice(whole.length))) return null;
  const [done, open] = /^[A-Z]/.test(word) ? ['Complete', 'Not Started'] : ['done', 'pending'];
  const between = emoji?.replace(/^[^*_\s]+/, '');
  const site = {
    start: offset + lead.length,
    end: offset + whole.length,
    done: emoji ? `✅${between}${done}` : done,
    open: emoji ? `⬜${between}${open}` : open,
  };
  return { status, site };
}

export const STATUS_ADVICE = 'Use pending, in progress, done, blocked or deferred.';

const TRAILING = new RegExp(
  `\\s(?:${ANY_EMOJI}[\\w ]{0,12}|✅ (?:done|completed?) \\([^()]{1,80}\\)|[([](?:done|completed?|pending|todo|blocked|in[ _-]progress|deferred|cancell?ed|skipped|dropped)[)\\]])$`,
  'iu',
);

export interface Trailing {
  /** Null where the mark is a part of the sentence, as in "Show ✅ when saved" or "Rename the tab to (done)". */
  mark: StatusMark | null;
  /** The heading before it, and the rest. */
  before: string;
  text: string;
}

/** What looks like a status at the end of a heading, such as `✅` or `(done)`. */
export function trailingStatus(heading: string, offset: number): Trailing | null {
  const match = TRAILING.exec(heading);
  if (!match) return null;
  const isBracketed = /[([]/.test(match[0].charAt(1));
  const from = match.index + (isBracketed ? 2 : 1);
  const mark = leadingStatus(heading.slice(from), offset + from);
  if (!mark) return null;
  const before = heading.slice(0, match.index).trimEnd();
  const words = isBracketed ? '' : heading.slice(mark.site.end - offset);
  const isMeant = !breaksOff(before) && !breaksOff(words) && standsAlone('done', words);
  return { mark: isMeant ? mark : null, before, text: heading.slice(from) };
}

export function isStatusWord(text: string): boolean {
  const [whole = ''] = STATUS.exec(text) ?? [];
  return /\p{L}/u.test(whole) && /^[*_\s]*($|\|)/.test(text.slice(whole.length));
}
