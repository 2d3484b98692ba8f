import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { codeOf, messageOf, UsageError } from '../../core/errors.ts';
import { makeHome, ralphHome } from '../../store/home.ts';
import { readText } from '../../system/disk/files.ts';
import { parseJsonObject } from '../../system/disk/json.ts';
import { withLock } from '../../system/process/lock.ts';
import { isToken, newToken } from '../../system/token.ts';
import { ACTIONS } from './actions.ts';
import { listFrame, runFrame, script } from './frame.ts';
import { Runs } from './runs.ts';

const MOST_BODY_BYTES = 64 * 1024;
const SENT_FORMS_KEPT = 200;

export interface Dashboard {
  /** It holds the token, so whoever has it can steer and resume. */
  url: string;
  close(): Promise<void>;
}

type Answer = [status: number, type: 'text/plain' | 'text/html' | 'application/json', body: string];

const refuse = (status: number, text: string): Answer => [status, 'text/plain', text];
const sha256 = (text: string): Buffer => createHash('sha256').update(text).digest();

/** Serves the live page of all runs on loopback. With port 0, the system chooses one. */
export async function dashboard({ port = 0 }: { port?: number } = {}): Promise<Dashboard> {
  const home = ralphHome();
  const token = await tokenOf(home);
  const runs = new Runs(home, token);
  const sentForms = new Map<unknown, Promise<string>>();
  const policy = `default-src 'none'; script-src 'sha256-${sha256(script()).toString('base64')}'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'`;

  async function answer(request: IncomingMessage): Promise<Answer> {
    const { host = '', origin, authorization } = request.headers;
    // A page elsewhere can have its own name point at this machine. A tunnel may change the port.
    if (!/^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i.test(host))
      return refuse(403, 'The dashboard answers only as localhost.');
    if (origin !== undefined && origin !== `http://${host}`)
      return refuse(403, 'Another site may not use the dashboard.');
    const url = new URL(`http://localhost${request.url?.startsWith('/') ? request.url : '/'}`);
    const given = authorization?.replace(/^Bearer /, '') ?? url.searchParams.get('token') ?? '';
    if (!isToken(given, token)) return refuse(401, 'Open the address that `ralph dashboard` printed.');
    const [, key, part = ''] = /^(?:\/runs\/(\w[\w.-]*))?\/?([\w.-]*)$/.exec(url.pathname) ?? [null, undefined, '?'];
    const run = key ? runs.find(key) : null;
    if (key && !run) return refuse(404, 'There is no such run. It may have been cleaned up.');
    const act = ACTIONS.get(part);
    if (run && act && request.method === 'POST') {
      const values = parseJsonObject(await bodyOf(request));
      const id = values?.id && `${key} ${values.id}`;
      const result = sentForms.get(id) ?? act(run, values);
      if (id) sentForms.set(id, result);
      result.catch(() => sentForms.delete(id));
      if (sentForms.size > SENT_FORMS_KEPT) sentForms.delete(sentForms.keys().next().value);
      return [200, 'text/plain', await result];
    }
    if (request.method !== 'GET') return refuse(405, 'That cannot be done here.');
    if (part === '') return [200, 'text/html', run ? runFrame(token) : listFrame()];
    if (part === 'live')
      return [
        200,
        'application/json',
        JSON.stringify(run ? await runs.live(run, url.searchParams.get('since')) : runs.list()),
      ];
    const body = run && (await runs.body(run, part));
    return typeof body === 'string' ? [200, 'text/html', body] : refuse(404, 'There is no such page.');
  }

  const server = createServer(async (request, response) => {
    const [status, type, body] = await answer(request).catch((error: unknown) =>
      refuse(error instanceof UsageError ? 409 : 500, messageOf(error)),
    );
    response
      .writeHead(status, {
        'content-type': `${type}; charset=utf-8`,
        'content-security-policy': policy,
        'cache-control': 'no-store',
        'referrer-policy': 'same-origin',
        'x-content-type-options': 'nosniff',
      })
      .end(body);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error: unknown) => {
    const why = codeOf(error) === 'EADDRINUSE' ? 'it is in use' : messageOf(error);
    throw new UsageError(`The dashboard cannot have port ${port}: ${why}. Choose another with --port.`);
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

/** The token is kept, so that an open page picks up again when the dashboard is started anew. */
function tokenOf(home: string): Promise<string> {
  makeHome(home);
  const file = join(home, 'dashboard-token');
  return withLock(`${file}.lock`, () => {
    if (!/^[\w-]{32}$/.test(readText(file))) {
      rmSync(file, { force: true });
      writeFileSync(file, newToken(), { mode: 0o600 });
    }
    return readText(file);
  });
}

async function bodyOf(request: IncomingMessage): Promise<string> {
  let body = '';
  for await (const chunk of request.setEncoding('utf8')) {
    body += chunk;
    if (body.length > MOST_BODY_BYTES) throw new UsageError('That request is too long.');
  }
  return body;
}
