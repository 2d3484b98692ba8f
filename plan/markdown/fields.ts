import type { Task } from '../../core/tasks/task.ts';
import { commandsIn, type Place } from '../words/commands.ts';
import { breaksOff, CODE_SPAN, withQuotesHidden } from '../words/sentences.ts';
import { leadingBox, leadingStatus, STATUS_ADVICE, type StatusMark, startsWithDone } from './marks.ts';
import type { Line } from './outline.ts';
import { titleParts } from './title-fields.ts';

// A field is a field only where one is plainly meant. Its name has a place of its own: it begins a line, or a part of the
// title that is set off. And its value is of the field's kind: a command, a status, tasks, paths or a model. All else is text.

export type FieldName =
  'validation' | 'maybeValidation' | 'files' | 'dependsOn' | 'status' | 'judge' | 'model' | 'followUpOf';

const NAMES: [FieldName, RegExp][] = [
  ['validation', /^(validation( commands?)?|validierung|validación|validação|validazione|валидация)$/],
  ['maybeValidation', /^(validate|verify|verification|check|test command)$/],
  ['files', /^(files ?\/ ?areas|files?|areas?)$/],
  ['dependsOn', /^(depends ?on|dependencies|deps|blocked by|abhängig von|dépend de|depende de|зависит от|依赖)$/],
  ['status', /^(status|statut|estado|stato|статус|状态|状態|상태)$/],
  ['judge', /^judge$/],
  ['model', /^model$/],
  ['followUpOf', /^follow up of$/],
];

const FIELD =
  /^([ \t]*(?:(?:[-*+•]|\d+[.)])[ \t]+)?[*_]{0,2})(\p{L}[\p{L} /_-]{1,24}?)[*_]{0,2}[ \t]*[:：](?:[*_]{1,2}(?=[ \t`]|$|\w))?[ \t]*/iu;
const NOTHING =
  /^[*_(]*(?:(?:none|n\/?a|nothing|[-—–])(?![\w./-])|(?:no|tbd|todo|manual(?:ly)?)[*_.]*\s*(?:$|[(),;:—–]|- )|no dep)/i;
const BEGINS_WITH_NONE = /^[*_(]*(no|tbd|todo|manual(ly)?)(?![\w./-])/i;
/** Lines that end with a colon, and under which a task's own fields stand. */
const GROUPS_FIELDS = /\b(meta(data)?|details|info|tracking|progress)\W*$/i;

export type Fields = Pick<Task, 'validation' | 'files' | 'dependsOn' | 'judge' | 'model' | 'followUpOf'> & {
  status: StatusMark | null;
  warnings: string[];
  /** It has a `validation` that is not run, although it begins as a command might. */
  hasProseCheck: boolean;
  /** A sentence that is no status begins with "Status: done". */
  mentionsDone: boolean;
};

export function fieldName(text: string): FieldName | undefined {
  const name =
    FIELD.exec(text)?.[2]
      ?.toLowerCase()
      .replace(/[\s_-]+/g, ' ')
      .trim() ?? '';
  return NAMES.find(([, pattern]) => pattern.test(name))?.[0];
}

/** Reads a task's fields from its title, which is on line `at`, and the lines under it. Gives the title back without them. */
export function readFields(title: string, body: readonly Line[], at = 1): Fields & { title: string } {
  const fields: Fields = {
    validation: null,
    files: [],
    dependsOn: [],
    judge: null,
    followUpOf: null,
    status: null,
    warnings: [],
    hasProseCheck: false,
    mentionsDone: false,
  };
  const bareTitle = takeFromTitle(fields, title, at);
  for (const [index, line] of body.entries()) {
    const name = line.fenced ? undefined : fieldName(line.text);
    if (!name) continue;
    const from = FIELD.exec(line.text)?.[0].length ?? 0;
    const value = line.text.slice(from).trimEnd();
    const isCheck = name === 'validation' || name === 'maybeValidation';
    const isOwnLine = !continuesSentence(line, body[index - 1]?.text ?? title);
    if (name === 'status') readStatus(fields, line, from, isOwnLine && !isExample(body, index));
    else if (isCheck) {
      const place = name !== 'validation' ? 'remark' : isOwnLine ? 'field' : 'title';
      const isRead = addChecks(fields, value ? [value] : valuesBelow(line, body, index + 1), place);
      if (isRead || name !== 'validation') continue;
      fields.hasProseCheck ||= /^[\p{Ll}`]/u.test(value);
      fields.warnings.push(
        `line ${line.number}: this validation reads as prose, so it is not run. Put a command in backticks.`,
      );
    } else if (isOwnLine) addValues(fields, name, value ? [value] : valuesBelow(line, body, index + 1));
  }
  return Object.assign(fields, { title: bareTitle });
}

