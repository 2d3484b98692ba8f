import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { isMap, isNode, isScalar, isSeq, parseDocument } from 'yaml';
import { UsageError } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import { withoutPasteMarks } from '../../system/disk/user-text.ts';

export type { Node };

/** A JSON or YAML file as a tree in which every value knows its place in the text. */
export class DataFile {
  readonly root: Node | undefined;
  private readonly breaks: number[];

  /** `source` is what to parse, if that is not the whole text. Its offsets must be the text's. */
  constructor(
    readonly text: string,
    readonly file: string,
    readonly syntax: 'json' | 'yaml',
    source = withoutPasteMarks(text),
  ) {
    this.breaks = [...text.matchAll(/\r\n|\r|\n/g)].map(({ index }) => index);
    this.root = syntax === 'json' ? this.parseJson(source) : this.parseYaml(source);
  }

  lineAt(offset: number): number {
    let [low, high] = [0, this.breaks.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.breaks[middle] ?? 0) < offset) low = middle + 1;
      else high = middle;
    }
    return low + 1;
  }

  fail(offset: number, problem: string): never {
    throw new UsageError(`${this.file}:${this.lineAt(offset)}: ${problem}`);
  }

  private parseJson(source: string): Node | undefined {
    const errors: ParseError[] = [];
    const root = parseTree(source, errors, { allowTrailingComma: true });
    if (!errors[0]) return root;
    const problem = printParseErrorCode(errors[0].error)
      .replace(/(?<=[a-z])(?=[A-Z])/g, ' ')
      .toLowerCase();
    this.fail(errors[0].offset, `this is not valid JSON (${problem}). Check the quotes, commas and brackets here.`);
  }

  private parseYaml(source: string): Node | undefined {
    const plain = source.replace(/\r(?!\n)/g, '\n').replace(/^[ \t]+/gm, (indent) => indent.replaceAll('\t', ' '));
    const { contents, errors } = parseDocument(plain, { prettyErrors: false });
    if (!errors[0]) return contents ? this.fromYaml(contents) : undefined;
    const advice = 'Check the indentation, and quote text that holds ": " or " #".';
    this.fail(errors[0].pos[0], `${oneLine(errors[0].message)}. ${advice}`);
  }

  private fromYaml(node: unknown): Node {
    const [offset = 0, end = 0] = (isNode(node) && node.range) || [];
    const place = { offset, length: end - offset };
    if (isSeq(node)) return { type: 'array', ...place, children: node.items.map((item) => this.fromYaml(item)) };
    if (isMap(node)) {
      const children = node.items.map(({ key, value }): Node => {
        const pair = [this.fromYaml(key), this.fromYaml(value)];
        return { type: 'property', offset: pair[0]?.offset ?? 0, length: 0, children: pair };
      });
      return { type: 'object', ...place, children };
    }
    if (isNode(node) && !isScalar(node)) this.fail(offset, 'an alias cannot stand in a plan. Write its value out.');
    // As a number, the id 1.10 would be 1.1.
    const value = !isScalar(node) ? null : typeof node.value === 'number' ? node.source : node.value;
    return { type: value === null ? 'null' : 'string', ...place, value };
  }
}

const bare = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');

const read = new WeakSet<Node>();

/** Whether `member` has given this value to anybody. */
export const wasRead = (value: Node): boolean => read.has(value);

const membersByObject = new WeakMap<Node, Map<string, Node>>();

/** The value under the first of the names that an object has, whatever its case, dashes or underscores. */
export function member(object: Node | undefined, ...names: string[]): Node | undefined {
  if (!object) return undefined;
  let members = membersByObject.get(object);
  if (!members) {
    members = new Map(entriesOf(object).map(([key, value]) => [bare(key), value]));
    membersByObject.set(object, members);
  }
  for (const name of names) {
    const value = members.get(bare(name));
    if (!value) continue;
    read.add(value);
    return value;
  }
  return undefined;
}

export function entriesOf(object: Node | undefined): [string, Node][] {
  const entries: [string, Node][] = [];
  for (const { children } of (object?.type === 'object' && object.children) || [])
    if (children?.[1]) entries.push([String(children[0]?.value), children[1]]);
  return entries;
}

export function itemsOf(list: Node | undefined): Node[] {
  return list?.type === 'array' ? (list.children ?? []) : [];
}

/** A value, or each value of a list, as text. */
export function textsOf(node: Node | undefined): string[] {
  if (!node) return [];
  return (node.type === 'array' ? itemsOf(node) : [node])
    .map((one) => (one.children ? JSON.stringify(getNodeValue(one)) : String(one.value ?? '').trim()))
    .filter(Boolean);
}

export function textOf(object: Node | undefined, ...names: string[]): string {
  return textsOf(member(object, ...names)).join(' ');
}
