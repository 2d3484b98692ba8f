import type { TaskStatus } from '../core/task.ts';
import type { StatusSite } from './model.ts';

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

const WORDS: [StatusMark['status'], string][] = [
  ['done', 'done|completed?|finished|passed|shipped|merged|resolved|closed|fixed'],
  [
    'pending',
    'pending|not[ _-]+(?:yet[ _-]+)?(?:started|done|completed?)|to[ _-]?do|open|planned|ready|incomplete|failed|new',
  ],
  ['in_progress', 'in[ _-]*progress|wip|doing|started|active|partial(?:ly \\w+)?'],
  ['blocked', 'blocked|on[ _-]hold'],
  ['dropped', "deferred|cancell?ed|skipped|dropped|won['’]?t[ _-]?(?:do|fix)"],
];
const STATUS = new RegExp(
  `^([*_\`\\s]*)(${ANY_EMOJI}[*_\\s]*)?(?:(?:${WORDS.map(([, words]) => `(${words})`).join('|')})\\b)?`,
  'iu',
);

/** The status that `text` starts with, or null for words that are no known status. */
export function leadingStatus(text: string, offset: number): StatusMark | null {
  const [whole = '', lead = '', emoji, ...found] = STATUS.exec(text) ?? [];
  const index = found.findIndex(Boolean);
  const word = found[index];
  if (!word) return leadingBox(text.slice(lead.length), offset + lead.length);
  const [done, open] = /^[A-Z]/.test(word) ? ['Complete', 'Not Started'] : ['done', 'pending'];
  const between = emoji?.replace(/^[^*_\s]+/, '');
  const site = {
    start: offset + lead.length,
    end: offset + whole.length,
    done: emoji ? `✅${between}${done}` : done,
    open: emoji ? `⬜${between}${open}` : open,
  };
  return { status: WORDS[index]?.[0] ?? 'pending', site };
}

const TRAILING = new RegExp(
  `\\s(?:${ANY_EMOJI}[\\w ]{0,12}|[([](?:done|completed?|pending|todo|blocked|in[ _-]progress)[)\\]])$`,
  'iu',
);

/** A status at the end of a heading, such as `✅` or `(done)`, and the heading without it. */
export function trailingStatus(text: string, offset: number): (StatusMark & { rest: string }) | null {
  const match = TRAILING.exec(text);
  if (!match) return null;
  const from = match.index + (/[([]/.test(match[0].charAt(1)) ? 2 : 1);
  const mark = leadingStatus(text.slice(from), offset + from);
  return mark && { ...mark, rest: text.slice(0, match.index).trimEnd() };
}

export function isStatusWord(text: string): boolean {
  const [whole = ''] = STATUS.exec(text) ?? [];
  return /\w/.test(whole) && /^[*_\s]*($|\|)/.test(text.slice(whole.length));
}
