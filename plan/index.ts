import { UsageError } from '../core/errors.ts';
import { decode, readUserBytes, type UserText } from '../system/disk/user-text.ts';
import { writeAtomically } from '../system/disk/write.ts';
import { ticked, withStatus } from './edit.ts';
import { linkTasks } from './link.ts';
import { readMarkdown } from './markdown.ts';
import { MAX_TASKS, type Plan } from './model.ts';
import { readPrd } from './prd.ts';

export { withStatus, withTask } from './edit.ts';
export type { Plan, PlanTask } from './model.ts';

export const TASK_EXAMPLE = `  - [ ] Reject an empty name
    - validation: \`npm test\`

Or have a plan written: ralph plan "what you want built"`;

/** Reads a plan's text. `file` names it in errors, and its extension tells JSON from Markdown. */
export function parsePlan(text: string, file: string): Plan {
  const plan = /\.jsonc?$/i.test(file) ? readPrd(text, file) : readMarkdown(text);
  if (plan.tasks.length > MAX_TASKS) {
    throw new UsageError(
      `${file}:${plan.tasks[MAX_TASKS]?.line}: the plan has more than ${MAX_TASKS} tasks. Split it.`,
    );
  }
  if (plan.tasks.length === 0) {
    const left = plan.leftOut[0] ? ` The one on line ${plan.leftOut[0].line} is left out: ${plan.leftOut[0].why}.` : '';
    const example =
      plan.form === 'prd'
        ? '  {"userStories": [{"id": "US-1", "title": "…", "passes": false}]}\n\nOr use `ralph plan`.'
        : TASK_EXAMPLE;
    throw new UsageError(`${file}:1: no task found.${left} A task looks like this:\n\n${example}`);
  }
  linkTasks(plan, file);
  return plan;
}

/** A plan on disk. It is read afresh each time, and parsed again only when its text has changed. */
export class PlanFile {
  private last: Plan | null = null;
  private opened: { bytes: Buffer; file: UserText } | null = null;

  constructor(readonly path: string) {}

  read(): Plan {
    return this.parse(this.open().text);
  }

  parse(text: string): Plan {
    if (this.last?.text !== text) this.last = parsePlan(text, this.path);
    return this.last;
  }

  /** Replaces the text, in the file's own encoding. */
  edit(change: (plan: Plan) => string): void {
    const file = this.open();
    const text = change(this.parse(file.text));
    if (text === file.text) return;
    const bytes = file.encode(text);
    writeAtomically(this.path, bytes);
    this.opened = { bytes, file: { ...file, text } };
  }

  setDone(keys: readonly string[], done: boolean): void {
    this.edit((plan) => {
      const quick = done && keys.length === 1 ? ticked(plan, keys[0] ?? '') : null;
      this.last = quick ?? plan;
      return quick?.text ?? withStatus(plan, keys, done);
    });
  }

  private open(): UserText {
    const bytes = readUserBytes(this.path);
    if (!bytes)
      throw new UsageError(`There is no plan at ${this.path}. Write one with tasks like this:\n\n${TASK_EXAMPLE}`);
    if (!this.opened?.bytes.equals(bytes)) this.opened = { bytes, file: decode(bytes) };
    return this.opened.file;
  }
}
