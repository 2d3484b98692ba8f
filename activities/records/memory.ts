import { tail } from '../../core/text.ts';
import { isFile, writeAtomically } from '../disk/files.ts';
import { newlineOf, readUserFile, readUserText } from '../disk/user-text.ts';
import type { Prompted } from '../prompts/views.ts';

/** About 2,000 tokens. */
const MEMORY_CHARACTERS = 8000;

/** Ends the line of an iteration that had nothing to teach. Those lines are kept, but shown to no agent. */
export const ROUTINE = '(routine)';

/** The plan's Working Memory section, unless there is a `.wgm/memories.md`. A build's loops keep theirs apart. */
function sectionOf({ record, plan }: Prompted): { text: string; start: number; end: number } | null {
  if (!plan || record.child || !isFile(plan.path)) return null;
  if (record.files.memories.endsWith('/.wgm/memories.md') && isFile(record.files.memories)) return null;
  const { memory, text } = plan.read();
  return memory && { text, ...memory };
}

export function readMemories(run: Prompted): string {
  const section = sectionOf(run);
  const text = section ? section.text.slice(section.start, section.end) : readUserText(run.record.files.memories);
  const lines = text.split(/\r\n|\r|\n/).filter((one) => one.trim() && !one.endsWith(ROUTINE) && !/^#|^<!--/.test(one));
  return tail(lines.join('\n'), MEMORY_CHARACTERS);
}

/** Appends lessons that are not there yet, and trims the oldest. */
export function addLessons(run: Prompted, lessons: readonly string[]): void {
  if (lessons.length === 0) return;
  const section = sectionOf(run);
  if (section) {
    run.plan?.edit(({ text }) => {
      const lead = /[\r\n]$/.test(text.slice(0, section.start)) ? '' : newlineOf(text);
      return (
        text.slice(0, section.start) +
        lead +
        appended(text.slice(section.start, section.end), lessons, newlineOf(text)) +
        text.slice(section.end)
      );
    });
    return;
  }
  const file = readUserFile(run.record.files.memories);
  const text = appended(
    file?.text || '# Memories\n\n<!-- ralph v1: a lesson for each iteration, the oldest trimmed -->\n',
    lessons,
    newlineOf(file?.text ?? ''),
  );
  writeAtomically(run.record.files.memories, file?.encode(text) ?? text);
}

function appended(text: string, lessons: readonly string[], newline: string): string {
  const body = text.trimEnd();
  const lines = body ? body.split(newline) : [];
  lines.push(...lessons.map((lesson) => `- ${lesson}`).filter((one) => !lines.includes(one)));
  let size = lines.reduce((sum, one) => sum + one.length + 1, 0);
  const isEntry = (one: string): boolean => one.trim() !== '' && !/^#|^<!--/.test(one);
  // Routine lines go before any real lesson does.
  for (const expendable of [(one: string): boolean => one.endsWith(ROUTINE), isEntry]) {
    for (let index = 0; size > MEMORY_CHARACTERS && index < lines.length - 1; ) {
      if (expendable(lines[index] ?? '')) size -= (lines.splice(index, 1)[0]?.length ?? 0) + 1;
      else index++;
    }
  }
  return lines.join(newline) + (text.slice(body.length) || newline);
}

export function commitmentsIn(memories: string): string[] {
  return memories
    .split('\n')
    .filter((one) => /\bnext time\b|\bresolve to\b/i.test(one))
    .map((one) => one.replace(/^\s*[-*]\s*/, ''))
    .slice(-10);
}
