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
const OPTIONAL = new RegExp(
  `^(?:(?:phase|part|milestone|priority|tier)?\\s*[\\d.]+\\W*|for )?(?:${KEYWORD})(?:\\s+(?:${GENERIC}|${KEYWORD}))*\\s*(?:$|[(/:&,—–]|- )|\\((?:${KEYWORD})\\)$`,
  'i',
);

export function isMemory(title: string): boolean {
  return /^\W*working\s+memory\b/i.test(title);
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