/** Adds the fields that are set off in a title, and gives the rest of it. */
function takeFromTitle(fields: Fields, title: string, at: number): string {
  let rest = '';
  let position = 0;
  for (const { name: written, value, from, to, isSetOff } of titleParts(title)) {
    const name = fieldName(`${written}:`) as FieldName;
    const isCommand = name === 'validation' && commandsIn(value, 'title').length > 0;
    const isCode = value !== '' && /^[\0, ]*$/.test(withQuotesHidden(value));
    const isPaths = name === 'files' && (isCode || value.split(/, */).every((path) => /^\S*[/.*]\S*$/.test(path)));
    // Whether a dependency names a task is known only later. If it does not, `linkTasks` gives the title its words back.
    if (!isSetOff || from < position || !(isCommand || isPaths || name === 'dependsOn')) {
      if (name === 'validation' && (isCommand || (isSetOff && isCode)))
        fields.warnings.push(
          `line ${at}: this validation is read as a part of the title, so it is not run. To have it run, put it on a line of its own.`,
        );
      continue;
    }
    if (isCommand) addChecks(fields, [value], 'title');
    else addValues(fields, name, [value]);
    rest += title.slice(position, from);
    position = to;
  }
  return rest + title.slice(position);
}

/** Whether a field's name begins the line only because a sentence was wrapped there. */
function continuesSentence({ text }: Line, previous: string): boolean {
  if (!/^\s*\p{Ll}/u.test(text) || fieldName(previous)) return false;
  return breaksOff(previous) || (/[\p{L},]$/u.test(previous.trimEnd()) && /\p{L}\.$/u.test(text.trimEnd()));
}

/** Whether a line stands under another that announces it, as `status: done` does under "The API answers:". */
function isExample(body: readonly Line[], index: number): boolean {
  const { indent } = body[index] as Line;
  const above = body.slice(Math.max(0, index - 50), index).findLast((one) => one.text.trim() && one.indent < indent);
  const text = above?.text.replace(/^[-*+\s]+/, '') ?? '';
  return /:[*_\s]*$/.test(text) && !GROUPS_FIELDS.test(text) && !leadingBox(text, 0);
}

/**
 * Reads a status field, whose value begins at `from`. Other text, as in "Status: 200 OK", is left as the task's
 * description, so that a tick does not replace it.
 */
function readStatus(fields: Fields, line: Line, from: number, isOwnLine: boolean): void {
  if (fields.status) return;
  const [value, start] = [line.text.slice(from).trimEnd(), line.start + from];
  const space = /\s$/.test(line.text) ? '' : ' ';
  const site = { start, end: start, done: `${space}done`, open: `${space}pending` };
  if (isOwnLine) fields.status = value ? leadingStatus(value, start) : { status: 'pending', site };
  if (fields.status) return;
  fields.mentionsDone ||= startsWithDone(value);
  const advice = isOwnLine ? STATUS_ADVICE : 'It goes on from the line above. Put a status directly under its task.';
  fields.warnings.push(`line ${line.number}: this is not read as a status. ${advice}`);
}

