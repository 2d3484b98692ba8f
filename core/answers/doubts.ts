import { distinct } from '../lists.ts';
import { oneLine } from '../text.ts';

/** Something that an agent said it could not check. */
export interface Doubt {
  by: 'implementer' | 'reviewer';
  text: string;
}

const MOST_DOUBTS = 5;
const MARKED = /^[ \t>*_-]*doubts?[*_]*:[*_ \t]*(.*)/i;
const NOTHING = /^(none|no|nothing|n\/a|-)?\W*$/i;
const LOOKING = 'check|verify|test|run|look|try|confirm|see|open|view|reproduce|exercise|measure';
const ADMISSION = new RegExp(
  [
    String.raw`(^|\b(I|we|but|and) (\w+ )?)(could not|couldn't|cannot|can't|did not|didn't|unable to|not able to|no way to) (\w+ly |myself )?(${LOOKING})\b`,
    String.raw`\b(I|we) (have not|haven't) (\w+ly )?(checked|verified|tested|run|looked|tried|confirmed|seen)\b`,
    String.raw`\b(could not|couldn't) be (checked|verified|tested|run|tried|confirmed)\b`,
    String.raw`\b(is|are|remains?|stays?) (untested|unverified)\b|^(not (tested|verified|checked)|untested|unverified)\b`,
  ].join('|'),
  'i',
);

/** The lines of a message that start with `Doubt:`, and its sentences such as "I could not look at the page". */
export function readDoubts(message: string): string[] {
  const prose = message
    .slice(-16_000)
    .replace(/```[\s\S]*?```/g, '')
    .replaceAll('’', "'");
  // A line may be wrapped. One that begins with a mark or a label is a new one.
  const lines = prose
    .split(/\n(?=[ \t]*(?:$|[-*>#\d]|[A-Z][\w ]{0,20}:))|(?<=^[ \t]*)\n/m)
    .map((line) => line.replace(/\s+/g, ' '));
  const doubts = lines.flatMap((line) => {
    const marked = MARKED.exec(line)?.[1];
    if (marked !== undefined) return NOTHING.test(marked) ? [] : [marked];
    const sentences = line.replace(/^[\s>*_-]+/, '').split(/(?<=[.!?])\s+/);
    return sentences.filter((sentence) => ADMISSION.test(sentence));
  });
  return distinct(doubts.map((text) => oneLine(text, 400))).slice(0, MOST_DOUBTS);
}

/** Of doubts with the same words, the first stays. */
export function distinctDoubts(doubts: readonly Doubt[]): Doubt[] {
  return doubts.filter(({ text }, index) => doubts.findIndex((one) => one.text === text) === index);
}
