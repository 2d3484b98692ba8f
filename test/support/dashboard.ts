import { once } from 'node:events';
import { onTestFinished } from 'vitest';

/** Serves the dashboard of a world until the test ends. */
export async function serveDashboard(cli, port = '0', env = {}) {
  const server = cli(['dashboard', '--port', port], { env });
  const [printed] = await once(server.stdout, 'data');
  const stop = () => {
    server.kill();
    return server;
  };
  onTestFinished(stop);
  return { url: new URL(String(printed).trim()), stop };
}
