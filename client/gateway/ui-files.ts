import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { createInterface } from 'node:readline';
import { freePort, HOST } from '../../system/ports.ts';
import { obtainTemporal } from '../../worker/program.ts';

// The Temporal UI's pages and scripts are built into the `temporal` program, which serves them only beside an API that
// any web page could reach. So they come from a second server, which is empty and starts when it is first needed.

/** Runs a program until the end of its input, which is when this process ends, in whatever way. */
const WHILE_PARENT_LIVES = 'exec 3<&0; (cat <&3; kill $$) >/dev/null & exec "$@"';

let started: Promise<number> | null = null;

/** One of the UI's files, as it is served under `/TOKEN/`. The second server takes ports above `ownPort`. */
export async function uiFile(ownPort: number, token: string, path: string): Promise<Response> {
  started ??= start(ownPort);
  const file = await fetch(`http://${HOST}:${await started}/${path}`);
  const isPage = file.headers.get('content-type')?.startsWith('text/html') && !path.startsWith('render');
  return isPage ? new Response(pageUnder(token, await file.text()), file) : file;
}

async function start(after: number): Promise<number> {
  const port = await freePort(after + 1);
  const uiPort = await freePort(port + 1);
  const argv = [
    ...[await obtainTemporal(console.error), 'server', 'start-dev', '--log-level', 'error', '--ip', HOST],
    ...['--port', String(port), '--ui-port', String(uiPort)],
  ];
  const server = spawn('/bin/sh', ['-c', WHILE_PARENT_LIVES, 'ralph-ui', ...argv], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  server.once('exit', () => {
    started = null;
  });
  // A port that merely listens may be another user's, whose scripts would then be given the token.
  for await (const line of createInterface(server.stdout)) if (line.includes(`:${uiPort}`)) return uiPort;
  throw new Error('The Temporal UI did not start. The reason is in server/keeper.log of RALPH_HOME.');
}

/**
 * Moves the UI's page under `/TOKEN/`, and has the browser remember that token. `--ui-public-path` would show it to other
 * users as an argument, drop the page's content security policy, and leave summaries blank.
 */
function pageUnder(token: string, html: string): string {
  const page = html
    .replaceAll('"/_app/', `"/${token}/_app/`)
    .replace('base: ""', `base: localStorage.ralphBase = "/${token}"`);
  const script = /<script>(.*?)<\/script>/s.exec(page)?.[1] ?? '';
  return page.replace(/'sha256-[^']+'/, `'sha256-${createHash('sha256').update(script).digest('base64')}'`);
}
