import { groupBy } from '../../core/lists.ts';
import { sectionsHolding } from './account.ts';
import { type Box, BULLET, criteriaIn, itemEnd } from './boxes.ts';
import { seriesOf } from './labels.ts';
import { isPhase } from './phases.ts';
import type { Reading } from './reading.ts';
import { ancestorsOf, type Section } from './sections.ts';

// Many plans mark no task at all. Their work is a series of headings, or a numbered list. A tick or a follow-up must not
// change which of them are tasks, so these rules look at neither.

const UNIT = /^(feature|fix|issue|bug|problem|change|item|priority|pr|commit|баг|问题)$/;
const NAMES_WORK =
  /\b(steps|tasks|to-?dos?|fix(es)?|changes|action items|work items|milestones|phases|fases|(implementation|execution|action|work|development|build) (plan|order|sequence|roadmap)|order of \w+|schritte|aufgaben|étapes|pasos|passos|tareas|langkah)\b|^\W*(?:\d+\W+)?(plan|implementation|roadmap)\W*$|шаги|задачи|步骤|任务|修复方案|手順/i;
const NAMES_OTHER = /\b(test\w*|verif\w*|valid\w*|rollback|reproduc\w*|completed?|done|made|breaking|next)\b/i;
/** Questions, risks, decisions, requirements, use cases, criteria and versions. */
const CODES_OTHER = /^(O?Q|R|RISK|D|DEC|ADR|N?FR|BR|REQ|UC|AC|V)-?\d/;
const NAMES_DESIGN = /archite[ck]t|pipeline|flow\b|how it works/i;
export const FOLLOW_UP = /^\S+-F\d+\b/;
const NAMES_CRITERIA =
  /\b((success|acceptance) (criteria|metrics)|definition of done|(deployment|testing|launch|verification) checklist)\b/i;
const NAMES_FACTS = /\b(success|must have|metrics|criteria|current|status|state|benefits|outcomes?|summary|what we)\b/i;

const namesWork = ({ title }: Section): boolean => NAMES_WORK.test(title) && !NAMES_OTHER.test(title);

/** The boxes that are work. A list of ✅ and ❌ under a heading such as "Success metrics" states facts. */
export function boxesOfWork({ boxes, lines, sections }: Reading): Box[] {
  const criteria = criteriaIn(lines, boxes);
  const isFact = (box: Box): boolean =>
    /^[✅❌]/u.test(box.line.text.slice(box.prefix.length)) &&
    (criteria.has(box) || NAMES_FACTS.test(sections.at[box.index]?.title ?? ''));
  const withOpen = new Set(boxes.filter((box) => !isFact(box)).map(({ index }) => sections.at[index]));
  return boxes.filter((box) => withOpen.has(sections.at[box.index]));
}

/**
 * The headings that are the tasks of a plan whose boxes are not its work. Such boxes say how the whole is to be judged or
 * shipped, or they are the steps of a few of its phases.
 */
export function unmarkedHeadings(reading: Reading): Section[] {
  const isOfWhole = (section: Section | null): boolean =>
    section !== null &&
    !isPhase(section) &&
    (NAMES_CRITERIA.test(section.title) ? !ancestorsOf(section).some(isPhase) : isOfWhole(section.parent));
  const series = new Set(headingsOfWork(reading));
  const owners = new Set<Section | undefined>();
  for (const section of new Set(boxesOfWork(reading).map(({ index }) => reading.sections.at[index] ?? null)))
    if (!isOfWhole(section))
      owners.add(section ? [section, ...ancestorsOf(section)].find((one) => series.has(one)) : undefined);
  const areSteps = !owners.has(undefined) && owners.size * 2 < series.size && [...series].every(isPhase);
  return owners.size === 0 || areSteps ? [...series] : [];
}

