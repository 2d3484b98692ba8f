import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { NOTIFY_TIMEOUT_MS } from '../../core/options/options.ts';
import { isDesktop, isWebhook, type Notice, webhookRequest, wordsOf } from '../../core/status/notification.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { shipped } from '../../system/disk/shipped.ts';
import { runDurably } from '../../system/process/durable.ts';
import { NO_MARKERS } from '../../system/process/end.ts';
import { secretsInScope } from '../../system/secrets/scope.ts';
import { DESKTOP_PROGRAM } from './notifying.ts';

export interface Delivery {
  /** Tells this notification from the run's others. */
  key: string;
  /** The run's folder, which remembers what was sent to a URL. */
  runFolder: string;
  /** The folder for the process of a command. */
  processFolder: string;
  warn(text: string): void;
}

/** Acts on `--notify` once for each key. A command is the user's own, and runs outside any sandbox. */
export async function deliver(
  { options: { notify }, workdir, files }: RunDefinition,
  unredacted: Notice & { handoff: string[] },
  delivery: Delivery,
): Promise<void> {
  if (!notify) return;
  const notice = secretsInScope().redactAll(unredacted);
  if (isWebhook(notify)) return sendCourier(notify, notice, join(files.logs, 'run.log'), delivery);
  const launch = {
    argv: isDesktop(notify) ? desktopCommand(wordsOf(notice)) : ['sh', '-c', notify],
    cwd: workdir,
    env: process.env,
    stdin: `${JSON.stringify(notice)}\n`,
  };
  const { end, exitCode } = await runDurably(join(delivery.processFolder, `notify-${delivery.key}`), () => launch, {
    timeoutMs: NOTIFY_TIMEOUT_MS,
    poll: () => null,
  });
  if (exitCode !== 0) delivery.warn(`the --notify command failed (${end === 'exited' ? `exit ${exitCode}` : end})`);
}

function sendCourier(url: string, notice: Notice, log: string, { key, runFolder, warn }: Delivery): void {
  const request = webhookRequest(url, notice);
  const courier = spawn(process.execPath, [shipped('dist', 'courier.js')], {
    cwd: runFolder,
    env: { ...process.env, ...NO_MARKERS },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const onError = (): void => warn('the notification could not be sent');
  courier.on('error', onError).unref();
  courier.stdin.on('error', onError).end(JSON.stringify({ request, claim: join(runFolder, `notified-${key}`), log }));
}

/** The words are arguments, so no shell or script reads them as code. `notify-send` would read markup. */
function desktopCommand({ title, text }: { title: string; text: string }): string[] {
  if (process.platform !== 'darwin')
    return [DESKTOP_PROGRAM, '--app-name=ralph', '--', title, text.replaceAll('&', '&amp;').replaceAll('<', '&lt;')];
  const script = ['on run argv', 'display notification (item 2 of argv) with title (item 1 of argv)', 'end run'];
  return [DESKTOP_PROGRAM, ...script.flatMap((line) => ['-e', line]), title, text];
}
