import { wordSet } from '../words/sentences.ts';
import { leadingBox } from './marks.ts';
import { withoutEmphasis } from './outline.ts';

// How a heading or a box names its task: `T4 —`, `Task 3:`, `Aufgabe 2:`.

const TASK_WORDS =
  'task|aufgabe|tâche|tache|tarea|tarefa|compito|attività|taak|zadanie|úkol|uppgift|opgave|oppgave|tehtävä|feladat|görev|задача|задание|завдання|任务|任務|タスク|작업|태스크';
const STEP_WORDS = 'step|schritt|étape|paso|passo|stap|krok|steg|adım|шаг|крок|步骤|步驟|ステップ';
const IS_TASK = new RegExp(`^(${TASK_WORDS})$`, 'iu');
const IS_STEP = new RegExp(`^(${STEP_WORDS})$`, 'iu');
const NUMBER = String.raw`\d+(?:\.\d+)*[a-z]?(?:-F\d+)?`;
const LEAD = String.raw`^[^\p{L}\p{N}]{0,6}`;
const SEPARATOR = String.raw`\s*[:：.)—–−-]+\s*`;
const LABEL = new RegExp(
  String.raw`${LEAD}(?:((?:T-?|US-|TASK-|STORY-)${NUMBER}|[\w.-]{1,60}-F\d+)|(${TASK_WORDS}|${STEP_WORDS}|stage|story)\s*#?(${NUMBER}))(?![\w.-]*\w)[*_\]]*(${SEPARATOR}|\s+|$)`,
  'iu',
);
/** A number that is written in another way: `Z`, `IV`, `N-1`, `Two`. */
const LETTERS = String.raw`(?:[A-Z]{1,2}|[IVX]{3,5})(?:[-+.]?\d+)?|[Oo]ne|[Tt]wo|[Tt]hree|[Ff]our|[Ff]ive|[Ss]ix|[Ss]even|[Ee]ight|[Nn]ine|[Tt]en|[Ff]inal|[一二三四五六七八九十]+`;
const SERIES = new RegExp(
  String.raw`${LEAD}(?:(\p{L}{1,20}?)[\s#-]*(${NUMBER})(?!\w)[*_\]]*(?:${SEPARATOR}|\s+(?!\p{Ll})|$)|(T|\p{L}{2,20}(?=[\s一-龥]))\s*(${LETTERS})[*_\]]*(?:\s*[:：.)—–]\s*|\s+-\s+)|(?:Final|Last|Extra|Bonus) (\p{L}+)${SEPARATOR}|(${NUMBER})(?:${SEPARATOR}|\s+))`,
  'u',
);

export interface Label {
  /** Empty where the plan only numbers the task. `linkTasks` gives those their ids. */
  id: string;
  aliases: string[];
  kind: 'task' | 'step' | 'other';
  rest: string;
  /** The title for the task's key, where that is not `rest`. */
  keyedAs?: string;
  /** A first word that looks like an id, and belongs to the sentence. */
  formerId?: string;
  /** A number with no word before it, such as `2.1`. */
  number?: string;
}

/** Words that no title begins with, so the id before one is the subject of a sentence. */
const AFTER_A_SUBJECT = wordSet('and or is are was has have must should shall will can cannot may does needs');
const SHORTCUT = /^(ctrl|control|alt|shift|cmd|command|meta|option|fn)-/i;

const kindOf = (word: string): Label['kind'] => (IS_TASK.test(word) ? 'task' : IS_STEP.test(word) ? 'step' : 'other');

/** The label of a text that is a task by its wording alone. */
export function labelOf(text: string): Label | null {
  const [whole, id, word = 'task', number, separator = ''] = LABEL.exec(text) ?? [];
  if (!whole) return null;
  const rest = withoutEmphasis(text.slice(whole.length));
  // "Step 2 results" is a remark about a task, not a task.
  if (!id && !separator.trim() && /^\p{Ll}/u.test(rest)) return null;
  if (id && (SHORTCUT.test(id) || (!separator.trim() && AFTER_A_SUBJECT.has(rest.split(' ')[0] ?? ''))))
    return { id: '', aliases: [`#${id}`], kind: 'task', rest: withoutEmphasis(text), formerId: id };
  return { id: id ?? '', aliases: number ? [`T${number}`] : [], kind: kindOf(word), rest };
}

const withoutBox = (text: string): string => leadingBox(text, 0)?.rest ?? text;

export function headingLabel(text: string): Label | null {
  const label = labelOf(withoutBox(text));
  if (label) return label.formerId ? null : label;
  const { word, number } = seriesOf(text) ?? {};
  return word && IS_TASK.test(word) && !/^\d/.test(number ?? '') ? anyLabel(text) : null;
}

/**
 * The series that a heading belongs to, such as `phase` for "Phase 2: …" and `t` for "TZ — …". It is empty for a bare
 * number, and null for a heading that is not numbered at all.
 */
export function seriesOf(text: string): { word: string; number: string; rest: string } | null {
  // "三、Phase 1" is the third section.
  const bare = withoutBox(text).replace(/^[一二三四五六七八九十]+、\s*(?=\p{L}+ ?\d)/u, '');
  const [whole, numbered, number, lettered, letters, last, alone] = SERIES.exec(bare.slice(0, 200)) ?? [];
  if (!whole) return null;
  const word = (numbered ?? lettered ?? last ?? '').toLowerCase();
  return { word, number: number ?? letters ?? alone ?? '', rest: withoutEmphasis(bare.slice(whole.length)) };
}

/** The label of a heading that is known to be a task. */
export function anyLabel(text: string): Label {
  const known = labelOf(withoutBox(text));
  if (known) return known;
  const series = seriesOf(text);
  const whole = withoutEmphasis(withoutBox(text));
  if (!series) return { id: '', aliases: [], kind: 'task', rest: whole };
  const { word, number, rest } = series;
  if (word === 't') return { id: `T${number}`, aliases: [], kind: 'task', rest };
  const names = [`#${number}`, `#${word} ${number}`, `#${word}-${number}`];
  // In "OAuth 2: add the flow", the word and the number are part of the title.
  const title = !word || kindOf(word) !== 'other' ? rest : whole;
  return { id: '', aliases: number ? names : [], kind: 'task', rest: title, number: word ? undefined : number };
}
