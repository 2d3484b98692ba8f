import * as z from 'zod';
import { oneLine } from '../../core/text.ts';
import { adviceOnRefusedMessage, firstAccepted } from '../../project/rehearsal.ts';
import { recordFiles } from '../../store/files.ts';
import { digest } from '../../system/disk/digest.ts';
import { readText } from '../../system/disk/files.ts';
import { hookCommand } from '../../system/git/hooks.ts';
import type { Workspace } from '../../system/workspace.ts';
import { runHook } from '../checks/hooks.ts';
import { blamesOwnFiles } from '../checks/own-files.ts';
import { keepRecordsLocal } from '../step/local-records.ts';
import type { Step } from '../step/step.ts';
import { type CommitSpec, type Committed, commit } from './commit.ts';
import { recordsToCommit } from './withheld-records.ts';

// A hook may refuse a commit for what is the engine's doing: its message, or its records. No agent is paid for that.

const MOST_TRIES = 4;

/** Finds a wording that the hooks take, and remembers it for the run. Gives why they take none, or null. */
export async function chooseWording(
  step: Step,
  workspace: Workspace,
  name: string,
  messages: readonly string[],
): Promise<string | null> {
  const { run } = step;
  const { repo } = workspace;
  if (!hookCommand(repo.info, 'commit-msg')) return null;
  const choice = await firstAccepted(repo, messages, run.definition.learned.wording, (id, hook) =>
    runHook(step, workspace, `${name}-${digest(messages.join()).slice(0, 6)}-${id}`, hook),
  );
  if ('refusal' in choice) return choice.refusal;
  run.learn({ wording: choice.wording });
  return null;
}

export interface HookedCommit extends Omit<CommitSpec, 'message' | 'records' | 'vacated'> {
  /** The ways to word it. */
  messages: readonly string[];
  /** Absolute paths to commit beside the run's records. */
  plans?: readonly string[];
}

/** `obstacle` is what a person must do about a refusal that is neither the agent's fault nor the engine's to mend. */
export type HookedResult = Committed & { obstacle?: string };

const remedySchema = z.union([z.enum(['retry', 'local', 'none']), z.object({ obstacle: z.string() })]);

/** Commits, and mends what the hooks hold against the engine. */
export async function commitThroughHooks(step: Step, workspace: Workspace, spec: HookedCommit): Promise<HookedResult> {
  const { run } = step;
  const { child } = run.definition;
  const records = (): string[] => (child ? [] : [...recordFiles(run.files), ...(spec.plans ?? [])]);
  const state = (): { wording: number; records: string } => ({
    wording: run.definition.learned.wording,
    records: digest(records().map(readText).join('\0')),
  });
  for (let tries = 1; ; tries++) {
    const name = tries === 1 ? spec.name : `${spec.name}-try${tries}`;
    const before = workspace.repo.hasHooks
      ? await step.once(`${name}.offered`, z.object({ wording: z.number(), records: z.string() }), state)
      : { wording: run.definition.learned.wording, records: '' };
    const message = spec.messages[before.wording] ?? spec.messages[0] ?? '';
    const result = await commit(step, workspace, {
      ...spec,
      name,
      message,
      records: await recordsToCommit(step, workspace, records()),
      vacated: child ? [] : run.files.vacated,
    });
    if ('sha' in result || result.interrupted || result.raced || !workspace.repo.hasHooks || tries === MOST_TRIES)
      return result;
    const remedy = await step.once(`${name}.remedy`, remedySchema, async () => {
      // A hook that reformats a file may refuse the commit for having done so.
      if (state().records !== before.records) return 'retry';
      if (blamesOwnFiles(step, result.failure, spec.paths)) return 'local';
      const refusal = await chooseWording(step, workspace, name, spec.messages);
      if (refusal) return step.isInterrupted() ? 'none' : { obstacle: adviceOnRefusedMessage(refusal) };
      return state().wording === before.wording ? 'none' : 'retry';
    });
    if (remedy === 'none') return { ...result, interrupted: step.isInterrupted() };
    if (typeof remedy === 'object') return { ...result, ...remedy };
    if (remedy === 'local')
      await keepRecordsLocal(
        step,
        `a hook refuses the engine's own files (${oneLine(result.failure.slice(-200), 200)})`,
      );
  }
}
