import { count, plainText, tail } from '../../core/text.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { digest } from '../../system/disk/digest.ts';
import type { Stage } from '../step/step.ts';
import { describeEnd, runCommand } from './command.ts';
import { passedTests } from './counts.ts';

export const TAIL_CHARACTERS = 6000;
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
  within?: RunDefinition;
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
    output: tail(plainText(output.slice(-4 * TAIL_CHARACTERS)).trim(), TAIL_CHARACTERS),
  };
  const { green, summary, durationMs } = result;
  stage.writeLog(`${id}.log`, `$ ${command}\n${plainText(output)}\n[${summary}]\n`);
  stage.emit(id, { type: 'checked', command: command.slice(0, 2000), green, summary, durationMs });
  return result;
}
