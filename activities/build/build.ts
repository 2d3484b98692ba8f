import * as z from 'zod';
import type { ComponentSummary } from '../../core/status.ts';
import { reread, tasksIfReadable } from '../../plan/stored.ts';
import { type Build, type Component, findDefinition, refsOf } from '../../store/definition.ts';
import { loadFacts } from '../../store/facts.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';

export function buildOf({ definition, plan }: Run): Build {
  const build = definition.job.build as Build;
  const sources = tasksIfReadable(plan);
  const components = build.components.map((component) => {
    const [stored] = component.tasks;
    const task = stored && component.taskKey ? reread(stored, sources) : stored;
    return task && task !== stored ? { ...component, tasks: [task], validation: task.validation } : component;
  });
  return { ...build, components };
}

export function componentOf(run: Run, name: string): Component {
  return buildOf(run).components.find((one) => one.name === name) as Component;
}

/** The last commit on which every merge so far was green. */
export function mergedRef({ definition }: Run): string {
  return `${refsOf(definition)}/+merged`;
}

export function reportComponent(step: Step, name: string, state: ComponentSummary['state'], label: string): void {
  const { home, definition } = step.run;
  const child = findDefinition(home, `${definition.key}/${name}`);
  const saved = child && loadFacts(home, child).state;
  const iterations = saved && 'iterations' in saved ? saved.iterations : 0;
  step.emit(`${name}/${label}`, { type: 'component', summary: { name, state, iterations }, stage: label });
}

/** What `start.json` holds: how the starting tree looked. */
export const buildStartSchema = z.object({ suiteGreen: z.boolean() });
