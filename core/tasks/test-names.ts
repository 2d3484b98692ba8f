// How a test's name is built, and what stays of it from one run to the next.

/** Stands between the file, the groups and the name of a test. */
export const SEPARATOR = ' > ';
/** Ends the name of a result that is about a file or package as such, as when it cannot be loaded. */
export const AS_A_WHOLE = ' (as a whole)';

export const isWhole = (name: string): boolean => name.endsWith(AS_A_WHOLE);

export function ownNameOf(name: string): string {
  return name.split(SEPARATOR).at(-1)?.split('::').at(-1) ?? name;
}

/** Tests of one name are told apart by a number, in the order in which they ran. */
export const withoutNumber = (name: string): string => name.replace(/ \(\d+\)$/, '');

/** What stays of a name that holds a time, a port or a random id. */
export const gistOf = (name: string): string => withoutNumber(name).replace(/[\da-f]{8,}|\d+|\/tmp\/\S+/gi, '#');

/** A test's file, groups and name, and then Go's subtests or the parameters in brackets. */
export function partsOf(name: string): string[] {
  const bare = withoutNumber(isWhole(name) ? name.slice(0, -AS_A_WHOLE.length) : name);
  const [, path = bare, parameters] = /^(.*?\w)(?:\([^()]*\))?(\[.*\])$/.exec(bare) ?? [];
  const parts = path
    .replace(/\(\)$/, '')
    .split(/ > |::/)
    .flatMap((part, index) => (index > 0 && /^(Test|Fuzz)\S*$/.test(part) ? part.split('/') : [part]));
  return parameters ? [...parts, parameters] : parts;
}

/** So many tests have a name that differs from run to run, between this start and this end. */
export interface UnstableName {
  start: string;
  end: string;
  count: number;
  /** Names that fit too, and were the same in both runs. */
  recurring: string[];
}

type Outline = Pick<UnstableName, 'start' | 'end'>;
type Counted = Omit<UnstableName, 'recurring'>;

export function fits(name: string, { start, end }: Outline): boolean {
  const gist = gistOf(name);
  return gist.length >= start.length + end.length && gist.startsWith(start) && gist.endsWith(end);
}

/** A random word may well hold digits, which a gist has as `#`. */
const wordsOf = (name: string): string[] => gistOf(name).match(/[\p{L}#]+|./gu) ?? [];
const lengthOf = ({ start, end }: Outline): number => start.length + end.length;

function sharedBy(one: readonly string[], other: readonly string[]): Outline {
  const most = Math.min(one.length, other.length);
  let [start, end] = [0, 0];
  while (start < most && one[start] === other[start]) start++;
  while (start + end < most && one.at(-1 - end) === other.at(-1 - end)) end++;
  return { start: one.slice(0, start).join(''), end: one.slice(one.length - end).join('') };
}

/** What is stable of the names that only the first of two runs of one tree has, by those that only the second has. */
export function outlinesOf(first: readonly string[], second: readonly string[]): Counted[] {
  const others = second.map(wordsOf);
  let found: Counted[] = [];
  for (const name of others.length > 0 ? first : []) {
    const known = found.find((outline) => fits(name, outline));
    if (known) {
      known.count++;
      continue;
    }
    const words = wordsOf(name);
    const outline = others.map((other) => sharedBy(words, other)).reduce((a, b) => (lengthOf(b) > lengthOf(a) ? b : a));
    // A test in another file is another test.
    const [file = '', ...rest] = partsOf(gistOf(name));
    if (rest.length > 0 && !outline.start.startsWith(file) && !outline.end) continue;
    // Two random names may share a word by chance, so the wider outline stands for both.
    const narrower = found.filter(({ start, end }) => start.startsWith(outline.start) && end.endsWith(outline.end));
    const count = narrower.reduce((sum, one) => sum + one.count, 1);
    found = [...found.filter((one) => !narrower.includes(one)), { ...outline, count }];
  }
  return found;
}
