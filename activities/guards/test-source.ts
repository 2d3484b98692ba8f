import { grammarOf } from '../../system/syntax.ts';
import { equals, keeps } from './test-source/compare.ts';
import { changesImports } from './test-source/imports.ts';
import { countMarks, silences } from './test-source/marks.ts';
import { type Code, readCode } from './test-source/reader.ts';
import { namesIn } from './test-source/shape.ts';
import { hasSameWords, isBlank, keepsLines } from './test-source/text.ts';

// Tells whether a test file still holds everything that it held, by comparing syntax trees.

export { rustTests } from './test-source/rust.ts';

export type Weakening = 'emptied' | 'skipped or disarmed' | 'changed';

/** Larger files are generated, and their trees would take seconds and hundreds of megabytes. */
const LARGEST_PARSED = 1024 * 1024;

/** What `use` makes of the file's code. Undefined if it has no grammar, or is too large or too deeply nested to read. */
async function withCode<T>(
  files: readonly { text: string; path: string }[],
  use: (...code: Code[]) => T,
): Promise<T | undefined> {
  const hasMoved = files.some(({ path }) => path !== files[0]?.path);
  try {
    const code: Code[] = [];
    for (const { text, path } of files) {
      const grammar = grammarOf(path);
      if (!grammar || text.length > LARGEST_PARSED) return undefined;
      code.push(await readCode(text, grammar, hasMoved));
    }
    return use(...code);
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** How the new text weakens or changes the old tests, or null if it only adds to them or reformats them. */
export async function weakening(
  before: string,
  after: string,
  path: string,
  newPath = path,
): Promise<Weakening | null> {
  if (before === after) return null;
  const files = [
    { text: before, path },
    { text: after, path: newPath },
  ];
  const found = await withCode(files, (old, now): Weakening | null => {
    if (old.shape.children.length > 0 && now.shape.children.length === 0) return 'emptied';
    const [was, is] = [countMarks(old.shape), countMarks(now.shape)];
    if (is.disarmings > was.disarmings) return 'skipped or disarmed';
    // The tree around a syntax error is a guess, which an honest addition can change.
    const isKept =
      keeps(old.shape, now.shape, now.grammar) || ((old.hasErrors || now.hasErrors) && keepsLines(before, after, path));
    if (!isKept) return is.skips > was.skips ? 'skipped or disarmed' : 'changed';
    const used = new Set(namesIn(old.shape));
    return is.doubles > was.doubles || changesImports(old.imports, now.imports, used, old.grammar === 'python')
      ? 'changed'
      : null;
  });
  if (found !== undefined) return found;
  if (keepsLines(before, after, path)) return null;
  return isBlank(after, path) ? 'emptied' : 'changed';
}

/** Whether two texts differ at most in their form and comments. */
export async function isSameCode(before: string, after: string, path: string): Promise<boolean> {
  const files = [before, after].map((text) => ({ text, path }));
  const listed = ({ imports }: Code): string => String(imports.map((one) => JSON.stringify(one)).sort());
  const isEqual = await withCode(
    files,
    (old, now) => equals(old.shape, now.shape, old.grammar) && listed(old) === listed(now),
  );
  return isEqual ?? hasSameWords(before, after, path);
}

/** Whether a new test file keeps the other files' tests from running or from failing. */
export async function silencesOthers(text: string, path: string): Promise<boolean> {
  return (await withCode([{ text, path }], ({ shape }) => silences(shape))) ?? false;
}
