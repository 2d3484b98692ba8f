import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { ralphHome } from '../../store/home.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { clusterAddress } from '../../system/temporal-profile.ts';
import { ensureServer, holdServer, ownersLink, uiLink } from '../../worker/index.ts';
import { requireLocal } from '../runs.ts';
import { isTerminal, print } from './output.ts';

const HOLD_MS = 3_600_000;

export async function ui(name: string | undefined): Promise<number> {
  const home = ralphHome();
  const definition = name ? requireLocal(name).definition : null;
  const external = Boolean(definition ? definition.cluster : clusterAddress());
  if (!external) {
    await ensureServer(home, (text) => print(text, 'quiet', process.stderr));
    holdServer(home, HOLD_MS);
  }
  const page = uiLink(home, external, definition?.workflowId);
  if (!page) throw new UsageError("Set TEMPORAL_UI_URL to the address of your cluster's UI.");
  const link = external ? page : await ownersLink(home, page);
  print(link);
  // Without a browser, the printed link is the answer.
  if (isTerminal(process.stdout)) openInBrowser(external ? link : pageLeadingTo(home, link));
  return 0;
}

/** Other users can read a browser's arguments, so it is given a file of the owner's, which leads on to the token. */
function pageLeadingTo(home: string, link: string): string {
  const file = join(home, 'open-ui.html');
  writeAtomically(file, `<!doctype html><meta http-equiv="refresh" content="0; url=${link}">\n`, { flush: false });
  return file;
}

function openInBrowser(target: string): void {
  spawn(process.platform === 'darwin' ? 'open' : 'xdg-open', [target], { detached: true, stdio: 'ignore' })
    .on('error', () => undefined)
    .unref();
}
