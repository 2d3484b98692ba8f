import { mkdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as z from 'zod';
import type { Equipped } from '../../checkouts/environment/equipping.ts';
import type { Picture } from '../../core/status/events.ts';
import { isWhole } from '../../core/tasks/test-results.ts';
import { count, lastChars, oneLine, plainText } from '../../core/text.ts';
import { checkCommand, describeHang } from '../../project/checks/rehearsal.ts';
import { withoutCachedTests } from '../../project/runners/go.ts';
import { readTests, reportingEnv, withoutNoise } from '../../project/runners/index.ts';
import { withoutProgress } from '../../project/runners/progress.ts';
import { reportersFolder } from '../../project/runners/runner.ts';
import { byTask } from '../../project/runners/task-runners.ts';
import { textBehind, watcherIn } from '../../project/survey/behind.ts';
import type { CheckResult } from '../../store/attempt.ts';
import { ARTIFACTS, storeArtifacts } from '../../store/pictures.ts';
import { storeTests } from '../../store/tests.ts';
import type { CommandSpec, Place } from '../../system/confinement.ts';
import { digest } from '../../system/disk/digest.ts';
import { redact } from '../../system/secrets.ts';
import type { Step } from '../step/step.ts';
import { describeEnd, describeFailedSetup, runCommand } from './command.ts';
import { passedTests } from './counts.ts';
import type { Lease } from './lease.ts';
import { PORT_IS_TAKEN, turnsOf } from './turns.ts';

export const TAIL_CHARACTERS = 6000;
const WATCHER_QUIET_MS = 20_000;

export interface CheckOptions {
  /** A gate may be a test runner with nothing to run yet. */
  mayBeEmpty?: boolean;
  /** It installs. Package managers behave differently in CI, so it is not told that it runs there. */
  isSetup?: boolean;
  /** It is the test command. */
  runsTests?: boolean;
  env?: Record<string, string | undefined>;
  /** It runs on other code than the work's, which these words name. A red result is then no failure. */
  occasion?: string;
  /** An agent may run the same tests meanwhile, as in a build. */
  takesTurns?: boolean;
}

/** Runs a shell command of the user's, once per step and name, and reads what it printed. */
export async function runCheck(
  step: Step,
  where: Place | Lease,
  name: string,
  command: string,
  options: CheckOptions = {},
): Promise<CheckResult> {
  const { child, job } = step.run.definition;
  const runAs = (suffix: string): Promise<CheckResult> => runOnce(step, where, name + suffix, command, options);
  if (options.isSetup || !(child || job.build || options.takesTurns)) return runAs('');
  const { checks, agents, loners } = turnsOf(step.run);
  const first = await checks.take(step, loners.has(command), () => runAs(''));
  if (!first.isPortTaken) return first;
  loners.add(command);
  step.logDecision(`${name}-alone`, `\`${oneLine(command, 100)}\` found its port taken, so it runs again alone`);
  const second = await checks.take(step, true, () => runAs('-alone'));
  // An agent may be running the same tests.
  return second.isPortTaken ? agents.take(step, true, () => checks.take(step, true, () => runAs('-quiet'))) : second;
}

async function runOnce(
  step: Step,
  where: Place | Lease,
  name: string,
  command: string,
  options: CheckOptions = {},
): Promise<CheckResult> {
  const id = `${name}-${digest(command).slice(0, 6)}`;
  const place = 'checkout' in where ? where.checkout : where;
  let failedSetup = null as Equipped['failure'];
  const start = async (): Promise<boolean> => {
    failedSetup = 'checkout' in where ? await where.ready() : null;
    if (!failedSetup) step.emit(`${id}/start`, { type: 'checking', command: command.slice(0, 300) });
    return !failedSetup;
  };
  const about = (): AboutCommand => ({ text: textBehind(command, place.workdir), workdir: place.workdir });
  // A checkout may not have its files yet.
  const watcher = watcherIn(command, step.run.definition.workdir);
  let tests = null as { id: string; passed: number; failed: number; hasWhole: boolean } | null;
  let pictures = [] as Picture[];
  const spec = (directory: string): CommandSpec => specOf(place, command, about(), directory, options);
  const {
    finished,
    output: whole,
    launch,
    failure,
    serviceLogs,
  } = await runCommand(step, place, id, spec, {
    // The gates that the engine has found by itself are linters.
    hasServices: !options.isSetup && !step.run.definition.learned.gates.includes(command),
    quietMs: watcher ? WATCHER_QUIET_MS : undefined,
    beforeLaunch: start,
    async beforeTrim(directory) {
      pictures = options.occasion ? [] : storeArtifacts(step.run, join(directory, ARTIFACTS));
      if (!options.isSetup) tests = await testsOf(step, place, about(), directory, Boolean(options.runsTests));
    },
  });
  if (failedSetup) {
    const notRun = { green: false, passed: null, empty: false, durationMs: 0, isSetup: true };
    return {
      ...failedSetup,
      ...notRun,
      command,
      summary: 'its set-up failed',
      breaks: `The ${describeFailedSetup(failedSetup)}`,
    };
  }
  const text = plainText(whole);
  const counted = (): number | null => passedTests(byTask(text).flat().join('\n'));
  // A file that passes as a whole may hold any number of tests.
  const passed = tests ? tests.passed || (tests.hasWhole ? counted() || null : 0) : counted();
  const exitedZero = finished.end === 'exited' && finished.exitCode === 0;
  // Where a command hangs, its progress shows how far it got.
  const isCut = finished.end === 'exited' && !exitedZero && (tests || text.length > TAIL_CHARACTERS);
  const shown = isCut ? withoutProgress(text) : text;
  const output = tests ? withoutNoise(shown) : shown;
  const empty = exitedZero && passed === 0;
  const hang = finished.end === 'timeout' ? describeHang(watcher, output, step.run.options.checkTimeout) : null;
  const result: CheckResult = {
    command,
    green: exitedZero && (!empty || Boolean(options.mayBeEmpty)),
    interrupted: finished.end === 'halt',
    summary: empty
      ? 'it selected no tests'
      : exitedZero && passed
        ? `${count(passed, 'test')} passed`
        : `${describeEnd(finished, step.run.options.checkTimeout)}${tests?.failed ? `, ${count(tests.failed, 'test')} failed` : ''}`,
    passed,
    empty,
    durationMs: finished.durationMs,
    output: lastChars(redact(output.slice(-4 * TAIL_CHARACTERS)).trim(), TAIL_CHARACTERS),
    ...hang,
    ...(failure && { summary: failure.why, output: failure.log }),
    ...(serviceLogs && !failure && { serviceLogs }),
    ...(pictures.length > 0 && { pictures }),
    ...(!exitedZero && PORT_IS_TAKEN.test(whole) && { isPortTaken: true }),
    ...(tests && { tests: tests.id }),
  };
  const { green, summary, durationMs } = result;
  const logs = failure?.log ?? serviceLogs;
  step.writeLog(`${id}.log`, `$ ${command}\n${text}${logs ? `\n${logs}` : ''}\n[${summary}]\n`);
  const key = launch > 1 ? `again-${launch}/${id}` : id;
  if (options.occasion)
    step.emit(key, {
      type: 'activity',
      text: `${options.occasion}: ${oneLine(command, 100)} ${green ? 'passes' : 'fails'} (${summary})`,
    });
  else
    step.emit(key, {
      type: 'checked',
      command: command.slice(0, 2000),
      green,
      summary,
      durationMs,
    });
  return result;
}

type AboutCommand = { text: string; workdir: string };

function specOf(
  { confinement, env: own }: Place,
  command: string,
  about: AboutCommand,
  directory: string,
  options: CheckOptions,
): CommandSpec {
  const { argv, env } = checkCommand(command);
  if (options.isSetup) return { argv, env: options.env };
  // A container can reach neither the reporters nor their reports. Its tests are read from what it prints.
  if (confinement.kind === 'devcontainer') return { argv, env: { ...env, ...withoutCachedTests(directory) } };
  const reports = join(directory, 'reports');
  const artifacts = join(directory, ARTIFACTS);
  for (const folder of [reports, artifacts]) mkdirSync(folder, { recursive: true });
  const reporting = reportingEnv({ ...about, reports, env: { ...process.env, ...own, ...options.env } });
  return {
    argv,
    env: { ...env, ...options.env, ...reporting, RALPH_ARTIFACTS: artifacts },
    reads: [reportersFolder()],
    writes: [reports, artifacts],
  };
}

const readingSchema = z
  .object({ id: z.string(), passed: z.number(), failed: z.number(), hasWhole: z.boolean() })
  .nullable();

/** Reads and stores the names of a check's tests, once: its output is then cut, and its report files may be removed. */
async function testsOf(
  step: Step,
  { repo }: Place,
  about: AboutCommand,
  directory: string,
  runsTests: boolean,
): Promise<z.infer<typeof readingSchema>> {
  const name = `${basename(directory)}.tests`;
  const cached = step.cached(name, readingSchema);
  if (cached) return cached.value;
  const [output, reports] = [join(directory, 'stdout'), join(directory, 'reports')];
  const startedAt = statSync(join(directory, 'pid')).mtimeMs;
  const results = await readTests({ ...about, output, reports, startedAt, repo, runsTests });
  if (!results) return null;
  const passed = results.passed.filter((one) => !isWhole(one)).length;
  const reading = {
    id: storeTests(step.run, results),
    passed,
    failed: results.failed.length,
    hasWhole: passed < results.passed.length,
  };
  step.cache(name, reading);
  return reading;
}
