import { type Document, isMap, isNode, isScalar, LineCounter, parseAllDocuments, visit } from 'yaml';
import type * as z from 'zod';
import { messageOf, refuseIfTooDeep, UsageError } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import { readUserText, withoutPasteMarks } from './user-text.ts';

type Path = readonly PropertyKey[];

export interface YamlFile {
  /** Null for a file with nothing in it. */
  value: unknown;
  /** An error that names the file and the line of a value. */
  errorAt(path: Path, problem: string): UsageError;
  parse<T extends z.ZodType>(schema: T, under?: Path): z.output<T>;
}

/** Reads YAML as people write it. A key matches one of `keys` whatever its case, dashes or underscores. */
export function readYaml(file: string, keys: readonly string[]): YamlFile {
  const lineCounter = new LineCounter();
  const typed = withoutPasteMarks(readUserText(file));
  const text = typed.replace(/^[ \t]+/gm, (indent) => indent.replaceAll('\t', '  '));
  const documents = refuseIfTooDeep(file, () =>
    parseAllDocuments(text, { lineCounter, prettyErrors: false, merge: true }),
  );
  const at = (offset: number, problem: string): UsageError =>
    new UsageError(
      `${file}:${lineCounter.linePos(offset).line}: ${problem}${text === typed ? '' : ' A tab counts as two spaces here.'}`,
    );
  const [fault] = documents.flatMap((one) => one.errors);
  if (fault) {
    throw at(fault.pos[0], `${oneLine(fault.message)}. Check the indentation, and quote text that holds ": " or " #".`);
  }
  const [document, second] = documents.filter(
    ({ contents }) => contents && !(isScalar(contents) && contents.value === null),
  );
  if (second) throw at(second.range[0], 'a second document starts here. Keep one document to a file.');
  if (document) respell(document, keys, at);
  const value = toValue(document, file);
  const errorAt = (path: Path, problem: string): UsageError => at(offsetOf(document, path), problem);
  return {
    value,
    errorAt,
    parse(schema, under = []) {
      const parsed = schema.safeParse(under.reduce<unknown>((part, key) => Object(part)[key], value));
      if (parsed.success) return parsed.data;
      const [issue] = parsed.error.issues.toSorted(
        (a, b) => Number(b.code === 'unrecognized_keys') - Number(a.code === 'unrecognized_keys'),
      );
      const path = [...under, ...(issue?.path ?? [])];
      if (issue?.code === 'unrecognized_keys')
        throw errorAt([...path, issue.keys[0] ?? ''], unknownKey(oneLine(issue.keys[0] ?? '', 60), keys));
      const label = path.findLast((key) => typeof key === 'string');
      throw errorAt(path, `${label ? `${label}: ` : ''}${issue?.message.replace(/^Invalid input: /, '')}.`);
    },
  };
}

const bare = (key: string): string => key.toLowerCase().replace(/[\s_-]/g, '');

function respell(document: Document, keys: readonly string[], at: (offset: number, problem: string) => Error): void {
  const spellings = new Map(keys.map((key) => [bare(key), key]));
  visit(document, {
    Map(_, map) {
      // A key without a value is a key that is not set.
      map.items = map.items.filter(({ value }) => !(isScalar(value) && value.value === null));
      const seen = new Set<unknown>();
      for (const { key } of map.items) {
        if (!isScalar(key) || typeof key.value !== 'string') continue;
        key.value = spellings.get(bare(key.value)) ?? key.value;
        if (seen.has(key.value)) throw at(key.range?.[0] ?? 0, `"${key.value}" is given twice. Remove one.`);
        seen.add(key.value);
      }
    },
    Scalar(_, scalar) {
      // In `- ! grep TODO src`, YAML takes the `!` for a tag, which would silently invert the command.
      if (scalar.tag === '!') scalar.value = `! ${scalar.source}`;
    },
  });
}

function toValue(document: Document | undefined, file: string): unknown {
  try {
    return document?.toJS() ?? null;
  } catch (error) {
    throw new UsageError(
      `${file}:1: ${oneLine(messageOf(error))}. Quote text that starts with "*", and use fewer aliases.`,
    );
  }
}

function offsetOf(document: Document | undefined, path: Path): number {
  if (!document || path.length === 0) return document?.contents?.range?.[0] ?? 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && key.value === path.at(-1))?.key
    : document.getIn(path, true);
  return isNode(node) ? (node.range?.[0] ?? 0) : offsetOf(document, path.slice(0, -1));
}

function unknownKey(key: string, keys: readonly string[]): string {
  const pairs = (word: string): string[] => [...bare(word)].map((_, index) => bare(word).slice(index, index + 2));
  const likeness = (known: string): number =>
    pairs(known).filter((pair) => pairs(key).includes(pair)).length / Math.max(known.length, key.length);
  const [nearest = ''] = keys.toSorted((a, b) => likeness(b) - likeness(a));
  const fix = nearest !== key && likeness(nearest) >= 0.5 ? `Did you mean "${nearest}"?` : 'Remove it.';
  return `"${key}" is not a key that belongs here. ${fix}`;
}
