import { join } from 'node:path';
import { readInvalidations } from '../../core/answers.ts';
import { UsageError } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import type { Backlog, CallOptions, CallOutcome } from '../../core/outcomes.ts';
import type { Ending } from '../../core/status.ts';
import { isOpen, type Task } from '../../core/task.ts';
import { clip, count, fenced, listSome, oneLine } from '../../core/text.ts';
import { type Plan, type PlanFile, parsePlan, withStatus, withTask } from '../../plan/index.ts';
import { commandsOf } from '../../project/commands.ts';
import { PLAN_PLACES } from '../../project/locate.ts';
import { readMemories } from '../../project/prompts/memory.ts';
import { render } from '../../project/prompts/render.ts';
import { projectView } from '../../project/prompts/views.ts';
import { backlog } from '../../store/tasks.ts';
import { displayPath } from '../../system/disk/paths.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { guardedCall } from '../guards/call.ts';
import type { Stage } from '../step/step.ts';

/** Has an agent draft a plan. Whatever it writes is taken back, and only `adoptPlan` puts a plan in force. */
export async function plan(stage: Stage, order: CallOptions, why: string | null): Promise<CallOutcome> {
  const { run, facts } = stage;
  const file = run.plan as PlanFile;
  facts.attempt = null;
  stage.emit('section', { type: 'section', text: 'Planning' });
  const prompt = (): string => {
    const { gates, suite } = commandsOf(run.definition, facts);
    const learned = why
      ? [
          readMemories(run),
          ...facts.invalidations,
          ...Object.entries(facts.blocked).map(([key, reason]) => `"${key}" was given up after ${reason}`),
        ]
      : [];
    return render(run.files.templates, 'plan', {
      ...projectView(run, gates, suite),
      planPath: displayPath(run.definition.workdir, file.path),
      request: run.definition.job.request,
      why,
      oldPlan: why && fenced(clip(file.read().text, 200_000), 'markdown'),
      learned: learned.join('\n').trim(),
      problem: facts.draft?.problem,
    });
  };
  const call = await guardedCall(stage, { role: 'plan', order, access: 'edit', commands: [], prompt });
  const block = /^(`{3,})(?:markdown|md)?\n([\s\S]*)\n\1[ \t]*$/m.exec(call.message);
  const spoken =
    block && !/^#{2,3} \w+ ?\d|^[-*] \[/m.test(call.message.slice(0, block.index)) ? (block[2] ?? '') : call.message;
  // A project's own notes may tell the agent to put its plan in another of the usual places.
  const places = PLAN_PLACES.filter((place) => place.endsWith('.md')).map((place) =>
    run.repo.path(join(run.definition.workdir, place)),
  );
  const misplaced = call.changes.find(({ path, before }) => !before && places.includes(path));
  const written = call.planWritten || (await run.repo.content(misplaced?.after ?? null));
  facts.draft = { text: call.end.kind === 'answered' ? written || spoken : '', problem: '' };
  return call.outcome;
}

export type AdoptionResult = Backlog & { problem: string | null; ending: Ending | null };

/** Verifies the draft, and writes it as the plan. */
export async function adoptPlan(stage: Stage, attempt: number, regenerated: boolean): Promise<AdoptionResult> {
  const { run, facts } = stage;
  const file = run.plan as PlanFile;
  const { text, problem, notes } = await stage.once(`adopted-${attempt}`, () => {
    const notes = regenerated ? readInvalidations(file.read().text) : [];
    try {
      const draft = `${facts.draft?.text.trim() ?? ''}\n`;
      return { text: checkedDraft(draft, file.path, regenerated ? file.read() : null), problem: null, notes };
    } catch (error) {
      if (error instanceof UsageError) return { text: '', problem: error.message, notes };
      throw error;
    }
  });
  facts.answeredInvalidations = distinct([...facts.answeredInvalidations, ...facts.invalidations, ...notes]);
  if (problem) {
    facts.draft = regenerated ? null : { text: '', problem };
    stage.logDecision(
      `refused-${attempt}`,
      `the drafted plan was refused${regenerated ? ', so the old one stays' : ''}: ${oneLine(problem.split('\n')[0] ?? '', 300)}`,
    );
    return { ...backlog(stage), problem: oneLine(problem, 400), ending: null };
  }
  if (regenerated)
    await stage.once('replaced', () => stage.writeLog(`plan-before-${stage.step.serial}.md`, file.read().text));
  writeAtomically(file.path, text);
  Object.assign(facts, { draft: null, planned: true, blocked: {}, parked: {}, feedback: {} });
  const written = `wrote a plan of ${count(file.read().tasks.length, 'task')} to ${displayPath(run.definition.workdir, file.path)}`;
  stage.logDecision('adopted', written);
  return {
    ...backlog(stage),
    problem: null,
    ending: run.definition.job.planOnly ? { state: 'done', reason: written } : null,
  };
}

/** The draft as it may stand: every task has a check, and none is done by the planner's word. */
function checkedDraft(draft: string, path: string, old: Plan | null): string {
  const finished = old?.tasks.filter((task) => !isOpen(task) && !task.followUpOf) ?? [];
  const same = (a: Task, b: Task): boolean => a.title === b.title && a.validation === b.validation;
  let plan = parsePlan(draft, path);
  const edit = (text: string): void => {
    plan = parsePlan(text, path);
  };
  const isFinished = (task: Task): boolean => finished.some((one) => same(one, task));
  edit(
    withStatus(
      plan,
      plan.tasks.filter(isFinished).map(({ key }) => key),
      true,
    ),
  );
  edit(
    withStatus(
      plan,
      plan.tasks.filter((task) => !isFinished(task)).map(({ key }) => key),
      false,
    ),
  );
  const open = plan.tasks.filter(isOpen);
  const unchecked = open.filter(
    ({ validation, judge, title }) =>
      !validation && !judge && !old?.tasks.some((one) => one.title === title && !one.validation),
  );
  const eased = open.find((task) =>
    old?.tasks.some((one) => one.title === task.title && one.validation && !same(one, task)),
  );
  if (eased)
    throw new UsageError(
      `${path}:${eased.line}: it gives "${oneLine(eased.title, 60)}" another check than the one that is pinned.`,
    );
  if (open.length === 0) throw new UsageError('it has no open task.');
  if (unchecked[0])
    throw new UsageError(
      `${path}:${unchecked[0].line}: ${listSome(unchecked.map(({ id }) => id))} has no validation command. Give every task one, in backticks.`,
    );

  // Finished tasks and pinned checks survive, whether or not the planner kept them.
  for (const task of old?.tasks.filter(({ followUpOf }) => !followUpOf) ?? []) {
    const kept = isOpen(task)
      ? !task.validation || plan.tasks.some(({ validation }) => validation === task.validation)
      : plan.tasks.some((one) => same(one, task));
    const last = plan.tasks.at(-1);
    if (kept || !last) continue;
    const taken = (id: string): boolean => plan.tasks.some((one) => one.id === id);
    const fresh = `T${Math.max(plan.tasks.length, ...plan.tasks.map(({ id }) => Number(/^T(\d+)$/.exec(id)?.[1] ?? 0))) + 1}`;
    edit(withTask(plan, last, { ...task, id: /^(T|US-)\d+$/.test(task.id) && !taken(task.id) ? task.id : fresh }));
  }
  return plan.text;
}
