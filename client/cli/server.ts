import { UsageError } from '../../core/errors.ts';
import { ralphHome } from '../../store/home.ts';
import { ensureServer, holdServer, serverStatus, stopServer } from '../../worker/index.ts';
import { print, printJson } from './output.ts';

export async function server(verb: string, { json }: { json?: boolean }): Promise<number> {
  const home = ralphHome();
  if (verb === 'start') {
    await ensureServer(home, (text) => print(text, 'quiet', process.stderr));
    holdServer(home, Number.POSITIVE_INFINITY);
  } else if (verb === 'stop') await stopServer(home);
  else if (verb !== 'status')
    throw new UsageError(`"${verb}" is not something the server does. Use start, status or stop.`);
  const found = serverStatus(home);
  if (json) printJson(found);
  else
    print(
      found.running
        ? `The embedded server is running at ${found.address}, namespace ${found.namespace}. \`ralph ui\` opens its UI, at ${found.ui}`
        : `The embedded server is ${verb === 'stop' ? 'stopped' : 'not running'}.`,
    );
  return 0;
}
