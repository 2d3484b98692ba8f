import { MEMORY_CHARACTERS, ROUTINE, sectionOf } from '../../project/prompts/memory.ts';
import { MEMORIES_HEADER } from '../../project/starting/records.ts';
import { shielded, unshielded } from '../../store/shield.ts';
import { isInside } from '../../system/disk/paths.ts';
import { newlineOf, readUserFile } from '../../system/disk/user-text.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { mayWrite } from '../step/folder.ts';
import type { Run } from '../step/run.ts';
import { isPlanChecked } from './plan-format.ts';

/** Appends lessons that are not there yet, and trims the oldest. */
export async function addLessons(run: Run, unredacted: readonly string[]): Promise<void> {
  if (unredacted.length === 0) return;
  const lessons = run.secrets.redactAll(unredacted);
  const section = run.options.records === 'local' ? null : sectionOf(run);
  if (section && run.plan && (await mayWrite(run, run.plan.path))) {
    run.plan?.edit(({ text }) => {
      const lead = /[\r\n]$/.test(text.slice(0, section.start)) ? '' : newlineOf(text);
      const body = appended(
        unshielded(text.slice(section.start, section.end)),
        lessons,
        newlineOf(text),
        saving(run, run.plan?.path ?? ''),
      );
      const rest = text.slice(section.end);
      return (
        text.slice(0, section.start) +
        lead +
        (isPlanChecked(run) ? `${shielded(body)}${rest && newlineOf(text)}` : body) +
        rest
      );
    });
    return;
  }
  const file = readUserFile(run.definition.files.memories);
  const text = appended(
    unshielded(file?.text || MEMORIES_HEADER),
    lessons,
    newlineOf(file?.text ?? ''),
    saving(run, run.files.memories),
  );
  writeAtomically(run.definition.files.memories, file?.encode(shielded(text)) ?? shielded(text));
}

const ENGINES_LINE = /^- .*, iteration \d+: /;

/** Saves a file before lines that the engine did not write are trimmed from it. */
function saving({ overwriter, repo, definition }: Run, file: string): () => void {
  return () => {
    // A loop of a build trims only its own copy.
    if (isInside(repo.info.root, file) && !definition.child)
      overwriter.save([repo.path(file)], { why: 'its oldest memories were trimmed' });
  };
}

function appended(text: string, lessons: readonly string[], newline: string, beforeTrim: () => void): string {
  const body = text.trimEnd();
  const lines = body ? body.split(newline) : [];
  lines.push(...lessons.map((lesson) => `- ${lesson}`).filter((one) => !lines.includes(one)));
  let size = lines.reduce((sum, one) => sum + one.length + 1, 0);
  const isEntry = (one: string): boolean => one.trim() !== '' && !/^#|^<!--/.test(one);
  // Routine lines go before any real lesson does.
  for (const expendable of [(one: string): boolean => one.endsWith(ROUTINE), isEntry]) {
    for (let index = 0; size > MEMORY_CHARACTERS && index < lines.length - 1; ) {
      const line = lines[index] ?? '';
      if (!expendable(line)) {
        index++;
        continue;
      }
      if (!ENGINES_LINE.test(line)) beforeTrim();
      size -= line.length + 1;
      lines.splice(index, 1);
    }
  }
  return lines.join(newline) + (text.slice(body.length) || newline);
}