const SHELL_FENCE = /^[`~]+\s*($|(sh|bash|zsh|shell|console|terminal|cmd|te?xt|plain)\w*\b)/i;
/** Stands for a code block in SQL, JSON or the like, which is neither a command nor a path. */
const OTHER_LANGUAGE = 'code in another language';

/** A field with nothing after its colon has its value below it: a code block, or a list. */
function valuesBelow(field: Line, body: readonly Line[], from: number): string[] {
  const values: string[] = [];
  const code: string[] = [];
  const bulleted = /^\s*[-*+]\s/.test(field.text);
  for (let index = from; index < body.length; index++) {
    const line = body[index] as Line;
    if (line.fenced) code.push(line.text.replace(/^\s*(\$ )?/, ''));
    else if (code.length > 0) break;
    else if (/^\s*[-*+]\s/.test(line.text) && (!bulleted || line.indent > field.indent) && !fieldName(line.text)) {
      values.push(line.text.replace(/^\s*[-*+]\s+(\[.?\]\s*)?/, ''));
    } else if (line.text.trim()) break;
  }
  if (values.length === 0 && !SHELL_FENCE.test(code[0] ?? '```')) return [OTHER_LANGUAGE];
  const script = code.filter((text) => text.trim() && !/^(```|~~~|#)/.test(text));
  if (values.length > 0 || script.length === 0) return values;
  return [`\`\`\` ${script.length > 1 ? `set -e\n${script.join('\n')}` : script[0]} \`\`\``];
}

const withoutNothing = (values: string[]): string[] =>
  values.map((value) => value.trim()).filter((value) => value && !NOTHING.test(value));

function addValues(fields: Fields, name: FieldName, given: string[]): void {
  const values = withoutNothing(given);
  const [first] = values;
  if (!first) return;
  if (name === 'files')
    fields.files = fields.files.concat(values.filter((value) => !BEGINS_WITH_NONE.test(value)).flatMap(pathsIn));
  if (name === 'dependsOn')
    fields.dependsOn = fields.dependsOn.concat(values.flatMap((value) => value.split(/[,;&+]| and /)));
  if (name === 'followUpOf') fields.followUpOf = first;
  if (name === 'judge') fields.judge = first;
  if (name === 'model') Object.assign(fields, modelField(first));
}

/** False if a value is neither a command nor a way of saying that there is none. */
function addChecks(fields: Fields, given: string[], place: Place): boolean {
  const values = withoutNothing(given).filter((value) => !BEGINS_WITH_NONE.test(value));
  const [first = ''] = values;
  const judged = /^`?(?:llm[ -](?:as[ -])?)?judge`?(?:$|\s*[:(—–]\s*|\s+-\s*)/i.exec(first);
  if (judged) fields.judge = first.slice(judged[0].length) || 'The task is complete as described.';
  if (judged) return true;
  const commands = values.map((value) => commandsIn(value, place));
  const all = [...(fields.validation ? [fields.validation] : []), ...commands.flat()];
  fields.validation =
    all.map((one) => (all.length > 1 && /;|\|\||\n/.test(one) ? `(${one})` : one)).join(' && ') || null;
  return commands.every((found) => found.length > 0);
}

const MODEL_NAME = /^[a-z0-9][\w.:/@+-]*(\[\w+\])?$/i;
const ALIAS = /^(opus|sonnet|haiku|fable|opusplan|auto|pro|flash|default)(\[\w+\])?$/i;

/**
 * The field `model`, if the text names one. Plans also say "Model: User" or "Model: `app/models/user.rb`" of their data,
 * and that stays part of the description.
 */
export function modelField(text: string): Pick<Task, 'model'> {
  const name = text.trim().replace(/^[`*"']+|[`*"'.]+$/g, '');
  if (ALIAS.test(name)) return { model: name.toLowerCase() };
  const isFileOrClass = /\.[a-z]{1,6}$|^[A-Z]\w*(::\w+)*$/.test(name) && !/\.gguf$|^[A-Z]+\d/.test(name);
  return MODEL_NAME.test(name) && name.length <= 200 && !isFileOrClass ? { model: name } : {};
}

/** What follows "not" or "except" names the files that the task is to leave alone. */
const RULED_OUT = /(?<![\w/.-])(?:(?:but |do )*not|never|except|without|don['’]t)\s[^;)]*/gi;

function pathsIn(written: string): string[] {
  let value = written;
  for (const { 0: words, index } of withQuotesHidden(written).matchAll(RULED_OUT))
    value = value.slice(0, index) + ' '.repeat(words.length) + value.slice(index + words.length);
  const spans = [...value.matchAll(CODE_SPAN)].map((span) => span[2]?.trim() ?? '');
  const words = value
    .replace(CODE_SPAN, ',')
    .split(/[,;]/)
    .map((word) => word.replace(/\([^()]*\)/g, '').trim());
  return [...spans, ...words.filter((word) => /^[^\s]+$/.test(word) && /[\w*]/.test(word) && word !== 'and')];
}
