import { join } from 'node:path';
import { formatDuration } from '../../core/duration.ts';
import type { Warning } from '../../core/status/events.ts';
import { type CommitFacts, orderToTry, wordingsOf } from '../../core/tasks/commit-message.ts';
import { isOpen, type Task } from '../../core/tasks/task.ts';
import { count, listSome, oneLine } from '../../core/text.ts';
import type { CheckResult } from '../../store/attempt.ts';
import type { RunDefinition } from '../../store/definition.ts';
import type { CommandSpec } from '../../system/confinement.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import type { Repo } from '../../system/git/repo.ts';
import { redact } from '../../system/secrets.ts';
import type { Survey } from '../survey/index.ts';
import { missingProgramIn, missingRunnerIn } from './missing-program.ts';

// What would stop the night, found before the first paid call. A run and `ralph doctor` say it in the same words.

export function adviceOnCap({ options, job }: RunDefinition, tasks: readonly Task[]): Warning | null {
  const open = tasks.filter(isOpen).length;
  if (job.build || options.maxIterations === 0 || open <= options.maxIterations) return null;
  return {
    kind: 'iteration-cap',
    text: `the plan has ${open} open tasks, but the cap is ${count(options.maxIterations, 'iteration')}. Raise --max-iterations, or set it to 0.`,
  };
}

/** A check as it is started. With `CI` set, runners such as Vitest and react-scripts run once and do not watch. */
export function checkCommand(command: string): CommandSpec {
  return { argv: ['sh', '-c', command], env: { CI: process.env.CI ?? 'true' } };
}

const WATCHING = /Watch Usage|(watching|waiting) for (file )?changes|press \w+ to (quit|show help)|\[nodemon\]/i;

/** Why a check was ended. `watcher` is what makes its command watch files, if that is known. */
export function describeHang(
  watcher: string | null,
  output: string,
  timeoutMs: number,
): Pick<CheckResult, 'summary' | 'hung'> {
  if (watcher) return { hung: 'watcher', summary: `it is in watch mode, by ${watcher}` };
  const summary = `timed out after ${formatDuration(timeoutMs)}`;
  return WATCHING.test(output.slice(-2000))
    ? { hung: 'watcher', summary: `${summary}, in watch mode` }
    : { hung: 'timeout', summary };
}

export function adviceOnHang(
  { command, summary, hung }: Pick<CheckResult, 'command' | 'summary' | 'hung'>,
  isSuite: boolean,
): string {
  const instead = isSuite ? 'give a --test-cmd that ends' : 'change the gate';
  const fix =
    hung === 'watcher'
      ? `Take the watching out of it, or ${instead}`
      : `Raise --check-timeout if it is only slow, or ${instead}`;
  return `\`${oneLine(command, 200)}\` does not end on the starting tree (${summary}). ${fix}`;
}

/** `failed` are the names of its failing tests, if its runner gives them. */
export function adviceOnRedSuite(
  { command, summary }: Pick<CheckResult, 'command' | 'summary'>,
  failed: readonly string[],
  isAccepted: boolean,
): string {
  const what = `\`${oneLine(command, 200)}\` is red before any work (${summary})${failed.length > 0 ? `: ${listSome(failed, 5)}` : ''}`;
  return isAccepted
    ? `${what}. That does not keep the run from done, unless a task's check covers it`
    : `${what}. The run is done only when it is green. Unless the plan mends it, the run ends by paying an agent to repair it. To leave it as it is, use --accept-known-failures`;
}

/** For a check that the survey found. Only one that the project runs itself, and that ran and failed, is worth a warning. */
export function adviceOnFailedGate(
  survey: Survey,
  { command, summary, output }: Pick<CheckResult, 'command' | 'summary' | 'output'>,
): { text: string; needsPerson: boolean } {
  const missing = missingProgramIn(output);
  const problem = missing ? `needs ${missing}, which is not installed` : `is red before any work (${summary})`;
  return { text: `\`${command}\` ${problem}, so it is no gate`, needsPerson: !missing && survey.isOwnCheck(command) };
}

/** Null unless the tests could not start, and no agent may install what they lack. */
export function adviceOnMissingRunner(
  { command, output }: Pick<CheckResult, 'command' | 'output'>,
  { allowInstall }: RunDefinition['options'],
): string | null {
  const missing = !allowInstall && missingRunnerIn(output);
  return missing
    ? `\`${oneLine(command, 200)}\` needs ${missing}, which is not installed. Install it, or give a --setup or another --test-cmd`
    : null;
}

export function adviceOnRefusedMessage(refusal: string): string {
  return `a hook refuses every commit message that the engine can word: ${refusal}. Give one that it takes with --commit-template, such as "ABC-1 {{title}}"`;
}

export function messagesFor({ learned, options }: RunDefinition, facts: CommitFacts): string[] {
  return wordingsOf(facts, learned.convention, options.commitTemplate).map(redact);
}

/** A message as long and as awkward as those that the run will write. */
export function sampleCommit({ key }: RunDefinition, task: Pick<Task, 'id' | 'title'> | undefined): CommitFacts {
  const { id, title } = task ?? { id: 'T1', title: 'Add the first feature' };
  const body = [`Task ${id}: ${title}`, 'Checked: the tests (1 test passed)', 'Review: RUGGED'];
  return { id, title, type: null, proposed: null, area: null, body, trailers: { Task: id, Run: key, Iteration: 1 } };
}

/** Runs one of the repository's hooks with its arguments, and gives why it failed, or null. */
export type HookRunner = (name: string, hook: string[]) => Promise<string | null>;

/** The position of the first message that the hooks take, beginning with the remembered one, or why they take none. */
export async function firstAccepted(
  repo: Repo,
  messages: readonly string[],
  remembered: number,
  runHook: HookRunner,
): Promise<{ wording: number } | { refusal: string }> {
  const file = join(repo.info.gitDir, 'ralph', 'COMMIT_EDITMSG');
  const refusals: string[] = [];
  for (const wording of orderToTry(messages, remembered)) {
    writeAtomically(file, `${messages[wording]}\n`, { flush: false });
    const refusal =
      (await runHook(`wording-${wording}`, ['prepare-commit-msg', file, 'message'])) ??
      (await runHook(`wording-${wording}`, ['commit-msg', file]));
    if (!refusal) return { wording };
    refusals.push(refusal);
  }
  return { refusal: refusals[0] ?? '' };
}
