import { join } from 'node:path';
import { formatDuration } from '../../core/duration.ts';
import { count, fenced, plain, tail } from '../../core/text.ts';
import { digest } from '../disk/digest.ts';
import { readRange, sizeOf, writeAtomically } from '../disk/files.ts';
import { type Command, confine } from '../process/confine.ts';
import { type Finished, runDurably, wasLaunched } from '../process/durable.ts';
import type { RunRecord } from '../run/record.ts';
import type { Stage } from '../run/stage.ts';
import { passedTests } from './counts.ts';

const TAIL_CHARACTERS = 6000;
const KEPT_BYTES = 512 * 1024;
const MAX_LIVES = 3;

export interface CheckResult {
  command: string;
  green: boolean;
  interrupted: boolean;
  /** Such as `exit 1` or `12 tests passed`. */
  summary: string;
  passed: number | null;
  /** It exited 0, and its runner selected no tests. */
  empty: boolean;
  durationMs: number;
  /** The end of the output, for a red check or a reviewer. */
  output: string;
}

export interface CheckOptions {
  /** A gate may be a test runner with nothing to run yet. */
  mayBeEmpty?: boolean;
  /** Another workspace than the run's own. */
  within?: RunRecord;
}

/** Runs a shell command of the user's, once per step and name, and reads what it printed. */
export async function runCheck(
  stage: Stage,
  name: string,
  command: string,
  options: CheckOptions = {},
): Promise<CheckResult> {
  const id = `${name}-${digest(command).slice(0, 6)}`;
  stage.emit(`${id}/start`, { type: 'checking', command: command.slice(0, 300) });
  const { finished, output } = await runCommand(stage, id, { argv: ['sh', '-c', command] }, { within: options.within });
  const passed = passedTests(output);
  const exitedZero = finished.end === 'exited' && finished.exitCode === 0;
  const empty = exitedZero && passed === 0;
  const result: CheckResult = {
    command,
    green: exitedZero && (!empty || Boolean(options.mayBeEmpty)),
    interrupted: finished.end === 'halt',
    summary: empty
      ? 'it selected no tests'
      : exitedZero && passed
        ? `${count(passed, 'test')} passed`
        : describeEnd(finished, stage),
    passed,
    empty,
    durationMs: finished.durationMs,
    output: tail(plain(output.slice(-4 * TAIL_CHARACTERS)).trim(), TAIL_CHARACTERS),
  };
  const { green, summary, durationMs } = result;
  stage.log(`${id}.log`, `$ ${command}\n${plain(output)}\n[${summary}]\n`);
  stage.emit(id, { type: 'checked', command: command.slice(0, 2000), green, summary, durationMs });
  return result;
}

/** Runs a command to its end, again if it was lost in a crash. `patienceMs` is how long it may outlast a stop. */
export async function runCommand(
  stage: Stage,
  id: string,
  command: Command,
  {
    within,
    patienceMs = 0,
    beforeRerun,
  }: { within?: RunRecord; patienceMs?: number; beforeRerun?: () => Promise<boolean> } = {},
): Promise<{ finished: Finished; output: string }> {
  const { run } = stage;
  for (let life = 1; ; life++) {
    const directory = stage.path(`${id}.${life}`);
    if (!patienceMs && !wasLaunched(directory) && stage.isInterrupted()) {
      return { finished: { end: 'halt', exitCode: null, durationMs: 0 }, output: '' };
    }
    const finished = await runDurably(directory, () => confine(run.home, within ?? run.record, command), {
      timeoutMs: run.options.checkTimeout,
      look: (awakeMs) => (awakeMs >= patienceMs && stage.isInterrupted() ? 'halt' : null),
    });
    if (finished.end === 'lost' && life < MAX_LIVES && ((await beforeRerun?.()) ?? true)) continue;
    const output = [join(directory, 'stdout'), join(directory, 'stderr')].map(trimOutput).join('');
    return { finished, output };
  }
}

/** Cuts a huge output file down to its beginning and end, and gives what is left. */
export function trimOutput(file: string): string {
  const size = sizeOf(file);
  if (size <= 2 * KEPT_BYTES + 1000) return readRange(file, 0, size).toString();
  const gap = Buffer.from(`\n… ${size - 2 * KEPT_BYTES} bytes left out …\n`);
  const kept = Buffer.concat([readRange(file, 0, KEPT_BYTES), gap, readRange(file, -KEPT_BYTES, KEPT_BYTES)]);
  writeAtomically(file, kept);
  return kept.toString();
}

export function describeEnd({ end, exitCode }: Finished, { run }: Stage): string {
  if (end === 'timeout') return `timed out after ${formatDuration(run.options.checkTimeout)}`;
  if (end === 'flood') return 'printed more than 2 GiB';
  return end === 'exited' ? `exit ${exitCode}` : end === 'lost' ? 'killed' : 'interrupted';
}

/** A red check as the next prompt shows it. */
export function explainRed({ command, summary, output }: CheckResult): string {
  return `This check is red (${summary}):\n\n${fenced(command, 'sh')}${output && `\n\nThe end of its output:\n\n${fenced(output)}`}`;
}

/** The same for the same error, whatever the times, addresses and temporary paths in it. Null for a silent check. */
export function signatureOf({ command, output }: CheckResult): string | null {
  const steady = output
    .replace(
      /\d{4}-\d\d-\d\d[T ][\d:._]+Z?|\d\d:\d\d:\d\d|duration_ms:? [\d.]+|[\d.]+ ?(ms|s|seconds)\b|0x[0-9a-f]+|\/tmp\/\S+|node:\d+/gi,
      '',
    )
    .slice(-TAIL_CHARACTERS / 2);
  return output ? digest(`${command}\0${steady}`) : null;
}
