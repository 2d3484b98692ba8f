import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { fetchOutside } from '../../system/http.ts';
import { externalCluster } from '../../worker/cluster.ts';
import { download } from '../../worker/program.ts';
import { writeFiles } from '../support/world.ts';

const root = mkdtempSync(join(tmpdir(), 'ralph-test-'));
afterAll(() => rmSync(root, { recursive: true }));
afterEach(() => vi.unstubAllEnvs());

test('without /proc, a process is known again from a shell in another time zone, and by what 0.1.0 stored', async () => {
  vi.stubEnv('RALPH_WITHOUT_PROC', '1');
  vi.resetModules();
  const { identify, isRunning } = await import('../../system/process/identity.ts');
  vi.stubEnv('TZ', 'JST-9');
  const id = identify(process.pid);
  vi.stubEnv('TZ', 'EST5');
  const asReleased = execFileSync('ps', ['-o', 'lstart=', '-p', String(process.pid)], { encoding: 'utf8' });
  expect({
    elsewhere: isRunning(id),
    released: isRunning({ ...id, started: asReleased.trim().replace(/\s+/g, ' ') }),
    reused: isRunning({ ...id, started: 'Mon Jan 1 00:00:00 2001' }),
  }).toEqual({ elsewhere: true, released: true, reused: false });
});

test('a downloaded server is kept only if it has the checksum', async () => {
  writeFiles(root, { 'release/temporal': '#!/bin/sh\n', 'cache/.keep': '' });
  const archive = execFileSync('tar', ['-cz', 'temporal'], { cwd: join(root, 'release') });
  const server = createServer((_, response) => response.end(archive)).unref();
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const [url, cache] = [`http://127.0.0.1:${server.address().port}`, join(root, 'cache')];
  await expect(download(url, '0'.repeat(64), cache)).rejects.toThrow('checksum');
  expect(readdirSync(cache)).toEqual(['.keep']);
  await download(url, createHash('sha256').update(archive).digest('hex'), cache);
  expect(readFileSync(join(cache, 'temporal'), 'utf8')).toBe('#!/bin/sh\n');
});

test('a request to another machine goes through the proxy, and one to this machine does not', async () => {
  const asked = [];
  const server = createServer((_, response) => response.end('direct')).unref();
  server.on('connect', (request, socket) => {
    asked.push(request.url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.once('data', () => socket.end('HTTP/1.1 200 OK\r\ncontent-length: 7\r\n\r\nproxied'));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const own = `http://127.0.0.1:${server.address().port}`;
  vi.stubEnv('http_proxy', own);
  vi.stubEnv('no_proxy', '');
  const bodies = [];
  for (const url of ['http://hooks.invalid/x', own]) bodies.push(await (await fetchOutside(url, {})).text());
  expect([bodies, asked]).toEqual([['proxied', 'direct'], ['hooks.invalid:80']]);
});

test('a profile in temporal.toml names the cluster only when it is asked for, and variables override it', () => {
  const profiles = `[profile.default]\naddress = "job:7233"\n\n[profile.cloud]\naddress = "a.b.tmprl.cloud:7233"\nnamespace = "a.b"\napi_key = "k"\n[profile.cloud.grpc_meta]\nx-team = "shop"\n`;
  writeFiles(root, {
    'temporalio/temporal.toml': `\uFEFF${profiles.replaceAll('\n', '\r\n')}`,
    'broken.toml': '[profile.default]\napi_key = secret\n',
  });
  const file = join(root, 'temporalio/temporal.toml');
  expect(externalCluster({ XDG_CONFIG_HOME: root })).toBeNull();
  expect(externalCluster({ TEMPORAL_CONFIG_FILE: file })?.connection).toEqual({ address: 'job:7233' });
  expect(externalCluster({ XDG_CONFIG_HOME: root, TEMPORAL_PROFILE: 'default' })?.heartbeatMs).toBe(400);
  expect(() => externalCluster({ TEMPORAL_ADDRESS: 'a:1', TEMPORAL_TLS: 'True' })).toThrow('true or false');
  expect(
    externalCluster({ TEMPORAL_CONFIG_FILE: file, TEMPORAL_PROFILE: 'cloud', TEMPORAL_NAMESPACE: 'other' }),
  ).toMatchObject({
    namespace: 'other',
    heartbeatMs: 30_000,
    connection: { apiKey: 'k', tls: true, metadata: { 'x-team': 'shop' } },
  });
  expect(() => externalCluster({ TEMPORAL_CONFIG_FILE: file, TEMPORAL_PROFILE: 'prod' })).toThrow(/'prod' not found/);
  expect(() => externalCluster({ TEMPORAL_CONFIG_FILE: join(root, 'broken.toml') })).toThrow(
    /^(?![\s\S]*secret).*broken.toml:2/,
  );
});
