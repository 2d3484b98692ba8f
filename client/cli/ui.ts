import { spawn } from 'node:child_process';
import { UsageError } from '../../core/errors.ts';
import { ralphHome } from '../../store/home.ts';
import { clusterAddress } from '../../system/temporal-profile.ts';
import { ensureServer, holdServer, uiLink } from '../../worker/index.ts';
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
  const link = uiLink(home, external, definition?.workflowId);
  if (!link) throw new UsageError("Set TEMPORAL_UI_URL to the address of your cluster's UI.");
  print(link);
  // Without a browser, the printed link is the answer.
  if (isTerminal(process.stdout))
    spawn(process.platform === 'darwin' ? 'open' : 'xdg-open', [link], { detached: true, stdio: 'ignore' })
      .on('error', () => undefined)
      .unref();
  return 0;
}
