import type { StatusSite } from '../../core/tasks/plan.ts';
import { oneLine } from '../../core/text.ts';
import { newlineOf } from '../../system/disk/user-text.ts';
import { leadingStatus, STATUS_ADVICE, type StatusMark } from '../markdown/marks.ts';
import { type DataFile, entriesOf, member, type Node, textsOf } from './tree.ts';

const FLAGS = ['passes', 'completed', 'complete', 'done', 'passing', 'passed'];

/** How a format says that a task is done, as `passes: true` or `status: "done"`. */
export interface StatusKey {
  key: string;
  done: string | true;
  open: string | false;
}

export interface EntryStatus {
  status: StatusMark['status'];
  sites: StatusSite[];
  /** Why it cannot be told whether the task is done. */
  doubt: { offset: number; text: string } | null;
}

/** Reads a flag such as `passes`, a `status` word, or both. A task with neither gets the format's own when it is ticked. */
export function statusOf(data: DataFile, entry: Node, usual: StatusKey): EntryStatus {
  const name = [usual.key, ...FLAGS].find((one) => FLAGS.includes(one) && member(entry, one));
  const flag = name ? flagMark(data, name, member(entry, name) as Node) : null;
  const worded = member(entry, 'status', 'state');
  const word = textsOf(worded).join(' ');
  const known = word ? leadingStatus(word, 0) : { status: 'pending' as const };
  const [done, open] = usual.done === true ? ['done', 'pending'] : [usual.done, String(usual.open)];
  const marks = [
    ...(flag ? [flag] : []),
    ...(worded && known ? [{ status: known.status, site: wordSite(data, worded, done, open) }] : []),
  ];
  const isAtOdds = flag && flag.status !== 'done' && known?.status === 'done';
  const status = flag?.status === 'done' ? 'done' : isAtOdds ? 'pending' : (known?.status ?? 'pending');
  const sites = marks.filter((mark) => (mark.status === 'done') === (status === 'done')).map(({ site }) => site);
  const problem = isAtOdds
    ? `this says "${word}", but "${name}" is false. Make the two agree.`
    : !known && status !== 'done' && `"${oneLine(word, 60)}" is no known status. ${STATUS_ADVICE}`;
  return {
    status,
    sites: marks.length > 0 ? sites : [newSite(data, entry, worded ? { key: 'passes', done: true } : usual)],
    doubt: worded && problem ? { offset: worded.offset, text: problem } : null,
  };
}

function flagMark(data: DataFile, name: string, node: Node): StatusMark {
  const said = String(node.value ?? false)
    .trim()
    .toLowerCase();
  if (!/^(true|false|yes|no|1|0|)$/.test(said) || node.children)
    data.fail(node.offset, `"${name}" must be true or false.`);
  return { status: /^(true|yes|1)$/.test(said) ? 'done' : 'pending', site: valueSite(data, node, 'true', 'false') };
}

/** The place of a word, which keeps its quotes. */
export function wordSite(data: DataFile, node: Node, done: string, open: string): StatusSite {
  const first = node.length > 0 ? data.text.charAt(node.offset) : '';
  const mark = data.syntax === 'json' ? '"' : /["']/.test(first) ? first : '';
  return valueSite(data, node, mark + done + mark, mark + open + mark);
}

function valueSite({ text }: DataFile, { offset, length }: Node, done: string, open: string): StatusSite {
  // In YAML a key may have nothing after its colon, or only a comment.
  const before = length === 0 && text[offset - 1] === ':' ? ' ' : '';
  const after = length === 0 && text[offset] === '#' ? ' ' : '';
  return { start: offset, end: offset + length, done: before + done + after, open: before + open + after };
}

function newSite({ text, syntax }: DataFile, entry: Node, { key, done }: Omit<StatusKey, 'open'>): StatusSite {
  const last = entriesOf(entry).at(-1)?.[1] as Node;
  const end = last.offset + text.slice(last.offset, last.offset + last.length).trimEnd().length;
  if (syntax === 'json') return { start: end, end, done: `, "${key}": ${JSON.stringify(done)}`, open: '' };
  if (text[entry.offset] === '{') return { start: end, end, done: `, ${key}: ${done}`, open: '' };
  const lineEnd = end + (/^[^\r\n]*/.exec(text.slice(end, end + 2000))?.[0].length ?? 0);
  const indent = /[^\r\n]*$/.exec(text.slice(Math.max(0, entry.offset - 200), entry.offset))?.[0].replace(/\S/g, ' ');
  return { start: lineEnd, end: lineEnd, done: `${newlineOf(text)}${indent}${key}: ${done}`, open: '' };
}
