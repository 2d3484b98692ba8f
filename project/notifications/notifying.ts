import { UsageError } from '../../core/errors.ts';
import { isDesktop, isWebhook } from '../../core/status/notification.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { isInside } from '../../system/disk/paths.ts';
import { readUserText } from '../../system/disk/user-text.ts';
import { Repo } from '../../system/git/repo.ts';
import { findProgram } from '../../system/process/find.ts';

export const DESKTOP_PROGRAM = process.platform === 'darwin' ? 'osascript' : 'notify-send';

/** Refuses a `--notify` that could tell nobody, or whose URL is about to be committed. No message repeats the URL. */
export async function checkNotifying({ options: { notify = '' }, files, repo: info }: RunDefinition): Promise<void> {
  if (isDesktop(notify) && !findProgram(DESKTOP_PROGRAM))
    throw new UsageError(
      `--notify desktop needs ${DESKTOP_PROGRAM}, which is not on PATH. Install libnotify, or give a URL or a command.`,
    );
  if (!isWebhook(notify)) return;
  if (!URL.canParse(notify.trim().replace(/^\w+\+/, '')))
    throw new UsageError('The URL of --notify is not valid. Copy it again.');
  const file = files.configs.find((path) => isInside(info.root, path) && readUserText(path).includes(notify.trim()));
  const repo = new Repo(info);
  if (!file || info.kind === 'shadow' || !(await repo.uncommitted()).includes(repo.path(file))) return;
  const line =
    readUserText(file)
      .split('\n')
      .findIndex((text) => text.includes(notify.trim())) + 1;
  throw new UsageError(
    `${file}:${line}: this URL is a secret, and git does not ignore this file. Move it to config.yml in RALPH_HOME, or give it with --notify.`,
  );
}
