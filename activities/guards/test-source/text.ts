import { isDeepStrictEqual } from 'node:util';
import { parse as parseToml } from 'smol-toml';
import { parseAllDocuments } from 'yaml';
import { SOURCE } from '../../../project/checks/file-kinds.ts';

// Compares files that have no syntax tree here, word by word: data, Kotlin and Swift, and code that does not parse.

interface Word {
  text: string;
  startsLine: boolean;
}

const WORD = /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[\p{L}\p{N}_]+|\S/u.source;
const HAS_HASH_COMMENTS = /\.(py|rb|sh|bash|bats|ya?ml|toml|ini|cfg)$/;
const HAS_SEPARATORS = /\.(json\w*|ya?ml|toml|snap|gradle|kts|css|sql)$|rc$/;
const CONTINUES = /^([|&?.+*/%=<>-]|or|and|else|catch|except)$/;

function wordsOf(text: string, path: string): Word[] {
  const isCode = SOURCE.test(path) || HAS_SEPARATORS.test(path);
  const comment = HAS_HASH_COMMENTS.test(path) ? '#.*' : isCode ? String.raw`//.*|/\*[^]*?\*/` : '<!--[^]*?-->';
  const ignored = SOURCE.test(path) ? `${comment}|^import .*` : comment;
  const words: Word[] = [];
  let startsLine = true;
  for (const [word, isIgnored] of text.matchAll(new RegExp(`(${ignored})|\n|${WORD}`, 'gmu'))) {
    if (word === '\n') startsLine = true;
    else if (!isIgnored) {
      words.push({ text: word.replace(/^'(.*)'$/, '"$1"'), startsLine });
      startsLine = false;
    }
  }
  const form = SOURCE.test(path) ? idleBrackets(words) : new Set();
  return words.filter((word, index) => {
    const isForm = form.has(word) || (isCode && /^[,;]$/.test(word.text));
    if (isForm && word.startsLine) Object.assign(words[index + 1] ?? {}, { startsLine: true });
    return !isForm;
  });
}

/** The round brackets that stand around one word, or around a whole argument or value. They call and group nothing. */
function idleBrackets(words: readonly Word[]): Set<Word | undefined> {
  const idle = new Set<Word | undefined>();
  const open: { at: number; isList: boolean }[] = [];
  for (const [index, word] of words.entries()) {
    if (depthChange(word) > 0) open.push({ at: index, isList: false });
    if (word.text === ',') Object.assign(open.at(-1) ?? {}, { isList: true });
    const pair = depthChange(word) < 0 ? open.pop() : undefined;
    if (!pair || pair.isList || word.text !== ')') continue;
    const next = words[index + 1];
    const isWhole = !next || /^[,;)]$/.test(next.text) || (next.startsLine && !CONTINUES.test(next.text));
    const isOneWord = index === pair.at + 2;
    const startsValue =
      /^([(,=]|return)$/.test(words[pair.at - 1]?.text ?? '') && !/^[=!<>]$/.test(words[pair.at - 2]?.text ?? '');
    if (startsValue && (isOneWord || isWhole)) idle.add(words[pair.at]).add(word);
  }
  return idle;
}

function holdSameData(before: string, after: string, path: string): boolean {
  const read = (text: string): unknown =>
    path.endsWith('.toml')
      ? parseToml(text)
      : parseAllDocuments(text, { intAsBigInt: true }).map((document) => (document.errors[0] ? text : document.toJS()));
  try {
    return /\.(ya?ml|toml)$/.test(path) && isDeepStrictEqual(read(before), read(after));
  } catch {
    return false;
  }
}

export function isBlank(text: string, path: string): boolean {
  return wordsOf(text, path).length === 0;
}

export function hasSameWords(before: string, after: string, path: string): boolean {
  const [old, now] = [before, after].map((text) => wordsOf(text, path).map((word) => word.text));
  return isDeepStrictEqual(old, now) || holdSameData(before, after, path);
}

/** Whether every old line is still there, in order and at its own depth of brackets, with only whole lines put between. */
export function keepsLines(before: string, after: string, path: string): boolean {
  const lines: string[][] = [];
  for (const { text, startsLine } of wordsOf(before, path)) startsLine ? lines.push([text]) : lines.at(-1)?.push(text);
  const now = wordsOf(after, path);
  const hasBrackets = SOURCE.test(path) || HAS_SEPARATORS.test(path);
  let position = 0;
  const isAdded = (end: number): boolean => {
    const added = now.slice(position, end);
    const isWholeLines = added[0]?.startsLine && (now[end]?.startsLine ?? true);
    return added.length === 0 || Boolean(isWholeLines && !(SOURCE.test(path) && cutsOff(added)));
  };
  const isKept = lines.every((line) => {
    let [at, depth] = [position, 0];
    for (; depth !== 0 || !line.every((text, index) => now[at + index]?.text === text); at++) {
      if (hasBrackets) depth += depthChange(now[at]);
      if (depth < 0 || at >= now.length) return false;
    }
    const isWhole = isAdded(at);
    position = at + line.length;
    return isWhole;
  });
  return (isKept && isAdded(now.length)) || holdSameData(before, after, path);
}

function depthChange(word: Word | undefined): number {
  return /^[{[(]$/.test(word?.text ?? '') ? 1 : /^[}\])]$/.test(word?.text ?? '') ? -1 : 0;
}

/** Whether added lines of code continue an old statement, or skip what follows them. */
function cutsOff(added: readonly Word[]): boolean {
  const words = added.map(({ text }) => text);
  const declares = words.some((word) => /^(fun|func|function|fn|def|class|void|test|it|describe)$/.test(word));
  const skips = /^(return|only|skip|Skip|XCTSkip\w*|Disabled\w*|Ignore|assume[A-Z]\w*)$/;
  const loose = declares ? words.slice(words.lastIndexOf('}') + 1 || words.length) : words;
  return CONTINUES.test(words[0] ?? '') || loose.some((word) => skips.test(word));
}
