import { execa } from 'execa';
import { ralphHome } from '../../store/home.ts';
import { ensureServer, obtainTemporal } from '../../worker/index.ts';
import { serveGrpc } from '../gateway/grpc.ts';
import { print } from './output.ts';

export async function temporal(args: string[]): Promise<number> {
  const home = ralphHome();
  const say = (text: string): void => print(text, 'quiet', process.stderr);
  const gateway = await serveGrpc(home, await ensureServer(home, say));
  // The person's own settings, also those under HOME, may name another cluster.
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('TEMPORAL_'))),
    HOME: home,
    TEMPORAL_ADDRESS: gateway.address,
    TEMPORAL_CONFIG_FILE: '/dev/null',
    // It is no argument, since other users can read those.
    TEMPORAL_GRPC_META_AUTHORIZATION: gateway.token,
  };
  const options = { env, extendEnv: false, stdio: 'inherit', reject: false } as const;
  const { exitCode = 1 } = await execa(await obtainTemporal(say), args, options).finally(gateway.close);
  return exitCode;
}
