import { z } from 'zod';
import { distinct } from '../core/lists.ts';

/** Absolute paths of the files that a run reads and writes, outside its checkouts. Most need not exist. */
export const runFilesSchema = z.object({
  plan: z.string().nullable(),
  progress: z.string(),
  ledger: z.string(),
  costs: z.string(),
  memories: z.string(),
  reviews: z.string(),
  /** The `progress.txt` that prompts for a prd.json have the agent keep. Writing it is not work. */
  agentLog: z.string().nullable(),
  /** The first is the one that the engine writes and the agent is told of. */
  stop: z.tuple([z.string()], z.string()),
  logs: z.string(),
  prompt: z.string(),
  specs: z.array(z.string()),
  /** Every file that can hold options or gates. */
  configs: z.array(z.string()),
  templates: z.string(),
  scenarios: z.string().nullable(),
  /** For each of these that the run keeps in place of a file of the repository, that file's path from the root. */
  standsFor: z.record(z.string(), z.string()).default({}),
});
export type RunFiles = z.infer<typeof runFilesSchema>;

/** The records that the engine alone writes, and that `--records` is about. */
export const OWN_RECORDS = ['progress', 'ledger', 'costs', 'memories'] as const;

/** The folder in a checkout's workdir for what the engine and an agent hand each other. Git ignores it. */
export const SCRATCH = '.ralph-scratch';

/** The files in which the engine keeps its records. */
export function recordFiles(files: RunFiles): string[] {
  return distinct([files.plan, ...OWN_RECORDS.map((record) => files[record]), files.reviews, files.agentLog]);
}

/** The prompt, specs, configuration and templates. The person's copies count, committed or not. */
export function inputFiles({ prompt, specs, configs, templates }: RunFiles): string[] {
  return [prompt, ...specs, ...configs, templates];
}
