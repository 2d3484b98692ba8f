import * as z from 'zod';
import type { ComponentSummary } from '../../core/status/status.ts';
import { type Build, type Component, findDefinition, refsOf } from '../../store/definition.ts';
import { loadSnapshot, writeSnapshot } from '../../store/snapshot.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';

export function buildOf({ definition }: Run): Build {
  return definition.job.build as Build;
}

export function componentOf(run: Run, name: string): Component {
  return buildOf(run).components.find((one) => one.name === name) as Component;
}

/** The last commit on which every merge so far was green. */
export function mergedRef({ definition }: Run): string {
  return `${refsOf(definition)}/+merged`;
}

/** The commit of the person's branch on which the merged work rests. */
export function baseRef({ definition }: Run): string {
  return `${refsOf(definition)}/+base`;
}

/** Notes why the finished build has not landed, and gives that back. */
export function heldUp({ home, definition }: Run, why: string): string {
  const snapshot = loadSnapshot(home, definition);
  snapshot.line.obstacle = { why, at: null };
  writeSnapshot(home, definition, snapshot);
  return why;
}

export function reportComponent(step: Step, name: string, state: ComponentSummary['state'], label: string): void {
  const { home, definition } = step.run;
  const child = findDefinition(home, `${definition.key}/${name}`);
  const saved = child && loadSnapshot(home, child).workflow;
  const iterations = saved && 'iterations' in saved ? saved.iterations : 0;
  step.emit(`${name}/${label}`, { type: 'component', summary: { name, state, iterations }, stage: label });
}

/** What `start.json` holds: how the starting tree looked. */
export const buildStartSchema = z.object({ suiteGreen: z.boolean() });
