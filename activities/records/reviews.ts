import { oneLine } from '../../core/text.ts';
import { withStatus } from '../../plan/index.ts';
import { linkTasks } from '../../plan/link.ts';
import { readMarkdown } from '../../plan/markdown.ts';
import type { Plan } from '../../plan/model.ts';
import { addTask } from '../../store/tasks.ts';
import { readUserFile } from '../../system/disk/user-text.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import type { Stage } from '../step/step.ts';

// REVIEWS.md holds a person's findings. It is read as a plan: an open box, or a heading with an open status.

const MAX_FINDINGS = 100;
const KEY = 'finding ';

function readFindings(file: string, text: string): Plan {
  const plan = readMarkdown(text);
  linkTasks(plan, file);
  return plan;
}

/** Makes a task of each open finding that is not one yet. */
export function addFindingTasks(stage: Stage): void {
  const { reviews } = stage.run.files;
  const file = readUserFile(reviews);
  if (!file) return;
  const { tasks } = readFindings(reviews, file.text);
  if (tasks.length === 0 && /^\s*[-*+] \S/m.test(file.text))
    stage.run.warn(`${reviews} has no "- [ ]" boxes, so none of its lines is taken as an open finding.`);
  const open = tasks.filter(({ status }) => status === 'pending' || status === 'in_progress').slice(0, MAX_FINDINGS);
  for (const task of stage.facts.added.filter(({ origin, followUpOf }) => origin === 'finding' && !followUpOf)) {
    if (!open.some(({ key }) => KEY + key === task.key)) task.status = 'done';
  }
  for (const { key, title, description, validation, files } of open) {
    if (stage.facts.added.some((task) => task.key === KEY + key)) continue;
    addTask(stage, { origin: 'finding', key: KEY + key, title: oneLine(title), description, validation, files });
  }
}

export function tickFindings({ run: { files } }: Stage, keys: readonly string[], done: boolean): void {
  const own = keys.filter((key) => key.startsWith(KEY)).map((key) => key.slice(KEY.length));
  const file = own.length > 0 && readUserFile(files.reviews);
  if (file) writeAtomically(files.reviews, file.encode(withStatus(readFindings(files.reviews, file.text), own, done)));
}
