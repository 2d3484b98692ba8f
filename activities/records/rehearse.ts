import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import type { Task } from '../../core/task.ts';
import { oneLine } from '../../core/text.ts';
import { candidateGates, commandsOf } from '../../project/commands.ts';
import { setupOf } from '../../project/install.ts';
import {
  adviceOnHang,
  adviceOnRedSuite,
  adviceOnRefusedMessage,
  messagesFor,
  sampleCommit,
} from '../../project/rehearsal.ts';
import type { StartingChecks } from '../../store/attempt.ts';
import { replyTo } from '../../store/decisions.ts';
import { KNOWN_FAILURES } from '../../store/dialogue.ts';
import { shielded } from '../../store/shield.ts';
import { readTestsById } from '../../store/tests.ts';
import type { Touched } from '../../store/touched.ts';
import { isFile, listDirectory, readBytes, readText } from '../../system/disk/files.ts';
import { makeIgnoredFolder, writeAtomically } from '../../system/disk/write.ts';
import type { Workspace } from '../../system/workspace.ts';
import { describeFailedSetup, setUpWorktree } from '../checks/setup.ts';
import { checkStartingTree } from '../checks/starting-tree.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';
import { chooseWording } from './commit-hooks.ts';
import { formatPlanAtStart } from './plan-format.ts';

export interface Rehearsal {
  touched: Touched;
  /** The first open task, if there is a plan yet. */
  task: Task | undefined;
  /** A test command that may hang, since a person knows of it, or since mending that is the task. */
  mayHang: string | null;
}

/** Finds what would stop the run, before any call is paid for. It mends what is the engine's, and names the rest. */
export async function rehearse(
  step: Step,
  workspace: Workspace,
  { touched, task, mayHang }: Rehearsal,
): Promise<StartingChecks> {
  const { run } = step;
  const { definition } = run;
  const commands = commandsOf(definition);
  const isNew = workspace.repo.info.kind === 'worktree';
  if ((isNew && setupOf(definition)) || commands.suite || commands.gates.length + candidateGates(definition).length > 0)
    step.emit('section', { type: 'section', text: 'Checking the starting tree' });
  const stopped = (obstacle?: string): StartingChecks => ({ red: [], suite: null, interrupted: !obstacle, obstacle });
  const made = isNew ? await setUpWorktree(step, workspace, 'setup') : null;
  if (made && !made.interrupted) throw new Error(`The ${describeFailedSetup(made)}`);
  if (made) return stopped();
  const refusal = await chooseWording(
    step,
    workspace,
    'rehearsal',
    messagesFor(definition, sampleCommit(definition, task)),
  );
  if (refusal) return stopped(step.isInterrupted() ? undefined : adviceOnRefusedMessage(refusal));
  shieldEarlierFiles(run);
  await formatPlanAtStart(step, workspace);
  const checks = await checkStartingTree(step, workspace, touched);
  const { red, suite, interrupted } = checks;
  if (interrupted) return checks;
  const hung = [...red, suite].find((one) => one?.hung === 'watcher' || (one?.hung && one.command !== mayHang));
  if (hung) return { ...checks, obstacle: adviceOnHang(hung, hung === suite) };
  if (!suite || suite.empty) return checks;
  if (!suite.tests && !suite.hung)
    step.logDecision(
      'unnamed',
      `no test's name could be read from \`${oneLine(suite.command, 100)}\`, so only its exit status counts. A JUnit XML report would give them`,
    );
  const isTheTask = definition.job.tasks.length > 0 && !run.options.completionPromise;
  if (suite.green || isTheTask) return checks;
  const failed = readTestsById(run, suite.tests)?.failed ?? [];
  run.warn(adviceOnRedSuite(suite, failed, Boolean(run.options.acceptKnownFailures)), 'red-suite');
  if (definition.canAsk && !run.options.acceptKnownFailures) await askToAccept(step);
  return checks;
}

const ANSWER_PATIENCE_MS = 60_000;

/** With no answer, the run goes on as it would without a terminal. */
async function askToAccept(step: Step): Promise<void> {
  const { run } = step;
  const until = await step.once('asked', z.number(), () => Date.now() + ANSWER_PATIENCE_MS);
  step.emit('question', { type: 'question', text: 'May the run be done while these still fail?', until });
  const answer = (): string | undefined => replyTo(run.home, run.definition.key, KNOWN_FAILURES)?.kind;
  while (!answer() && Date.now() < until && !step.isInterrupted()) {
    run.throwIfAbandoned();
    await sleep(100);
  }
  if (answer() === 'yes') run.giveOptions({ acceptKnownFailures: true });
}

/** Gives the records and logs that an earlier release left the same protection from formatters as this run's. */
function shieldEarlierFiles({ files }: Run): void {
  const others = listDirectory(dirname(files.logs)).map((name) => join(dirname(files.logs), name));
  for (const folder of others)
    if (isFile(join(folder, 'run.log')) && readText(join(folder, '.gitignore')) === '*\n') makeIgnoredFolder(folder);
  for (const file of [files.progress, files.costs, files.memories]) {
    const text = readBytes(file)?.toString('latin1') ?? '';
    if (shielded(text) !== text) writeAtomically(file, Buffer.from(shielded(text), 'latin1'));
  }
}
