import { basename, dirname } from 'node:path';
import * as z from 'zod';
import { movePath } from '../system/disk/paths.ts';

/** Absolute paths of the files that a run reads and writes. Most need not exist. */
export const runFilesSchema = z.object({
  plan: z.string().nullable(),
  progress: z.string(),
  ledger: z.string(),
  costs: z.string(),
  memories: z.string(),
  /** The four above are outside the tree. */
  areLocal: z.boolean().default(false),
  reviews: z.string(),
  /** The `progress.txt` that prompts for a prd.json have the agent keep. Writing it is not work. */
  agentLog: z.string().nullable(),
  /** The first is the one that the engine writes and the agent is told of. */
  stop: z.tuple([z.string()], z.string()),
  logs: z.string(),
  /** A git-ignored folder that the agent can write to. */
  scratch: z.string(),
  prompt: z.string(),
  specs: z.array(z.string()),
  /** Every file that can hold options or gates. */
  configs: z.array(z.string()),
  templates: z.string(),
  scenarios: z.string().nullable(),
  /** Where records or the plan were before they moved. The next commit takes their removal along. */
  vacated: z.array(z.string()).default([]),
});
export type RunFiles = z.infer<typeof runFilesSchema>;

/** The files in which the engine keeps its records. They are committed along with each task. */
export function recordFiles({
  plan,
  progress,
  ledger,
  costs,
  memories,
  reviews,
  agentLog,
  vacated,
}: RunFiles): string[] {
  return [plan, progress, ledger, costs, memories, reviews, agentLog, ...vacated].filter((path) => path !== null);
}

/** The records that the engine alone writes, and that `--records local` keeps out of the tree. */
export const OWN_RECORDS = ['progress', 'ledger', 'costs', 'memories'] as const;

/** The ignored folders that the engine writes to, with those of earlier runs where they lie side by side. */
export function logFolders({ logs, scratch }: RunFiles): string[] {
  return [logs, scratch, ...(basename(dirname(logs)) === 'iterations' ? [dirname(logs)] : [])];
}

/** The prompt, specs, configuration and templates. They may be uncommitted when a run starts. */
export function inputFiles({ prompt, specs, configs, templates }: RunFiles): string[] {
  return [prompt, ...specs, ...configs, templates];
}

/** The same files as they lie in another worktree. Logs and holdouts stay where they are. */
export function relocate(files: RunFiles, fromRoot: string, toRoot: string): RunFiles {
  const move = (path: string): string => movePath(path, fromRoot, toRoot);
  const record = files.areLocal ? (path: string): string => path : move;
  return {
    ...files,
    plan: files.plan && move(files.plan),
    progress: record(files.progress),
    ledger: record(files.ledger),
    costs: record(files.costs),
    memories: record(files.memories),
    reviews: move(files.reviews),
    agentLog: files.agentLog && move(files.agentLog),
    stop: [move(files.stop[0]), ...files.stop],
    scratch: move(files.scratch),
    prompt: move(files.prompt),
    specs: files.specs.map(move),
    configs: files.configs.map(move),
    vacated: files.vacated.map(move),
    templates: move(files.templates),
  };
}