/** The headings that hold the work: the longest series of phases or their numbered parts, or of what is named as work. */
function headingsOfWork({ sections }: Reading): Section[] {
  const numbered = sections.all.filter(({ title }) => seriesOf(title) && !FOLLOW_UP.test(title));
  const withTasks = new Set(sections.all.filter(({ title }) => /^tasks:?$/i.test(title)).map(({ parent }) => parent));
  const groups = groupBy(numbered, (section) => {
    const word = seriesOf(section.title)?.word;
    const { parent, level } = section;
    if (parent?.parent && NAMES_DESIGN.test(parent.title)) return null;
    const isWork = word
      ? isPhase(section) || UNIT.test(word)
      : withTasks.has(section) || (parent?.parent && namesWork(parent));
    return isWork ? `${word || parent?.from} ${level}` : null;
  });
  groups.delete(null);
  const parts = groupBy(
    numbered.filter(({ title }) => seriesOf(title)?.word === ''),
    ({ parent }) => parent,
  );
  const series = [...groups.values()]
    .map((group) => group.flatMap((one) => (isPhase(one) && parts.get(one)) || [one]))
    .filter((group) => group.length > 1)
    .sort((a, b) => b.length - a.length);
  return series[0] ?? numberedThroughout(numbered);
}

/** Headings with one code, such as "M1" or "BUILD-010", or ones whose numbers run on from one section to the next. */
function numberedThroughout(numbered: readonly Section[]): Section[] {
  const groups = groupBy(numbered, ({ title, level }) => `${seriesOf(title)?.word} ${level}`);
  const isCoded = ({ title }: Section): boolean => /^[A-Z]{1,8}-?\d/.test(title) && !CODES_OTHER.test(title);
  const counts = ({ title }: Section, index: number): boolean => new RegExp(`^${index + 1}\\b(?!\\.\\d)`).test(title);
  const runsOn = (group: Section[]): boolean =>
    new Set(group.map(({ parent }) => parent)).size > 1 && group.every(counts);
  return [...groups.values()].find((group) => group.length > 2 && (group.every(isCoded) || runsOn(group))) ?? [];
}

/** The items of the numbered list under a heading such as "Steps", or in a file with no sections, each as a box. */
export function itemsOfWork({ lines, sections, boxes }: Reading): Box[] {
  const boxAt = new Map(boxes.map((box) => [box.index, box]));
  const items: Box[] = [];
  let end = 0;
  for (const [index, line] of lines.entries()) {
    const section = sections.at[index] ?? null;
    const prefix = BULLET.exec(line.text)?.[0] ?? '';
    if (index < end || line.fenced || !/^ ?\d+[.)][ \t]+$/.test(prefix) || !line.text.slice(prefix.length).trim())
      continue;
    if (sections.all.length > 1 && !(section && namesWork(section) && !section.excludedBy)) continue;
    const start = line.start + prefix.length;
    const site = { start, end: start, done: '[x] ', open: '' };
    const item = boxAt.get(index) ?? {
      index,
      line,
      prefix,
      rest: line.text.slice(prefix.length),
      status: 'pending',
      site,
    };
    items.push(item);
    end = itemEnd(item, lines);
  }
  // Of several such lists, none can be told to be the work.
  const [list = [], second] = groupBy(items, ({ index }) => sections.at[index]).values();
  return second || list.length < 2 ? [] : list;
}

/** Says which of a plan's sections were taken for its work, where it has others that might have been. */
export function reportChoice(reading: Reading): void {
  const { plan, sections } = reading;
  const withTasks = sectionsHolding(reading, plan.tasks);
  const [first] = plan.tasks;
  if (first && sections.all.some((one) => one.level > 1 && !withTasks.has(one) && !reading.isTaken(one.from - 1)))
    plan.warnings.push(
      `line ${first.line}: the plan marks no tasks, so the ${plan.tasks.length} that are numbered from here on are taken as its work, and the rest as context. If there is more to do, begin each task's heading with "Task 1:" and so on.`,
    );
}
