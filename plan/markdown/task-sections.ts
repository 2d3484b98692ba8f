import { itemEnd, outermost } from './boxes.ts';
import { readFields } from './fields.ts';
import { headingLabel, seriesOf } from './labels.ts';
import type { Reading } from './reading.ts';
import { ancestorsOf, type Section } from './sections.ts';
import { FOLLOW_UP, unmarkedHeadings } from './unmarked.ts';

// Which headings are tasks: those that say so, those with a task's fields, and those numbered in one series with either.

/** Headings of the parts that plans have beside their tasks. */
const PROSE =
  /^\W*(?:\d+\W+)?(?:\p{L}+ ){0,2}(overview|summary|notes?|context|background|goals?|status|progress|risks?|decisions?|validation|verification|criteria|references?|metadata|details|dependencies|commands|questions|log|history|strategy|architecture|conclusion|scope|completion|approach|changed?|checklist|order)\W*$/iu;

/** "Add input validation" and "Write release notes" are work, although they end with such a name. */
const IMPERATIVE =
  /^\W*(?:\d+\W+)?(add|create|implement|write|fix|show|display|remove|delete|refactor|rename|improve|extend|support|handle|tighten|enable|disable|hide|print|parse|store|save|send|make|move|replace|sort|upgrade) /i;

const isProse = ({ title }: Section): boolean => PROSE.test(title) && !IMPERATIVE.test(title);

const textOf = (section: Section): string => section.line.heading?.text ?? '';

