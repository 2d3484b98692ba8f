import { breaksOff, withQuotesHidden } from '../words/sentences.ts';

// The parts of a title that may be fields: those that are set off from its sentence, and begin with a field's name.

const NAME = /([*_]{0,2})(validation|files\/areas|depends on)[*_]{0,2}:[*_]{0,2} ?/gi;
/** An opening bracket, a bar, a dash between spaces, or the end of a clause. */
const SETS_OFF = /(?:[([|;—]| [–-]{1,2}(?= )|[,.](?= ))\s*$/;
const LONGEST_TITLE = 2000;

export interface TitlePart {
  name: string;
  value: string;
  /** Its range in the title, with the marks that set it off. */
  from: number;
  to: number;
  /** False where the name is only a word of the sentence, as in "Add email validation: …". */
  isSetOff: boolean;
}

export function titleParts(title: string): TitlePart[] {
  if (title.length > LONGEST_TITLE || !title.includes(':')) return [];
  const plain = withQuotesHidden(title);
  const names = [...plain.matchAll(NAME)].map((match) => {
    const before = plain.slice(0, match.index);
    const lead = SETS_OFF.exec(before)?.[0];
    const isBold = Boolean(match[1]) && /\S\s+$/.test(before) && !breaksOff(before);
    const from = before.slice(0, before.length - (lead?.length ?? 0)).trimEnd().length;
    return { match, from, isSetOff: from > 0 && (lead !== undefined || isBold), lead: lead?.trim() ?? '' };
  });
  return names.map(({ match, from, isSetOff, lead }, index) => {
    const start = match.index + match[0].length;
    const next = names.slice(index + 1).find((one) => one.isSetOff)?.from ?? title.length;
    const end = start + valueLength(plain.slice(start, next));
    const isClosed = /[)\]]/.test(plain.charAt(end));
    // In "Read (validation: `x`) from titles", the sentence goes on after the bracket.
    const goesOn = isClosed && /^\s*\p{Ll}/u.test(plain.slice(end + 1, next));
    const isBracketed = lead === '(' || lead === '[';
    const opensEarlier = names.some((one) => one.isSetOff && one.from < from && /[([]/.test(one.lead));
    return {
      name: match[2] ?? '',
      value: title.slice(start, end).trim(),
      from,
      to: isClosed && (isBracketed || opensEarlier) ? end + 1 : start + plain.slice(start, end).trimEnd().length,
      isSetOff: isSetOff && !goesOn && !(isBracketed && breaksOff(plain.slice(0, from))),
    };
  });
}

/** A value ends at a bar, a semicolon, a dash or the bracket that closes around it. */
function valueLength(text: string): number {
  let depth = 0;
  for (const { 0: mark, index } of text.matchAll(/[()[\]|;]| [—–] /g)) {
    if (mark === '(' || mark === '[') depth++;
    else if (depth === 0) return index;
    else if (mark === ')' || mark === ']') depth--;
  }
  return text.length;
}
