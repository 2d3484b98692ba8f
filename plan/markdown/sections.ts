import { type Line, withoutEmphasis } from './outline.ts';

export interface Section {
  line: Line;
  level: number;
  title: string;
  parent: Section | null;
  /** Indexes of the lines under the heading, subsections included. */
  from: number;
  to: number;
  /** The title of the section, this one or one above it, that holds no tasks. */
  excludedBy: string | null;
}

const KEYWORD = 'optional|future|later|backlog|deferred|nice[ -]to[ -]haves?';
const GENERIC =
  'work|tasks?|items?|enhancements?|features?|ideas?|improvements?|considerations?|extras?|extensions?|goals?|phases?|steps?|plans?|polish|scope|releases?|versions?|follow[ -]ups?|and|or';
/** After "Future /" or "Later,", one of these words shows that the rest is one more name for the same thing. */
const SET_ASIDE = `${KEYWORD}|${GENERIC.replace('|and|or', '')}|not|stretch|bonus|maybe|someday|post|next|low|icebox|parked|roadmap|advanced|needed|dropped|v\\d`;
const OPTIONAL = new RegExp(
  `^(?:(?:phase|part|milestone|priority|tier)?\\s*[\\d.]+\\W*|for )?(?:${KEYWORD})(?:\\s+(?:${GENERIC}|${KEYWORD}))*\\s*(?:$|[(:—–]|- |[/&,].*\\b(?:${SET_ASIDE})\\b)|\\((?:${KEYWORD})\\)$`,
  'i',
);

/** "Working memory" with at most a remark after it. "Working memory limits" is a subject like any other. */
export function isMemory(title: string): boolean {
  return /^\W*working\s+memory(\s+(notes|log|section))?\s*($|[^\p{L}\p{N}\s])/iu.test(title);
}

/** The sections of a file, and for each line the innermost one that holds it. */
export function sectionsOf(
  lines: readonly Line[],
  isTask: (title: string) => boolean,
): { all: Section[]; at: (Section | null)[] } {
  const all: Section[] = [];
  let current = null as Section | null;
  const at = lines.map((line, index) => {
    if (!line.heading) return current;
    const { level, text } = line.heading;
    for (; current && current.level >= level; current = current.parent) current.to = index;
    const title = withoutEmphasis(text);
    const name = title
      .slice(0, 200)
      .replace(/[^\p{L}\p{N}\p{P}\s]/gu, '')
      .replace(/\s+/g, ' ')
      .trim();
    const excluded = !isTask(text) && (OPTIONAL.test(name) || isMemory(name));
    const excludedBy = current?.excludedBy ?? (excluded ? title : null);
    current = { line, level, title, parent: current, from: index + 1, to: lines.length, excludedBy };
    all.push(current);
    return current;
  });
  return { all, at };
}

export function ancestorsOf({ parent }: Section): Section[] {
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}
