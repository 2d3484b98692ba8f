import { lastChars } from '../../core/text.ts';
import type { RunWithPlan } from '../../store/tasks.ts';
import { isFile } from '../../system/disk/files.ts';
import { readUserText } from '../../system/disk/user-text.ts';

/** About 2,000 tokens. */
export const MEMORY_CHARACTERS = 8000;

/** The suffix of a memory line that holds no lesson. Those lines are kept, but shown to no agent. */
export const ROUTINE = '(routine)';

/** The plan's Working Memory section, unless there is a `.wgm/memories.md`. A build's loops keep theirs apart. */
export function sectionOf({ definition, plan }: RunWithPlan): { text: string; start: number; end: number } | null {
  if (!plan || definition.child || !isFile(plan.path)) return null;
  if (definition.files.memories.endsWith('/.wgm/memories.md') && isFile(definition.files.memories)) return null;
  const { memory, text } = plan.read();
  return memory && { text, ...memory };
}

export function readMemories(run: RunWithPlan): string {
  const section = sectionOf(run);
  const { memories } = run.definition.files;
  const text = `${section?.text.slice(section.start, section.end) ?? ''}\n${readUserText(memories)}`;
  const lines = text.split(/\r\n|\r|\n/).filter((one) => one.trim() && !one.endsWith(ROUTINE) && !/^#|^<!--/.test(one));
  return lastChars(lines.join('\n'), MEMORY_CHARACTERS);
}

export function commitmentsIn(memories: string): string[] {
  return memories
    .split('\n')
    .filter((one) => /\bnext time\b|\bresolve to\b/i.test(one))
    .map((one) => one.replace(/^\s*[-*]\s*/, ''))
    .slice(-10);
}
