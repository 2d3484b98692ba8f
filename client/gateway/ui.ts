import { createServer, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { messageOf } from '../../core/errors.ts';
import { parseJsonObject } from '../../system/disk/json.ts';
import { HOST } from '../../system/ports.ts';
import { isToken } from '../../system/token.ts';
import { readServer } from '../../worker/server.ts';
import { uiFile } from './ui-files.ts';

// Serves the Temporal UI under `/TOKEN/`. A cookie would not do: browsers send it to every port of 127.0.0.1, and so to
// other users' servers.

/** The links that `ralph status` prints have no token. They work in a browser that has been given it. */
const LOCKED_PAGE = `<!doctype html><meta charset="utf-8"><title>Temporal UI</title>
<p>These runs are private. Run <code>ralph ui</code> to open them.</p>
<script>
  const base = localStorage.ralphBase;
  if (base && /^\\/(namespaces|$)/.test(location.pathname)) location.replace(base + location.pathname + location.search);
</script>`;

const PASSED_HEADERS = ['content-type', 'content-security-policy'];

export function serveUi(home: string): void {
  createServer(async (request, response) => {
    const answered = await answer(home, request).catch((error: unknown) =>
      Response.json({ message: messageOf(error) }, { status: 502 }),
    );
    const headers = [...answered.headers].filter(([name]) => PASSED_HEADERS.includes(name));
    response.writeHead(answered.status, { ...Object.fromEntries(headers), 'referrer-policy': 'no-referrer' });
    response.end(await answered.arrayBuffer().then(Buffer.from, () => ''));
  })
    .on('error', (error) => console.error(`The Temporal UI cannot be served: ${messageOf(error)}`))
    .listen(readServer(home)?.uiPort, HOST);
}

async function answer(home: string, request: IncomingMessage): Promise<Response> {
  const server = readServer(home);
  const [, given = '', path = ''] = /^\/([\w-]*)\/?(.*)$/s.exec(request.url ?? '') ?? [];
  if (!server?.uiToken || !isToken(given, server.uiToken))
    return new Response(LOCKED_PAGE, { status: 401, headers: { 'content-type': 'text/html' } });
  if (!path.startsWith('api/') || path.startsWith('api/v1/settings')) return uiFile(server.uiPort, given, path);
  // The API's definition is large, and most nights nobody opens the UI.
  const { answerHttp } = await import('./http.ts');
  const [status, json] = await answerHttp(home, `${HOST}:${server.port}`, {
    verb: request.method ?? '',
    url: new URL(`http://${HOST}/${path}`),
    body: parseJsonObject(await text(request)) ?? {},
  });
  return Response.json(json, { status });
}
