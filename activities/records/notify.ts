import { spawn } from 'node:child_process';
import { join } from 'node:path';
import {
  isDesktop,
  isWebhook,
  type Notice,
  type WebhookRequest,
  webhookRequest,
  wordsOf,
} from '../../core/notification.ts';
import { NOTIFY_TIMEOUT_MS } from '../../core/options.ts';
import type { RunStatus } from '../../core/status.ts';
import { toTaskSummary } from '../../core/task.ts';
import { DESKTOP_PROGRAM } from '../../project/notifying.ts';
import { type RunDefinition, readDefinition } from '../../store/definition.ts';
import type { Facts } from '../../store/facts.ts';
import { tasksToShow } from '../../store/tasks.ts';
import { knownFailuresOf } from '../../store/tests.ts';
import { shipped } from '../../system/disk/shipped.ts';
import { runDurably } from '../../system/process/durable.ts';
import { NO_MARKERS } from '../../system/process/end.ts';
import { redact } from '../../system/secrets.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';

/** Acts on `--notify` once for each `key`. A command is the user's own, and runs outside any sandbox. */
export async function notify(
  step: Step,
  notice: Notice & { handoff: string[] },
  key: string,
  definition = step.run.definition,
): Promise<void> {
  const { options, origin } = definition;
  if (!options.notify) return;
  if (isWebhook(options.notify))
    return sendCourier(
      step,
      webhookRequest(options.notify, JSON.parse(redact(JSON.stringify(notice)))),
      key,
      definition,
    );
  const launch = {
    argv: isDesktop(options.notify) ? desktopCommand(wordsOf(notice)) : ['sh', '-c', options.notify],
    cwd: origin,
    env: process.env,
    stdin: `${JSON.stringify(notice)}\n`,
  };
  const { end, exitCode } = await runDurably(step.path(`notify-${key}`), () => launch, {
    timeoutMs: NOTIFY_TIMEOUT_MS,
    poll: () => null,
  });
  if (exitCode !== 0) step.run.warn(`the --notify command failed (${end === 'exited' ? `exit ${exitCode}` : end})`);
}

function sendCourier({ run }: Step, request: WebhookRequest, key: string, { files }: RunDefinition): void {
  const claim = join(run.directory, `notified-${key}`);
  const courier = spawn(process.execPath, [shipped('dist', 'courier.js')], {
    cwd: run.directory,
    env: { ...process.env, ...NO_MARKERS },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const onError = (): void => run.warn('the notification could not be sent');
  courier.on('error', onError).unref();
  courier.stdin.on('error', onError).end(JSON.stringify({ request, claim, log: join(files.logs, 'run.log') }));
}

/** The words are arguments, so no shell or script reads them as code. `notify-send` would read markup. */
function desktopCommand({ title, text }: { title: string; text: string }): string[] {
  if (process.platform !== 'darwin')
    return [DESKTOP_PROGRAM, '--app-name=ralph', '--', title, text.replaceAll('&', '&amp;').replaceAll('<', '&lt;')];
  const script = ['on run argv', 'display notification (item 2 of argv) with title (item 1 of argv)', 'end run'];
  return [DESKTOP_PROGRAM, ...script.flatMap((line) => ['-e', line]), title, text];
}

/** Tells the person of trouble that does not end the run. A component speaks in its build's name. */
export async function alert(
  { run, step, facts }: { run: Run; step: Step; facts: Readonly<Facts> },
  brief: Omit<RunStatus, 'tasks'>,
  key: string,
): Promise<void> {
  const { child } = run.definition;
  const whole = child ? readDefinition(run.home, child.build) : run.definition;
  run.warn(brief.reason);
  const status: RunStatus = {
    ...brief,
    name: whole.name,
    workflowId: whole.workflowId,
    tasks: (tasksToShow(run, facts) ?? []).map(toTaskSummary),
  };
  await notify(step, { ...status, knownFailures: knownFailuresOf(run, facts), handoff: [] }, key, whole);
}
