import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { Clone } from '../../checkouts/clone.ts';
import type { RunCheck } from '../../checkouts/rehearsal/checks.ts';
import { findMismatch } from '../../checkouts/rehearsal/index.ts';
import { describeFailure } from '../../checkouts/services.ts';
import type { Task } from '../../core/tasks/task.ts';
import { oneLine } from '../../core/text.ts';
import { candidateGates, commandsOf } from '../../project/checks/commands.ts';
import {
  adviceOnHang,
  adviceOnMissingRunner,
  adviceOnRedSuite,
  adviceOnRefusedMessage,
  messagesFor,
  sampleCommit,
} from '../../project/checks/rehearsal.ts';
import type { CheckResult, StartingChecks } from '../../store/attempt.ts';
import { replyTo } from '../../store/decisions.ts';
import { KNOWN_FAILURES } from '../../store/dialogue.ts';
import { noWorkOn } from '../../store/task-state.ts';
import { readTestsById } from '../../store/tests.ts';
import { runCheck } from '../checks/check.ts';
import { describeFailedSetup } from '../checks/command.ts';
import type { Lease } from '../checks/lease.ts';
import { leaseAt } from '../checks/lease.ts';
import { hasServices } from '../checks/services.ts';
import { chooseWording } from '../land/commit.ts';
import { commitRecords } from '../land/records.ts';
import { learnPlanFormat } from '../records/plan-format.ts';
import { surveyOfWork } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import type { Step } from '../step/step.ts';
import { lookAt } from '../verify/pictures.ts';
import { checkStartingTree } from './starting-tree.ts';

/** Names the obstacle of a test command that does not end. */
export const hangOf = (command: string): string => `hang ${command}`;
const MISMATCH = 'mismatch';
const MISSING = 'missing runner';

/**
 * Finds what would stop the run, before any call is paid for. It mends what is the engine's, and names the rest. `task`
 * is the first open one, and `passed` names the obstacles that a person knows of.
 */
export async function rehearse(
  context: PhaseContext,
  task: Task | undefined,
  passed: readonly string[],
): Promise<StartingChecks> {
  const { run, step, snapshot } = context;
  const { definition } = run;
  const commands = commandsOf(definition);
  if (
    run.options.setup ||
    hasServices(run) ||
    commands.suite ||
    commands.gates.length + candidateGates(definition).length > 0
  )
    step.emit('section', { type: 'section', text: 'Checking the starting tree' });
  const stopped = (obstacle?: string): StartingChecks => ({ red: [], suite: null, interrupted: !obstacle, obstacle });
  const commit = await step.once('start', z.string(), async () => {
    const failure = await (await leaseAt(step, 'work', 'baseline', snapshot.line.tip)).ready();
    if (failure && !failure.interrupted) throw new Error(`The ${describeFailedSetup(failure)}`);
    if (await learnPlanFormat(step, snapshot.line.tip)) await commitRecords(context, 'formatted');
    return snapshot.line.tip;
  });
  if (step.isInterrupted()) return stopped();
  const failure = await adviceOnServices(step, commit);
  if (failure) return stopped(step.isInterrupted() ? undefined : failure);
  const messages = messagesFor(definition, sampleCommit(definition, task));
  const refusal = await chooseWording(step, 'rehearsal', noWorkOn(commit), messages);
  if (refusal) return stopped(step.isInterrupted() ? undefined : adviceOnRefusedMessage(refusal));

  const lease = await leaseAt(step, 'work', 'baseline', commit);
  const { results, traced, conclude } = await checkStartingTree(step, lease);
  if (results.some(({ interrupted }) => interrupted)) return stopped();
  const mismatch = await step.once(MISMATCH, mismatchSchema, () =>
    compareWithFolder(step, lease, commit, results, traced),
  );
  if (step.isInterrupted()) return stopped();
  if (mismatch && !(mismatch.mayGoOn && passed.includes(MISMATCH)))
    return { ...stopped(mismatch.obstacle), passable: mismatch.mayGoOn ? MISMATCH : undefined };

  const checks = await conclude();
  const { red, suite, interrupted } = checks;
  if (interrupted) return checks;
  const hung = [...red, suite].find(
    (one) => one?.hung === 'watcher' || (one?.hung && !passed.includes(hangOf(one.command))),
  );
  const mayGoOn = hung === suite && hung?.hung === 'timeout';
  if (hung) {
    const obstacle = `${adviceOnHang(hung, hung === suite)}${mayGoOn ? '. If the plan mends it, resume as it is' : ''}`;
    return { ...checks, obstacle, passable: mayGoOn ? hangOf(hung.command) : undefined };
  }
  if (!suite || suite.empty) return checks;
  const missing = !suite.green && !suite.tests && adviceOnMissingRunner(suite, run.options);
  if (missing && !passed.includes(MISSING))
    return { ...checks, obstacle: `${missing}. If the plan mends it, resume as it is`, passable: MISSING };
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

/** Null if they start. */
async function adviceOnServices(step: Step, commit: string): Promise<string | null> {
  const { failure } = await lookAt(step, 'work', commit);
  return failure
    ? `on the last commit, ${describeFailure(failure)}. Mend it, or its entry in ralph.yml, and resume`
    : null;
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

const mismatchSchema = z.object({ obstacle: z.string(), mayGoOn: z.boolean() }).nullable();

/** Whether the checks do in a checkout what they do in the person's folder, and test that checkout. */
async function compareWithFolder(
  step: Step,
  lease: Lease,
  commit: string,
  results: readonly CheckResult[],
  traced: string | null,
): Promise<z.infer<typeof mismatchSchema>> {
  const { checkout } = lease;
  if (!(checkout instanceof Clone) || results.length === 0) return null;
  const { run } = step;
  const { suite } = commandsOf(run.definition, undefined, surveyOfWork(run));
  const withNames = (result: CheckResult): CheckResult & { failed: string[] | null } => ({
    ...result,
    failed: readTestsById(run, result.tests)?.failed ?? null,
  });
  const ended = results
    .filter(({ hung }) => !hung)
    .map((one) => ({ ...withNames(one), isSuite: one.command === suite, isTraced: one.command === traced }));
  lease.expire();
  await lease.ready();
  // The probes change its files.
  lease.expire();
  const runProbe: RunCheck = async (place, name, command) => {
    const inCheckout = name.startsWith('probe') ? 'to see that it tests the checkout' : 'once more in the checkout';
    const occasion = place.repo.info.kind === 'checkout' ? inCheckout : 'in your folder';
    return withNames(
      await runCheck(step, place, name, command, { mayBeEmpty: true, runsTests: command === suite, occasion }),
    );
  };
  return findMismatch(checkout, commit, ended, runProbe, (text) => run.warn(text));
}
