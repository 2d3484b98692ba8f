import { spawn } from 'node:child_process';
import { text as readAll } from 'node:stream/consumers';
import { UsageError } from '../core/errors.ts';
import { parseJsonObject } from '../system/disk/json.ts';
import type { Launch } from '../system/process/durable.ts';
import { sendSignal } from '../system/process/identity.ts';
import { bridgeCommand } from './acp.ts';
import type { BridgeEvent } from './acp-events.ts';

/** Starts an ACP agent, and gives its name and version. It is sent no prompt, so this costs nothing. */
export async function tryHandshake({ argv, cwd, env }: Launch): Promise<string> {
  const [program = '', ...args] = [...bridgeCommand(), ...argv];
  const bridge = spawn(program, args, { cwd, env, detached: true, stdio: ['ignore', 'pipe', 'ignore'] });
  const event = parseJsonObject<BridgeEvent>(await readAll(bridge.stdout));
  if (bridge.pid) sendSignal(-bridge.pid, 'SIGKILL');
  if (event?.type === 'ready') return event.text.trim();
  throw new UsageError(event?.type === 'refused' ? event.text : 'The command of --acp-cmd could not be started.');
}