export function taskSections(reading: Reading, { onlyMarked = false } = {}): Section[] {
  const labelled = labelledSections(reading.sections.all);
  const tasks = new Set(labelled);
  const related = new Set(labelled.flatMap(ancestorsOf));
  const isFree = (section: Section): boolean =>
    !related.has(section) && !tasks.has(section) && !ancestorsOf(section).some((one) => tasks.has(one));
  const adopt = (section: Section): void => {
    if (!isFree(section)) return;
    tasks.add(section);
    for (const one of ancestorsOf(section)) related.add(one);
  };
  const fields = fieldsByHeading(reading, reading.sections.all.filter(isFree));
  const having = (kind: 'check' | 'other'): Section[] => [...fields.keys()].filter((one) => fields.get(one) === kind);
  const checked = having('check');
  const holdsChecked = new Set(checked.filter((one) => !isProse(one)).flatMap(ancestorsOf));
  for (const section of checked) {
    const { parent } = section;
    // "#### Verification" with a command is a part of the task above it.
    const owner = isProse(section) ? parent && !isTitle(parent, reading) && parent : section;
    if (owner && !holdsChecked.has(owner) && !(isTitle(owner, reading) && tasks.size + reading.boxes.length > 0))
      adopt(owner);
  }
  const places = new Set([...tasks].map(placeOf));
  const hasNoOtherTasks = tasks.size + reading.boxes.length === 0;
  for (const section of having('other').toReversed()) {
    if (isProse(section) || isTitle(section, reading)) continue;
    if (hasNoOtherTasks || places.has(placeOf(section))) adopt(section);
  }
  const series = new Set([...tasks].map(seriesKeyOf));
  for (const section of reading.sections.all) {
    const key = seriesKeyOf(section);
    if (key && series.has(key) && !(/^#/.test(key) && isProse(section))) adopt(section);
  }
  const unmarked = new Set(onlyMarked ? [] : unmarkedHeadings(reading));
  if ([...tasks].every((one) => unmarked.has(one) || FOLLOW_UP.test(one.title))) for (const one of unmarked) adopt(one);
  reading.isUnmarked = [...unmarked].some((one) => tasks.has(one) && !fields.has(one));
  const found = reading.sections.all.filter((section) => tasks.has(section));
  return labelled.length === 0 && unmarked.size === 0 && isInDoubt(reading, found) ? [] : found;
}

/** Reports the headings that stand among tasks and were not taken for any. */
export function reportNeighbours(reading: Reading, tasks: readonly Section[]): void {
  const firstAt = new Map(tasks.toReversed().map((section) => [placeOf(section), section.from]));
  const known = new Set([...tasks, ...tasks.flatMap(ancestorsOf)]);
  for (const section of reading.sections.all) {
    const isAmongTasks = section.from > (firstAt.get(placeOf(section)) ?? section.from);
    if (!isAmongTasks || known.has(section) || section.excludedBy || isProse(section)) continue;
    if (reading.boxesIn(reading.lines.slice(section.from, section.to)).length === 0)
      reading.leaveOut(section.line, section.title, 'a heading among tasks, with no number and no field');
  }
}

/** A heading that holds task headings only groups them, except that a task's "Step" headings are its steps. */
function labelledSections(sections: readonly Section[]): Section[] {
  const kinds = new Map(sections.map((section) => [section, headingLabel(textOf(section))?.kind]));
  const tasks = new Set<Section>();
  for (const section of sections.filter((one) => kinds.get(one))) {
    const above = ancestorsOf(section).find((one) => tasks.has(one));
    if (above && kinds.get(above) === 'task' && kinds.get(section) === 'step') continue;
    if (above) tasks.delete(above);
    tasks.add(section);
  }
  return [...tasks];
}

/** The fields that stand directly under each heading. Those under a box are the box's, and make the heading a group. */
function fieldsByHeading(reading: Reading, sections: readonly Section[]): Map<Section, 'check' | 'other'> {
  const found = new Map<Section, 'check' | 'other'>();
  const { lines } = reading;
  for (const section of sections) {
    const own = [];
    for (let index = section.from; reading.sections.at[index] === section; index++) own.push(lines[index] ?? []);
    const body = own.flat();
    const items = outermost(reading.boxesIn(body), lines).map((box) => ({ box, end: itemEnd(box, lines) }));
    const boxHasCheck = items.some(({ box, end }) => readFields(box.rest, lines.slice(box.index + 1, end)).validation);
    if (boxHasCheck) continue;
    const inItems = new Set(items.flatMap(({ box, end }) => lines.slice(box.index, end)));
    const { validation, judge, status, files, dependsOn, hasProseCheck, mentionsDone } = readFields(
      section.title,
      body.filter((line) => !inItems.has(line)),
    );
    if (validation || judge) found.set(section, 'check');
    else if (status || files.length > 0 || dependsOn.length > 0 || hasProseCheck || mentionsDone)
      found.set(section, 'other');
  }
  return found;
}

/** Headings that are tasks only by their fields, beside open boxes that would be tasks without them. */
function isInDoubt(reading: Reading, tasks: readonly Section[]): boolean {
  const [first] = tasks.filter(({ excludedBy }) => !excludedBy);
  if (!first || (tasks.length > 1 && tasks.every(seriesKeyOf))) return false;
  const inTask = new Set(tasks);
  const outside = reading.boxes.find(({ status, index }) => {
    const section = reading.sections.at[index];
    const around = section ? [section, ...ancestorsOf(section)] : [];
    return status !== 'done' && !section?.excludedBy && !around.some((one) => inTask.has(one));
  });
  if (outside)
    reading.plan.doubts.push({
      line: first.line.number,
      text: `this heading has a task's fields, so the tasks may be the headings, or else the boxes, such as that on line ${outside.line.number}. Begin each task's heading with "Task 1:" and so on, or indent each field under its box.`,
    });
  return outside !== undefined;
}

/** The heading that the whole file stands under. */
function isTitle(section: Section, { sections, lines }: Reading): boolean {
  return section === sections.all[0] && section.to === lines.length && (section.level === 1 || sections.all.length > 1);
}

const placeOf = ({ parent, level }: Section): string => `${parent?.from} ${level}`;

/** A bare number makes a series only under one heading, since other parts of the file are numbered too. */
function seriesKeyOf(section: Section): string | null {
  const series = seriesOf(textOf(section));
  return series && (series.word ? `${series.word} ${section.level}` : `#${placeOf(section)}`);
}
