import { basename, dirname, join } from 'node:path';
import { emptyPlan, type Plan } from '../../core/tasks/plan.ts';
import { listSome, oneLine } from '../../core/text.ts';
import { isFile } from '../../system/disk/files.ts';
import { readUserText } from '../../system/disk/user-text.ts';
import { entryTask, listed, rankOf } from '../data/entries.ts';
import { type EntryStatus, wordSite } from '../data/status.ts';
import { DataFile, member, type Node, textOf, textsOf } from '../data/tree.ts';
import { readFields } from '../markdown/fields.ts';
import { leadingStatus } from '../markdown/marks.ts';
import type { Line } from '../markdown/outline.ts';
import { Reading } from '../markdown/reading.ts';
import type { Section } from '../markdown/sections.ts';
import type { MarkdownFormat } from './format.ts';

// Backlog.md keeps each task in a file of its own, with its fields as front matter. The boxes are acceptance criteria.

const FRONT_MATTER = /^\s*---[ \t]*[\r\n][\s\S]*?[\r\n](?=---[ \t]*(?:[\r\n]|$))/;
const REPORTS = /^(implementation notes|final summary|comments)$/i;
const USUAL_STATUSES = ['To Do', 'In Progress', 'Done'];
const ROOT_SETTINGS = 'backlog.config.yml';

export const backlog: MarkdownFormat = {
  name: 'Backlog.md',
  plansIn(project) {
    const chosen = textOf(settingsIn(join(project, ROOT_SETTINGS)), 'backlog_directory');
    return (chosen ? [chosen] : ['backlog', '.backlog']).map((folder) => join(project, folder, 'tasks'));
  },
  settingsOf(plan) {
    const folder = dirname(plan.endsWith('.md') ? dirname(plan) : plan);
    const above = [dirname(folder), dirname(dirname(folder))];
    return [...above.map((one) => join(one, ROOT_SETTINGS)), join(folder, 'config.yml')];
  },

  read(text, file) {
    const head = FRONT_MATTER.exec(text)?.[0];
    if (!head || !['id', 'title', 'status'].every((key) => new RegExp(`^${key}[ \\t]*:`, 'im').test(head))) return null;
    if (!/^id[ \t]*:\W*[a-z]+-\d/im.test(head) || !isTasksOwn(head, file)) return null;
    // It writes `assignee: @name`, which YAML does not allow.
    const data = new DataFile(text, file, 'yaml', head.replace(/(?<=[\s[,])@/g, '_'));
    const entry = data.root as Node;
    const reading = new Reading(backlog.name, text);
    const body = reading.lines.filter(({ start }) => start >= head.length).slice(1);
    const description = [
      body
        .map((line) => line.text.trimEnd())
        .join('\n')
        .replace(/\n{3,}/g, '\n\n')
        .trim(),
      ...listed('\nReferences:', member(entry, 'references')),
      ...listed('\nDocumentation:', member(entry, 'documentation')),
    ];
    const plan = { ...emptyPlan(backlog.name, text), preamble: '' };
    const task = entryTask(data, entry, plan, statusOf(data, entry), description);
    if (!task) return plan;
    const { validation, judge, warnings } = readFields('', instructionsIn(reading, body));
    const criteria = reading.boxesIn(body).filter(({ status, site }) => status !== 'done' && site.done === 'x');
    task.validation = [task.validation, validation].filter(Boolean).join(' && ') || null;
    task.judge ??= judge;
    if (task.status !== 'done') task.sites.push(...criteria.map(({ site }) => site));
    task.order = [rankOf(entry, 2), Number(textOf(entry, 'ordinal')) || Number.MAX_SAFE_INTEGER];
    task.parent = textOf(entry, 'parent_task_id', 'parent');
    plan.warnings.push(...warnings.filter((warning) => !warning.includes('as a status')));
    return { ...plan, tasks: [task] } satisfies Plan;
  },
};

/** The lines that say what to do. In the reports of work, "Validation:" says how the checks went. */
function instructionsIn({ sections }: Reading, body: readonly Line[]): Line[] {
  const isReport = (section: Section | null | undefined): boolean =>
    section ? REPORTS.test(section.title) || isReport(section.parent) : false;
  return body.filter(({ number }) => !isReport(sections.at[number - 1]));
}

/** Other tools also write an id, a title and a status above a file, which may then hold a whole checklist. */
function isTasksOwn(head: string, file: string): boolean {
  return (
    /^(created_date|assignee)[ \t]*:/im.test(head) ||
    (basename(dirname(file)) === 'tasks' && / - /.test(basename(file)))
  );
}

/** Each task of a folder needs the same settings. */
let lastSettings: DataFile | null = null;

function settingsIn(file: string | undefined): Node | undefined {
  if (!file || !isFile(file)) return undefined;
  const text = readUserText(file);
  if (lastSettings?.text !== text) lastSettings = new DataFile(text, file, 'yaml');
  return lastSettings.root;
}

/** A project names its own statuses. The last of them is done, and the first is open. */
function statusOf(data: DataFile, entry: Node): EntryStatus {
  const own = textsOf(member(settingsIn(backlog.settingsOf?.(data.file).find(isFile)), 'statuses'));
  const statuses = own.length > 1 ? own : USUAL_STATUSES;
  const word = textOf(entry, 'status');
  const position = statuses.findIndex((one) => one.toLowerCase() === word.toLowerCase());
  const meant = word ? leadingStatus(word, 0)?.status : 'pending';
  // A board may end with a column for what was given up.
  const done = statuses.findLast((one) => leadingStatus(one, 0)?.status !== 'dropped') ?? '';
  const byPosition = position < 0 ? null : statuses[position] === done ? 'done' : position === 0 ? 'pending' : null;
  const status = byPosition ?? meant ?? (position < 0 ? 'pending' : 'blocked');
  const node = member(entry, 'status') as Node;
  const text = `"${oneLine(word, 60)}" is no status of this project. Use one of ${listSome(statuses)}.`;
  return {
    status,
    sites: [wordSite(data, node, done, statuses[0] ?? '')],
    doubt: position < 0 && !meant ? { offset: node.offset, text } : null,
  };
}
