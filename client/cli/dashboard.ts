import { once } from 'node:events';
import { UsageError } from '../../core/errors.ts';
import { dashboard as serve } from '../dashboard/server.ts';
import { print } from './output.ts';

const USUAL_PORT = 7257;

export async function dashboard({ port }: { port?: string }): Promise<number> {
  if (port !== undefined && !(/^\d{1,5}$/.test(port) && Number(port) < 65_536))
    throw new UsageError('--port takes a number from 0 to 65535.');
  // A port that stays the same lets an open page pick up again.
  const { url, close } = await (port
    ? serve({ port: Number(port) })
    : serve({ port: USUAL_PORT }).catch(() => serve()));
  print(url);
  print(
    'Whoever has this address can steer and resume your runs. Ctrl-C ends the dashboard, and no run.',
    'quiet',
    process.stderr,
  );
  await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  await close();
  return 0;
}
