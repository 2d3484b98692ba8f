// What the readers need in order to tell a sentence from a field's value.

/** English words that hold a sentence together. A sentence does not end with one, and a command does not have one. */
const JOINING = `a an the this that these those its their our your each every any some no
  and or but nor if when whenever while unless because whether than so
  of to in into on onto at by for from with without as about after before between per via
  is are was were be been has have must should shall will can cannot may does not only`;

export function wordSet(words: string): ReadonlySet<string> {
  return new Set(words.trim().split(/\s+/));
}

const JOINING_WORDS = wordSet(JOINING);

export const isJoiningWord = (word: string): boolean => JOINING_WORDS.has(word);

/** Whether what follows the text is still its sentence, as after "Replace the tick with". */
export function breaksOff(text: string): boolean {
  return isJoiningWord(/(?:^|\s)([a-z]+)$/.exec(text.trimEnd().slice(-20))?.[1] ?? '');
}

/** A code span. Its text is the second group. */
export const CODE_SPAN = /(?<!`)(`{1,3})(?!`)([\s\S]+?)(?<!`)\1(?!`)/g;

const QUOTED = new RegExp(`${CODE_SPAN.source}|"[^"]*"|“[^”]*”`, 'g');

/** The text with what it quotes blanked out, at the same length. Words in backticks or quotation marks are only mentioned. */
export function withQuotesHidden(text: string): string {
  return text.replace(QUOTED, (quoted) => '\0'.repeat(quoted.length));
}
