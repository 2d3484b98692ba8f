import type { ComponentSummary, Ending } from '../status/status.ts';
import { type GraphNode, heaviestFirst, remainingPaths, waves } from '../tasks/graph.ts';
import type { TaskStatus, TaskSummary } from '../tasks/task.ts';
import { listSome } from '../text.ts';
import type { Inbox } from './inbox.ts';

// The decisions of a composed build.

export const INTEGRATION = 'integration';

/** How the loop of a component ends that a person has skipped. The build goes on without it. */
export const SKIPPED: Ending = { state: 'stopped', reason: 'a person skipped it' };

export interface ComponentState extends GraphNode {
  /** `built` is green on its own branch and not yet merged. `ended` is any ending other than done. */
  stage: 'pending' | 'running' | 'built' | 'merged' | 'ended';
  ending: Ending | null;
  iterations: number;
  verified: boolean;
  /** Signals held for a component that has not started yet. */
  inbox: Inbox | null;
}

export interface BuildState {
  serial: number;
  components: ComponentState[];
  integrationIterations: number;
  /** The totals that each child loop last reported. */
  booked: Record<string, { iterations: number; costUsd: number | null }>;
  costUsd: number | null;
  elapsedMs: number;
}

export type MergeResult =
  | { kind: 'merged' }
  | { kind: 'interrupted' }
  /** `run` is a loop, set up and ready to start, that resolves conflicts or turns the merged tree green. */
  | { kind: 'repair'; run: string }
  | { kind: 'refused'; why: string };

/** A loop that is set up and ready to start, or why it could not be. */
export type PreparedLoop = { run: string } | { ending: Ending };

/** `moved` means that the user's branch gained commits meanwhile, which must be merged and checked first. */
export type LandingResult = { kind: 'landed' } | { kind: 'moved' } | { kind: 'refused'; why: string };

export function initialBuild(nodes: readonly GraphNode[]): BuildState {
  const fresh = { stage: 'pending', ending: null, iterations: 0, verified: false, inbox: null } as const;
  const components = nodes.map((node) => ({ ...node, ...fresh }));
  return { serial: 1, components, integrationIterations: 0, booked: {}, costUsd: null, elapsedMs: 0 };
}

/** The components to start now: those whose dependencies have merged, longest remaining path first. */
export function startable(components: readonly ComponentState[], parallel: number): ComponentState[] {
  const merged = new Set(components.filter(({ stage }) => stage === 'merged').map(({ name }) => name));
  const ready = components.filter(
    ({ stage, dependsOn }) => stage === 'pending' && dependsOn.every((name) => merged.has(name)),
  );
  // A component that others wait for keeps its slot until it has merged, so that the slot can go to one of those.
  const awaited = new Set(components.flatMap(({ dependsOn }) => dependsOn));
  const busy = components.filter(
    ({ name, stage }) => stage === 'running' || (stage === 'built' && awaited.has(name)),
  ).length;
  return heaviestFirst(ready, remainingPaths(components)).slice(0, Math.max(0, parallel - busy));
}

/** Sets every component that has not merged back to pending. */
export function reopenBuild(state: BuildState): BuildState {
  const components = state.components.map((component): ComponentState => {
    return component.stage === 'merged' ? component : { ...component, stage: 'pending', ending: null };
  });
  return { ...state, components };
}

export function summarizeComponents(components: readonly ComponentState[]): ComponentSummary[] {
  const lost = new Set<string>();
  for (const { name, stage, dependsOn } of waves(components).flat()) {
    if (stage === 'ended' || dependsOn.some((dependency) => lost.has(dependency))) lost.add(name);
  }
  return components.map(({ name, stage, ending, iterations, dependsOn }): ComponentSummary => {
    if (stage === 'merged') return { name, state: 'done', iterations };
    if (ending) return { name, state: ending.state, iterations, reason: ending.reason };
    if (!lost.has(name)) return { name, state: stage === 'pending' ? 'pending' : 'running', iterations };
    return {
      name,
      state: 'blocked',
      iterations,
      reason: `needs ${listSome(dependsOn.filter((one) => lost.has(one)))}`,
    };
  });
}

/** In a build, a task that is a component has that component's state. */
export function withComponentStates<T extends TaskSummary>(
  tasks: readonly T[],
  components: readonly ComponentSummary[],
): T[] {
  const statuses: Record<string, TaskStatus> = {
    done: 'done',
    running: 'in_progress',
    escalated: 'blocked',
    failed: 'blocked',
    blocked: 'blocked',
  };
  const states = new Map(components.map(({ name, state }) => [name, statuses[state] ?? 'pending']));
  return tasks.map((task) => ({ ...task, status: states.get(task.id) ?? task.status }));
}

/** How a build ends when some component did not merge, or null when all did that a person has not skipped. */
export function unfinishedEnding(all: readonly ComponentState[], skipped: readonly string[] = []): Ending | null {
  const components = all.filter(({ name }) => !skipped.includes(name));
  for (const state of ['escalated', 'failed', 'exhausted', 'stopped'] as const) {
    const ended = components.filter(({ ending }) => ending?.state === state);
    const reasons = ended.map(({ name, ending }) => `${name}: ${ending?.reason}`);
    if (ended.length > 0) return { state, reason: reasons.slice(0, 3).join('; ') };
  }
  const waiting = components.filter(({ stage }) => stage === 'pending').map(({ name }) => name);
  if (waiting.length === 0 || skipped.length === 0) return null;
  return {
    state: 'escalated',
    reason: `${listSome(waiting)} cannot start without ${listSome(skipped)}, which a person skipped`,
  };
}
