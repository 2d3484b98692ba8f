import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { UsageError } from '../core/errors.ts';
import { newTask } from '../core/task.ts';
import { oneLine } from '../core/text.ts';
import { withoutPasteMarks } from '../system/disk/user-text.ts';
import { modelField } from './fields.ts';
import { MAX_TASKS, type Plan, type PlanTask, type StatusSite } from './model.ts';

const PRIORITY_WORDS = ['critical', 'high', 'medium', 'low'];

/** Reads the user stories of a `prd.json`, lowest priority first. */
export function readPrd(text: string, file: string): Plan {
  const breaks = [...text.matchAll(/\r\n|\r|\n/g)].map(({ index }) => index);
  const lineAt = (offset: number): number => breaks.findLastIndex((index) => index < offset) + 2;
  const fail = (offset: number, problem: string): never => {
    throw new UsageError(`${file}:${lineAt(offset)}: ${problem}`);
  };
  const errors: ParseError[] = [];
  const root = parseTree(withoutPasteMarks(text), errors, { allowTrailingComma: true });
  if (errors[0]) {
    const problem = printParseErrorCode(errors[0].error)
      .replace(/(?<=[a-z])(?=[A-Z])/g, ' ')
      .toLowerCase();
    fail(errors[0].offset, `this is not valid JSON (${problem}). Check the quotes, commas and brackets here.`);
  }
  const stories = root?.type === 'array' ? root : member(root, 'userStories', 'stories', 'tasks');
  const ranked = (stories?.type === 'array' ? (stories.children ?? []) : []).slice(0, MAX_TASKS + 1).map((story) => {
    const title = textsOf(member(story, 'title', 'name') ?? member(story, 'description')).join(' ');
    if (!title.trim())
      fail(story.offset, 'this story has no title. Write it as {"id": "US-1", "title": "…", "passes": false}.');
    const passes = member(story, 'passes');
    const said = String(passes?.value ?? false)
      .trim()
      .toLowerCase();
    if (passes && (!/^(true|false|yes|no|1|0|)$/.test(said) || passes.children))
      fail(passes.offset, '"passes" must be true or false.');
    const criteria = textsOf(member(story, 'acceptanceCriteria')).map((one) => `- ${one}`);
    const task = newTask({
      id: oneLine(textsOf(member(story, 'id')).join(''), 64),
      title: oneLine(title, 1000),
      status: /^(true|yes|1)$/.test(said) ? 'done' : 'pending',
      validation: textsOf(member(story, 'validation')).join(' && ') || null,
      judge: textsOf(member(story, 'judge')).join(' ') || null,
      ...modelField(textsOf(member(story, 'model')).join(' ')),
      files: textsOf(member(story, 'files')),
      dependsOn: textsOf(member(story, 'dependsOn', 'dependencies')),
      description: [
        ...textsOf(member(story, 'description')),
        ...(criteria.length > 0 ? ['Acceptance criteria:', ...criteria] : []),
        ...textsOf(member(story, 'notes')).map((note) => `Notes: ${oneLine(note, 4000)}`),
      ].join('\n'),
    });
    const placed: PlanTask = {
      ...task,
      line: lineAt(story.offset),
      sites: [siteOf(story, passes)],
      end: 0,
      prefix: '',
      aliases: [],
    };
    return { task: placed, rank: rankOf(member(story, 'priority')) };
  });
  const tasks = ranked.sort((a, b) => a.rank - b.rank).map(({ task }) => task);
  return { form: 'prd', text, tasks, leftOut: [], warnings: [], memory: null };
}

function member(object: Node | undefined, ...names: string[]): Node | undefined {
  const bare = (name: unknown): string =>
    String(name)
      .toLowerCase()
      .replace(/[\s_-]/g, '');
  const members = object?.type === 'object' ? (object.children ?? []) : [];
  return names
    .map((name) => members.findLast((one) => bare(one.children?.[0]?.value) === bare(name))?.children?.[1])
    .find(Boolean);
}

function textsOf(node: Node | undefined): string[] {
  const values: unknown[] = node ? [getNodeValue(node)].flat() : [];
  return values
    .flatMap((value) =>
      value === null ? [] : [typeof value === 'object' ? JSON.stringify(value) : String(value).trim()],
    )
    .filter(Boolean);
}

function rankOf(priority: Node | undefined): number {
  const text = textsOf(priority).join('').toLowerCase();
  const number = /-?\d+(\.\d+)?/.exec(text)?.[0];
  if (number) return Number(number);
  return PRIORITY_WORDS.includes(text) ? PRIORITY_WORDS.indexOf(text) : Number.MAX_SAFE_INTEGER;
}

function siteOf(story: Node, passes: Node | undefined): StatusSite {
  if (passes) return { start: passes.offset, end: passes.offset + passes.length, done: 'true', open: 'false' };
  const last = story.children?.at(-1) as Node;
  return { start: last.offset + last.length, end: last.offset + last.length, done: ', "passes": true', open: '' };
}
