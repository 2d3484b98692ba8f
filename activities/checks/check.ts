import { count, lastChars, plainText } from '../../core/text.ts';
import { checkCommand, describeHang } from '../../project/rehearsal.ts';
import { watcherIn } from '../../project/survey/behind.ts';
import type { CheckResult } from '../../store/attempt.ts';
import { digest } from '../../system/disk/digest.ts';
import { redact } from '../../system/secrets.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';
import { describeEnd, runCommand } from './command.ts';
import { passedTests } from './counts.ts';

export const TAIL_CHARACTERS = 6000;
const WATCHER_QUIET_MS = 20_000;

export interface CheckOptions {
  /** A gate may be a test runner with nothing to run yet. */
  mayBeEmpty?: boolean;
  /** It installs. Package managers behave differently in CI, so it is not told that it runs there. */
  isSetup?: boolean;
}

/** Runs a shell command of the user's, once per step and name, and reads what it printed. */
export async function runCheck(
  step: Step,
  workspace: Workspace,
  name: string,
  command: string,
  options: CheckOptions = {},
): Promise<CheckResult> {
  const id = `${name}-${digest(command).slice(0, 6)}`;
  step.emit(`${id}/start`, { type: 'checking', command: command.slice(0, 300) });
  const watcher = watcherIn(command, workspace.workdir);
  const { finished, output, launch } = await runCommand(
    step,
    workspace,
    id,
    options.isSetup ? { argv: ['sh', '-c', command] } : checkCommand(command),
    { quietMs: watcher ? WATCHER_QUIET_MS : undefined },
  );
  const passed = passedTests(output);
  const exitedZero = finished.end === 'exited' && finished.exitCode === 0;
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
        : describeEnd(finished, step.run.options.checkTimeout),
    passed,
    empty,
    durationMs: finished.durationMs,
    output: lastChars(redact(plainText(output.slice(-4 * TAIL_CHARACTERS))).trim(), TAIL_CHARACTERS),
    ...hang,
  };
  const { green, summary, durationMs } = result;
  step.writeLog(`${id}.log`, `$ ${command}\n${plainText(output)}\n[${summary}]\n`);
  step.emit(launch > 1 ? `again-${launch}/${id}` : id, {
    type: 'checked',
    command: command.slice(0, 2000),
    green,
    summary,
    durationMs,
  });
  return result;
}
