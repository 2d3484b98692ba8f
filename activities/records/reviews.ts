import type { Finding } from '../../core/answers/answers.ts';
import type { Plan } from '../../core/tasks/plan.ts';
import type { Task } from '../../core/tasks/task.ts';
import { oneLine } from '../../core/text.ts';
import { asBoxTitle, asPlainLine, asTitle } from '../../plan/edit.ts';
import { withStatus } from '../../plan/index.ts';
import { linkTasks } from '../../plan/link.ts';
import { readMarkdown } from '../../plan/markdown/index.ts';
import type { RunFiles } from '../../store/files.ts';
import { shielded, unshielded } from '../../store/shield.ts';
import { newlineOf, readUserFile } from '../../system/disk/user-text.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import type { Run } from '../step/run.ts';

// REVIEWS.md holds a person's findings. It is read as a plan: an open box, or a heading with an open status.

const MAX_FINDINGS = 100;
const KEY = 'finding ';

function readFindings(file: string, text: string): Plan {
  const plan = readMarkdown(text, { onlyMarked: true });
  linkTasks(plan, file);
  return plan;
}

/** The open findings as the fields of tasks. Null if there is no REVIEWS.md. */
export function openFindings(run: Run): Pick<Task, 'key' | 'title' | 'description' | 'validation' | 'files'>[] | null {
  const { reviews } = run.files;
  const file = readUserFile(reviews);
  if (!file) return null;
  const { tasks } = readFindings(reviews, file.text);
  if (tasks.length === 0 && /^\s*[-*+] \S/m.test(file.text))
    run.warn(`${reviews} has no "- [ ]" boxes, so none of its lines is taken as an open finding.`);
  return tasks
    .filter(({ status }) => status === 'pending' || status === 'in_progress')
    .slice(0, MAX_FINDINGS)
    .map(({ key, title, description, validation, files }) => ({
      key: KEY + key,
      title: oneLine(title),
      description,
      validation,
      files,
    }));
}

export function tickFindings(files: RunFiles, keys: readonly string[], done: boolean): void {
  const own = keys.filter((key) => key.startsWith(KEY)).map((key) => key.slice(KEY.length));
  const file = own.length > 0 && readUserFile(files.reviews);
  if (file) writeAtomically(files.reviews, file.encode(withStatus(readFindings(files.reviews, file.text), own, done)));
}

/** Appends a review's findings as open boxes, unless this run has done so. */
export function addFindings(
  path: string,
  { run, title, findings }: { run: string; title: string; findings: readonly Finding[] },
): void {
  const file = readUserFile(path);
  const mark = `<!-- ralph v1 ${run} -->`;
  if (file?.text.includes(mark)) return;
  // No word of a reviewer's may be read as a task's field, since a `validation` would be run.
  const boxes = findings.map(
    (one) => `- [ ] ${asBoxTitle(one.title, 160)}${one.why && `\n  - Why: ${asPlainLine(one.why, 2000)}`}`,
  );
  const section = [mark, `## ${asTitle(title, 200)}`, boxes.join('\n') || 'No findings.'].join('\n\n');
  const earlier = unshielded(file?.text ?? '').trimEnd() || '# Reviews';
  const text = shielded(earlier + `\n\n${section}\n`.replaceAll('\n', newlineOf(earlier)));
  writeAtomically(path, file?.encode(text) ?? text);
}
