import type { Task } from '../../core/task.ts';
import { leadingStatus, STATUS_ADVICE, type StatusMark } from './marks.ts';
import type { Line } from './outline.ts';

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
const INLINE =
  /[\s(|;,—–-]+[*_]{0,2}(validation|files\/areas|depends on)[*_]{0,2}:[*_]{0,2} ?((?:`[^`]+`(?:, )?)+|[^)|;`]+)\)?/gi;
const NOTHING = /^[*_(]*(none|n\/?a|no|nothing|tbd|todo|manual(ly)?|[-—–])(?![\w./-])/i;

export type Fields = Pick<Task, 'validation' | 'files' | 'dependsOn' | 'judge' | 'model' | 'followUpOf'> & {
  status: StatusMark | null;
  warnings: string[];
};

export function fieldName(text: string): FieldName | undefined {
  const name =
    FIELD.exec(text)?.[2]
      ?.toLowerCase()
      .replace(/[\s_-]+/g, ' ')
      .trim() ?? '';
  return NAMES.find(([, pattern]) => pattern.test(name))?.[0];
}

/** Reads a task's fields from its title and the lines under it. Gives the title back without them. */
export function readFields(title: string, body: readonly Line[]): Fields & { title: string } {
  const fields: Fields = {
    validation: null,
    files: [],
    dependsOn: [],
    judge: null,
    followUpOf: null,
    status: null,
    warnings: [],
  };
  const bareTitle =
    title.length > 2000
      ? title
      : title.replace(INLINE, (_, name: string, value: string) => {
          applyField(fields, fieldName(`${name}:`), [value]);
          return '';
        });
  for (const [index, line] of body.entries()) {
    const name = line.fenced ? undefined : fieldName(line.text);
    if (!name) continue;
    const from = FIELD.exec(line.text)?.[0].length ?? 0;
    const value = line.text.slice(from).trimEnd();
    if (name === 'status') fields.status ??= readStatus(value, line.start + from, line, fields.warnings);
    else if (!applyField(fields, name, value ? [value] : valuesBelow(line, body, index + 1))) {
      fields.warnings.push(
        `line ${line.number}: this validation reads as prose, so it is not run. Put a command in backticks.`,
      );
    }
  }
  return Object.assign(fields, { title: bareTitle });
}

/**
 * Reads a status field. Other text, as in "Status: 200 OK", is left as the task's description, so that a tick does not
 * replace it.
 */
function readStatus(value: string, start: number, line: Line, warnings: string[]): StatusMark | null {
  const space = /\s$/.test(line.text) ? '' : ' ';
  if (!value) return { status: 'pending', site: { start, end: start, done: `${space}done`, open: `${space}pending` } };
  const known = leadingStatus(value, start);
  if (!known) warnings.push(`line ${line.number}: this is not read as a status. ${STATUS_ADVICE}`);
  return known;
}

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
  const script = code.filter((text) => text.trim() && !/^(```|~~~|#)/.test(text));
  if (values.length > 0 || script.length === 0) return values;
  return [`\`\`\` ${script.length > 1 ? `set -e\n${script.join('\n')}` : script[0]} \`\`\``];
}

/** False for a validation that is neither a command nor a way of saying that there is none. */
function applyField(fields: Fields, name: FieldName | undefined, given: string[]): boolean {
  const values = given.map((value) => value.trim()).filter((value) => value && !NOTHING.test(value));
  const [first] = values;
  if (!first) return true;
  if (name === 'files') fields.files = fields.files.concat(values.flatMap(pathsIn));
  if (name === 'dependsOn')
    fields.dependsOn = fields.dependsOn.concat(values.flatMap((value) => value.split(/[,;&+]| and /)));
  if (name === 'followUpOf') fields.followUpOf = first;
  if (name === 'judge') fields.judge = first;
  if (name === 'model') Object.assign(fields, modelField(first));
  if (name !== 'validation' && name !== 'maybeValidation') return true;
  const judged = /^`?(?:llm[ -](?:as[ -])?)?judge`?(?:$|\s*[:(—–-]\s*)/i.exec(first);
  if (judged) fields.judge = first.slice(judged[0].length) || 'The task is complete as described.';
  if (judged) return true;
  const commands = values.flatMap((value) => commandsIn(value, name === 'validation'));
  if (commands.length === 0) return name !== 'validation';
  const all = [...(fields.validation ? [fields.validation] : []), ...commands];
  fields.validation = all.map((one) => (all.length > 1 && /;|\|\||\n/.test(one) ? `(${one})` : one)).join(' && ');
  return true;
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

const SPAN = /(?<!`)(`{1,3})(?!`)([\s\S]+?)(?<!`)\1(?!`)/g;

const CONNECTIVES = /^(?:[\s,;:.+&]|\b(?:run|and|then|passes|pass|succeeds|exits 0)\b)*$/i;

/** A field that is not named `validation`, such as "Verify: `/health` answers", counts only if it is all commands. */
function commandsIn(value: string, mayBeBare: boolean): string[] {
  const spans = [...value.matchAll(SPAN)];
  if (spans.length === 0) return mayBeBare && !/^[A-Z][a-z]+\s/.test(value) ? [value] : [];
  // "`npm test` passes and prints `ok`" names one command: a span counts only while connectives lead up to it.
  const commands: string[] = [];
  let position = 0;
  for (const span of spans) {
    if (!CONNECTIVES.test(value.slice(position, span.index))) break;
    commands.push((span[2] ?? '').trim());
    position = span.index + span[0].length;
  }
  return mayBeBare || CONNECTIVES.test(value.slice(position)) ? commands : [];
}

function pathsIn(value: string): string[] {
  const spans = [...value.matchAll(SPAN)].map((span) => span[2]?.trim() ?? '');
  const words = value
    .replace(SPAN, ',')
    .split(/[,;]/)
    .map((word) => word.replace(/\([^()]*\)/g, '').trim());
  return [...spans, ...words.filter((word) => /^[^\s]+$/.test(word) && /[\w*]/.test(word) && word !== 'and')];
}
