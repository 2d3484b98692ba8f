import { unlessRefused } from '../../core/errors.ts';
import { listSome } from '../../core/text.ts';
import { isDataFile } from '../../plan/formats/index.ts';
import { type Plan, type PlanTask, parsePlan, withStatus } from '../../plan/index.ts';
import { intentOf, keepsWords } from '../../plan/intent.ts';
import { fieldName } from '../../plan/markdown/fields.ts';

export const LOST_PLAN = 'it deleted the plan, or left it unreadable';

export interface PlanRuling {
  /** What the plan is to hold. Null puts it back as it was. */
  text: string | null;
  refusals: string[];
  remarks: string[];
}

/**
 * Rules on an agent's edit of the plan. Notes and new tasks stay. Ticks are undone. Removing a
 * task, or changing its text or fields, fails the attempt.
 */
export function ruleOnPlan(before: Plan, text: string, file: string, ownKeys: readonly string[]): PlanRuling {
  const after = parseOrNull(text, file);
  if (!after) return { text: null, refusals: [LOST_PLAN], remarks: [] };
  const now = new Map(after.tasks.map((task) => [task.key, task]));
  const lost = before.tasks.filter(({ key }) => !now.has(key));
  // Many prompts ask for evidence to be added to the line that is ticked.
  const annotated = (task: PlanTask): boolean =>
    after.tasks.some((one) => one.title.replace(/~~/g, '').startsWith(task.title) && sameDemands(task, one));
  const removed = lost.filter((task) => !annotated(task));
  const altered = before.tasks.filter((task) => {
    const one = now.get(task.key);
    return one && !(one.title.replace(/~~/g, '').startsWith(task.title) && sameDemands(task, one));
  });
  const ids = (tasks: PlanTask[]): string => listSome(tasks.map(({ id }) => id));
  const refusals = [
    ...(removed.length > 0 ? [`it deleted or reworded ${ids(removed)} in the plan`] : []),
    ...(altered.length > 0
      ? [`it rewrote the wording, validation command, model or files of ${ids(altered)} in the plan`]
      : []),
  ];
  const ticked = before.tasks.filter((task) => task.status !== 'done' && now.get(task.key)?.status === 'done');
  const others = ticked.filter(({ key }) => !ownKeys.includes(key));
  const remarks =
    others.length > 0
      ? [`Your ticks on ${ids(others)} were refused: only the engine ticks a task, once its checks pass.`]
      : [];
  const [was, is] = [intentOf(before), intentOf(after)];
  const changesIntent = was.request !== is.request || !keepsWords(was.preamble, is.preamble);
  if (changesIntent)
    remarks.push("Your edit of the plan was undone: what it says above its tasks is a person's to change.");
  if (refusals.length > 0 || lost.length > 0 || changesIntent) return { text: null, refusals, remarks };

  const unticked = withStatus(
    after,
    ticked.map(({ key }) => key),
    false,
  );
  const result = parseOrNull(unticked, file);
  const kept = result?.tasks.filter(({ key }) => before.tasks.some((task) => task.key === key)) ?? [];
  const intact = before.tasks.every((task, index) => {
    const one = kept[index];
    return one?.key === task.key && one.title === task.title && one.status === task.status;
  });
  // In JSON or YAML, only a status is ever rewritten.
  return {
    text: intact && (!isDataFile(file) || after.tasks.length > before.tasks.length) ? unticked : null,
    refusals,
    remarks,
  };
}

export function parseOrNull(text: string, file: string): Plan | null {
  return unlessRefused(() => parsePlan(text, file));
}

function sameDemands(before: PlanTask, after: PlanTask): boolean {
  const fields = ({ validation, judge, model, files, followUpOf }: PlanTask): string =>
    JSON.stringify([validation, judge, model, files, followUpOf]);
  if (fields(before) !== fields(after) || before.dependsOn.length !== after.dependsOn.length) return false;
  if (before.description === after.description) return true;
  const words = (text: string): string => text.replace(/\[.?\]/g, '').replace(/[^\p{L}\p{N}]+/gu, '');
  const demands = before.description
    .split('\n')
    .filter((text) => fieldName(text) !== 'status' && !/^\W*notes?\W*:/i.test(text));
  const said = words(after.description);
  return demands.every((text) => said.includes(words(text)));
}
