import { join } from 'node:path';
import { refuseIfTooDeep, UsageError } from '../core/errors.ts';
import { MAX_TASKS, type Plan, placeIn } from '../core/tasks/plan.ts';
import { isDirectory } from '../system/disk/files.ts';
import { decode, readUserBytes } from '../system/disk/user-text.ts';
import { writeAtomically } from '../system/disk/write.ts';
import { ticked, withStatus } from './edit.ts';
import { isFolderText, openFolder, type PlanText, readFolder } from './folder.ts';
import { isDataFile, readAnyFormat } from './formats/index.ts';
import { linkTasks } from './link.ts';

export type { Plan, PlanTask } from '../core/tasks/plan.ts';
export { withStatus, withTask } from './edit.ts';

export const TASK_EXAMPLE = `  - [ ] Reject an empty name
    - validation: \`npm test\`

Or have a plan written: ralph plan "what you want built"`;

export class NoTasksError extends UsageError {}

/** Reads a plan's text. `file` names it in errors, and helps to tell its format. */
export function parsePlan(text: string, file: string): Plan {
  const plan = refuseIfTooDeep(file, () =>
    isFolderText(text, file) ? readFolder(text, file) : readAnyFormat(text, file),
  );
  if (plan.tasks.length > MAX_TASKS) {
    throw new UsageError(
      `${file}:${plan.tasks[MAX_TASKS]?.line}: the plan has more than ${MAX_TASKS} tasks. Split it.`,
    );
  }
  if (plan.tasks.length === 0) {
    refuseDoubts(plan, file);
    const left = plan.leftOut[0] ? ` The one on ${placeIn(plan.leftOut[0])} is left out: ${plan.leftOut[0].why}.` : '';
    const example = isDataFile(file)
      ? '  {"userStories": [{"id": "US-1", "title": "…", "passes": false}]}\n\nOr use `ralph plan`.'
      : TASK_EXAMPLE;
    throw new NoTasksError(`${file}:1: no task found.${left} A task looks like this:\n\n${example}`);
  }
  linkTasks(plan, file);
  return plan;
}

/** Refuses a plan that can be read in two ways. A run that is under way goes on with one of them, and warns. */
export function refuseDoubts(plan: Plan, path: string): Plan {
  const doubts = describeDoubts(plan, path);
  if (doubts.length > 0) throw new UsageError(doubts.join('\n'));
  return plan;
}

export function describeDoubts({ doubts }: Plan, path: string): string[] {
  return doubts.slice(0, 10).map(({ file = '', line, text }) => `${join(path, file)}:${line}: ${text}`);
}

/** A plan on disk. It is read afresh each time, and parsed again only when its text has changed. */
export class PlanFile {
  private last: Plan | null = null;
  private opened: (PlanText & { bytes: Buffer }) | null = null;
  /** The text before and after the latest tick. */
  private tick: { keys: string; before: string; after: string } | null = null;

  constructor(readonly path: string) {}

  /** A copy of this plan in another folder. It is not parsed again while it has the same text. */
  copyAt(path: string): PlanFile {
    const copy = new PlanFile(path);
    copy.last = this.last;
    return copy;
  }

  readText(): string {
    return this.open().text;
  }

  read(): Plan {
    return this.parse(this.readText());
  }

  parse(text: string): Plan {
    if (this.last?.text !== text) this.last = parsePlan(text, this.path);
    return this.last;
  }

  /** Replaces the text, in the file's own encoding. */
  edit(change: (plan: Plan) => string): void {
    const file = this.open();
    const text = change(this.parse(file.text));
    if (text !== file.text) file.write(text);
  }

  setDone(keys: readonly string[], done: boolean): void {
    this.edit((plan) => {
      // A tick that is taken back leaves the steps and the status word as they were.
      if (!done && this.tick?.after === plan.text && this.tick.keys === keys.join()) return this.tick.before;
      const quick = done && keys.length === 1 ? ticked(plan, keys[0] ?? '') : null;
      this.last = quick ?? plan;
      const after = quick?.text ?? withStatus(plan, keys, done);
      if (done && after !== plan.text) this.tick = { keys: keys.join(), before: plan.text, after };
      return after;
    });
  }

  private open(): PlanText {
    const bytes = readUserBytes(this.path);
    if (!bytes && isDirectory(this.path)) return openFolder(this.path);
    if (!bytes)
      throw new UsageError(`There is no plan at ${this.path}. Write one with tasks like this:\n\n${TASK_EXAMPLE}`);
    if (!this.opened?.bytes.equals(bytes)) {
      const { text, encode } = decode(bytes);
      this.opened = { bytes, text, write: (edited) => writeAtomically(this.path, encode(edited)) };
    }
    return this.opened;
  }
}
