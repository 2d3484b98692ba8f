import { join, relative } from 'node:path';
import { unlessRefused } from '../../core/errors.ts';
import type { StatusSite } from '../../core/tasks/plan.ts';
import { type Plan, parsePlan } from '../../plan/index.ts';
import { candidateGates, surveyOf } from '../../project/checks/commands.ts';
import { readGates } from '../../project/settings/config.ts';
import { textBehind } from '../../project/survey/behind.ts';
import { checksMarkdown, markdownFormatter } from '../../project/survey/markdown.ts';
import { digest } from '../../system/disk/digest.ts';
import { isFile, readText } from '../../system/disk/files.ts';
import { isInside } from '../../system/disk/paths.ts';
import { runCommand } from '../checks/command.ts';
import { leaseAt } from '../checks/lease.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';

// The engine writes and commits the plan, so it keeps the plan as the project's formatter wants it.

function gateTexts({ definition }: Run): string[] {
  const gates = readGates(definition.workdir, definition.given) ?? candidateGates(definition);
  return gates.map((gate) => textBehind(gate, definition.workdir));
}

/** Whether an agent's words in the plan could fail one of the project's checks. */
export function isPlanChecked(run: Run): boolean {
  return checksMarkdown(surveyOf(run.definition).folder, gateTexts(run));
}

/** The plan's text as the formatter wants it. Null if there is none, if it fails, or if it would change a task. */
async function formatted(step: Step, commit: string): Promise<{ before: string; after: string } | null> {
  const { run } = step;
  const path = run.plan?.path;
  if (!run.plan || !path || !isFile(path) || !/\.md$/i.test(path) || !isInside(run.repo.info.root, path)) return null;
  const command = markdownFormatter(
    surveyOf(run.definition).folder,
    gateTexts(run),
    relative(run.definition.workdir, path),
  );
  if (!command) return null;
  const plan = run.plan.read();
  const id = `format-plan-${digest(plan.text).slice(0, 6)}`;
  const lease = await leaseAt(step, 'work', id, commit);
  const spec = { argv: ['sh', '-c', command], stdin: plan.text };
  const { finished, launch } = await runCommand(step, lease.checkout, id, spec, {
    beforeLaunch: async () => !(await lease.ready()),
  });
  const after = readText(join(step.path(`${id}.${launch}`), 'stdout'));
  return finished.exitCode === 0 && hasSameTasks(plan, after, path) ? { before: plan.text, after } : null;
}

function hasSameTasks(plan: Plan, text: string, path: string): boolean {
  const gist = ({ tasks }: Plan): string =>
    JSON.stringify(tasks.map(({ key, id, status, validation, files }) => [key, id, status, validation, files]));
  return unlessRefused(() => gist(parsePlan(text, path))) === gist(plan);
}

/** Formats the plan after the engine has written to it. Gives false if that could not be done. */
export async function formatPlan(step: Step, commit: string): Promise<boolean> {
  const texts = await formatted(step, commit);
  if (texts) step.run.plan?.edit(({ text }) => (text === texts.before ? texts.after : text));
  return texts !== null;
}

/**
 * Learns whether the plan is to be kept formatted: if it is so already, or if a gate of the person's needs that. Gives
 * true if it has to be formatted now, since no agent may.
 */
export async function learnPlanFormat(step: Step, commit: string): Promise<boolean> {
  const { run } = step;
  const { workdir, given } = run.definition;
  const texts = await formatted(step, commit);
  const isGated = checksMarkdown(null, (readGates(workdir, given) && gateTexts(run)) ?? []);
  if (!texts || (texts.before !== texts.after && !isGated)) return false;
  run.learn({ formatsPlan: true });
  if (texts.before !== texts.after)
    run.overwriter.save([run.repo.path(run.files.plan ?? '')], {
      why: "it was formatted with the project's formatter",
    });
  return texts.before !== texts.after;
}

/**
 * Whether a task's tick can go into its own commit, which no check has seen with it. One that adds or moves text, as in a
 * table, may displease a formatter. And git can revert or merge neither of two ticks on neighbouring lines without a conflict.
 */
export function ticksWithItsWork(run: Run, { text, tasks }: Plan, key: string): boolean {
  const own = tasks.find((task) => task.key === key)?.sites ?? [];
  const movesText = ({ start, end, done }: StatusSite): boolean =>
    start === end || (done.length !== end - start && /^[^\r\n]*[\w|]/.test(text.slice(end)));
  if (own.some(movesText) && isPlanChecked(run)) return false;
  const others = tasks.flatMap((task) => (task.key === key ? [] : task.sites));
  return own.every(({ start }) => {
    const from = text.lastIndexOf('\n', text.lastIndexOf('\n', start - 1) - 1);
    const to = text.indexOf('\n', text.indexOf('\n', start) + 1);
    return !others.some((other) => other.start > from && (to < 0 || other.start <= to));
  });
}
