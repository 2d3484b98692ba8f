import { join } from 'node:path';
import { isInside } from '../system/disk/paths.ts';
import type { RunDefinition } from './definition.ts';

/** Absolute paths of the files that a run reads and writes. Most need not exist. */
export interface RunFiles {
  plan: string | null;
  progress: string;
  ledger: string;
  costs: string;
  memories: string;
  reviews: string;
  /** The `progress.txt` that prompts for a prd.json have the agent keep. Writing it is not work. */
  agentLog: string | null;
  /** The first is the one that the engine writes and the agent is told of. */
  stop: [string, ...string[]];
  logs: string;
  /** A git-ignored folder that the agent can write to. */
  scratch: string;
  prompt: string;
  specs: string[];
  /** Every file that can hold options or gates. */
  configs: string[];
  templates: string;
  scenarios: string | null;
}

/** The files in which the engine keeps its records. They are committed along with each task. */
export function recordFiles({ plan, progress, ledger, costs, memories, reviews, agentLog }: RunFiles): string[] {
  return [plan, progress, ledger, costs, memories, reviews, agentLog].filter((path) => path !== null);
}

/** The paths in the repository that are no part of any task's work. */
export function pathsOutsideWork({ files, foreign, repo }: RunDefinition): string[] {
  const paths = [
    ...recordFiles(files),
    ...files.stop,
    files.logs,
    files.scratch,
    files.scenarios ?? [],
    ...foreign,
  ].flat();
  return paths.filter((path) => isInside(repo.root, path) && path !== repo.root);
}

/** The files that say what is wanted. They may be uncommitted when a run starts. */
export function inputFiles({ prompt, specs, configs, templates }: RunFiles): string[] {
  return [prompt, ...specs, ...configs, templates];
}

/** The same files as they lie in another worktree. Logs and holdouts stay where they are. */
export function relocate(files: RunFiles, fromRoot: string, toRoot: string): RunFiles {
  const move = (path: string): string => (isInside(fromRoot, path) ? join(toRoot, path.slice(fromRoot.length)) : path);
  return {
    ...files,
    plan: files.plan && move(files.plan),
    progress: move(files.progress),
    ledger: move(files.ledger),
    costs: move(files.costs),
    memories: move(files.memories),
    reviews: move(files.reviews),
    agentLog: files.agentLog && move(files.agentLog),
    stop: [move(files.stop[0]), ...files.stop],
    scratch: move(files.scratch),
    prompt: move(files.prompt),
    specs: files.specs.map(move),
    configs: files.configs.map(move),
    templates: move(files.templates),
  };
}
