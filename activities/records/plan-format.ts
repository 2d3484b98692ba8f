import { join, relative } from 'node:path';
import * as z from 'zod';
import { UsageError } from '../../core/errors.ts';
import { type Plan, parsePlan } from '../../plan/index.ts';
import { candidateGates, surveyOf } from '../../project/commands.ts';
import { readGates } from '../../project/config.ts';
import { textBehind } from '../../project/survey/behind.ts';
import { checksMarkdown, markdownFormatter } from '../../project/survey/markdown.ts';
import { digest } from '../../system/disk/digest.ts';
import { isFile, readText } from '../../system/disk/files.ts';
import { isInside } from '../../system/disk/paths.ts';
import type { Workspace } from '../../system/workspace.ts';
import { runCommand } from '../checks/command.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';

// The engine writes and commits the plan, so it keeps the plan as the project's formatter wants it.

function gateTexts({ definition }: Run): string[] {
  const gates = readGates(definition.origin, definition.given) ?? candidateGates(definition);
  return gates.map((gate) => textBehind(gate, definition.workdir));
}

/** Whether an agent's words in the plan could fail one of the project's checks. */
export function isPlanChecked(run: Run): boolean {
  return checksMarkdown(surveyOf(run.definition).folder, gateTexts(run));
}

/** The plan's text as the formatter wants it. Null if there is none, if it fails, or if it would change a task. */
async function formatted(step: Step, workspace: Workspace): Promise<{ before: string; after: string } | null> {
  const { run } = step;
  const path = run.plan?.path;
  if (!run.plan || !path || !isFile(path) || !/\.md$/i.test(path) || !isInside(workspace.repo.info.root, path))
    return null;
  const command = markdownFormatter(surveyOf(run.definition).folder, gateTexts(run), relative(workspace.workdir, path));
  if (!command) return null;
  const plan = run.plan.read();
  const id = `format-plan-${digest(plan.text).slice(0, 6)}`;
  const { finished, launch } = await runCommand(step, workspace, id, { argv: ['sh', '-c', command], stdin: plan.text });
  const after = readText(join(step.path(`${id}.${launch}`), 'stdout'));
  return finished.exitCode === 0 && hasSameTasks(plan, after, path) ? { before: plan.text, after } : null;
}

function hasSameTasks(plan: Plan, text: string, path: string): boolean {
  const gist = ({ tasks }: Plan): string =>
    JSON.stringify(tasks.map(({ key, id, status, validation, files }) => [key, id, status, validation, files]));
  try {
    return gist(parsePlan(text, path)) === gist(plan);
  } catch (error) {
    if (error instanceof UsageError) return false;
    throw error;
  }
}

/** Formats the plan after the engine has written to it. Gives false if that could not be done. */
export async function formatPlan(step: Step, workspace: Workspace): Promise<boolean> {
  const texts = await formatted(step, workspace);
  if (texts) step.run.plan?.edit(({ text }) => (text === texts.before ? texts.after : text));
  return texts !== null;
}

/**
 * A person's plan is formatted only where the run would otherwise turn a check red by committing it, or where a gate
 * of theirs needs it. A plan that they have committed as it is stays so.
 */
export async function formatPlanAtStart(step: Step, workspace: Workspace): Promise<void> {
  const { run } = step;
  const texts = await formatted(step, workspace);
  if (!texts || !run.plan) return;
  const { plan, definition } = run;
  const path = workspace.repo.path(plan.path);
  const isDue = await step.once('plan-is-due', z.boolean(), async () => {
    if (texts.before === texts.after) return true;
    const isGated = checksMarkdown(null, (readGates(definition.origin, definition.given) && gateTexts(run)) ?? []);
    return isGated || (await workspace.repo.uncommitted()).includes(path);
  });
  if (!isDue) return;
  if (texts.before !== texts.after) {
    workspace.overwriter.save([path], { why: "it was formatted with the project's formatter" });
    plan.edit(({ text }) => (text === texts.before ? texts.after : text));
  }
  run.learn({ formatsPlan: true });
}

/** Whether ticking this task does more than swap one mark for another. A table's columns have to be aligned again. */
export function tickDisturbsFormat({ text, tasks }: Plan, key: string): boolean {
  const isInTable = (offset: number): boolean => /^\s*\|/.test(text.slice(text.lastIndexOf('\n', offset) + 1, offset));
  return tasks.some(
    (task) => task.key === key && task.sites.some(({ start, end }) => start === end || isInTable(start)),
  );
}
