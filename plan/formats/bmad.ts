import { join } from 'node:path';
import { listDirectory } from '../../system/disk/files.ts';
import { addHeading } from '../markdown/index.ts';
import { standsAlone } from '../markdown/marks.ts';
import { Reading } from '../markdown/reading.ts';
import type { Section } from '../markdown/sections.ts';
import type { MarkdownFormat } from './format.ts';

// A BMAD story has its tasks as boxes under one heading. When they are done, the story goes to review, and only a
// reviewer of theirs calls it done.

const FOLDERS = ['_bmad-output/implementation-artifacts', 'docs/sprint-artifacts', 'docs/stories'];
const TASKS_TITLE = String.raw`tasks[ \t]*(?:\/|&|and)[ \t]*(?:sub-?tasks|acceptance)`;
const TASKS_HEADING = new RegExp(String.raw`^#{2,3}[ \t]*\**${TASKS_TITLE}`, 'im');
const STORY_TITLE = /^#[ \t]*Story[ \t]+\d+[.-]\d[\s\S]*^#{2,3}[ \t]*\**Tasks\b/im;
const RECORDS = /^(dev agent record|change log|spec change log|review triage log|file list|qa results|status)\b/i;
const STATUS =
  /^(?:#{2,3}[ \t]*Status:?\s+|[*_]*Status[*_]*[ \t]*:[*_]*[ \t]*)["'*_]*(\w+(?:[ -](?:for|dev\w*|progress|review))*)/dim;
const DONE = /^(done|completed?)$/i;
/** A review may add tasks, so such a story can have open ones. */
const IN_REVIEW = /^(in.|ready.for.)?review$/i;
const OPEN = /^(backlog|draft(ed)?|approved|ready.for.dev\w*|in.?progress)$/i;

export const bmad: MarkdownFormat = {
  name: 'BMAD story',
  plansIn: (project) =>
    FOLDERS.map((folder) => join(project, folder)).flatMap((folder) =>
      listDirectory(folder)
        .filter((name) => /^(story-|spec-|\d).*\.md$/i.test(name))
        .map((name) => join(folder, name)),
    ),
  // A story is written to hold all that its developer needs.
  documentsOf: () => [],

  read(text) {
    if (!TASKS_HEADING.test(text) && !STORY_TITLE.test(text.trimStart().slice(0, 100_000))) return null;
    const reading = new Reading(bmad.name, text);
    const { plan, sections } = reading;
    const list = sections.all.find(({ title }) => /^tasks\b/i.test(title));
    const boxes = reading.boxes.filter(({ index }) => list && index >= list.from && index < list.to);
    if (!list || boxes.length === 0) return null;
    addHeadings(reading, list);
    for (const box of boxes) reading.addBox(box);
    for (const [index, task] of plan.tasks.entries()) Object.assign(task, { wave: index, phase: null });
    const isStory = (index: number): boolean => isOfStory(sections.at[index] ?? null, list);
    plan.preamble = storyOf(reading, isStory);
    followStatus(reading, reading.lines[list.from]?.start ?? 0);
    return reading.finish('a box outside the tasks of the story', isStory);
  },
};

function addHeadings(reading: Reading, list: Section): void {
  for (const section of reading.sections.all) {
    if (section.parent === list && /^task\s*\d/i.test(section.title)) addHeading(reading, section);
  }
}

/** All that the story says, apart from its tasks and from what a developer writes into it. */
function isOfStory(section: Section | null, list: Section): boolean {
  return !section || (section !== list && !RECORDS.test(section.title) && isOfStory(section.parent, list));
}

function storyOf({ lines }: Reading, isStory: (index: number) => boolean): string {
  return lines
    .filter((_, index) => isStory(index))
    .map(({ text }) => text.trimEnd())
    .join('\n')
    .replace(/\n{3,}/g, '\n\n')
    .trim();
}

function followStatus({ plan, lines }: Reading, before: number): void {
  const found = STATUS.exec(plan.text.slice(0, before));
  const [word, [start, end] = [0, 0]] = [found?.[1], found?.indices?.[1]];
  // "Status: done orders are hidden" is a sentence of the story.
  if (!word || !standsAlone('done', /^.*/.exec(plan.text.slice(end, end + 200))?.[0] ?? '')) return;
  const line = lines.findLast((one) => one.start <= start)?.number ?? 1;
  const isOpen = plan.tasks.some(({ status }) => status !== 'done');
  const text = `the story is "${word}", and yet it has open tasks. Tick them, or set its status to in-progress.`;
  if (DONE.test(word) && isOpen) plan.doubts.push({ line, text });
  if (![DONE, IN_REVIEW, OPEN].some((known) => known.test(word)))
    plan.warnings.push(`line ${line}: "${word}" is no known status of a story, so it stays as it is.`);
  // Each version of the method has its own words.
  const [done, open] = /^[A-Z]/.test(word)
    ? ['Ready for Review', 'InProgress']
    : [plan.text.startsWith('---') ? 'in-review' : 'review', 'in-progress'];
  if (OPEN.test(word) || word === done)
    plan.sharedStatuses.push({ tasks: plan.tasks, site: { start, end, done, open }, isDone: word === done });
}
