import { cpSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { filesUnder } from '../../system/disk/files.ts';
import { ROOT, world, writeFiles } from '../support/world.ts';

// What earlier releases stored must go on working.
const { repo, home } = world();
Runtime.install({ logger: new DefaultLogger('ERROR') });
const workflowBundle = { codePath: join(ROOT, 'dist', 'workflows.js') };
const recorded = (kind) =>
  filesUnder(join(ROOT, 'test', 'recorded'))
    .filter((path) => basename(path).startsWith(kind))
    .map((path) => [`${basename(dirname(path))} ${basename(path)}`, path]);
const read = (path) => JSON.parse(gunzipSync(readFileSync(path)).toString());

/** For each stored run: how it reads, and how it ends. `calls` counts those from before it was stored too. */
const STORED = {
  'stored-run': { before: { state: 'stopped', iterations: 2 }, iterations: 3, commits: 2, calls: 5 },
  'stored-killed': { before: { state: 'running', iterations: 2 }, iterations: 2, commits: 2, calls: 5 },
  'stored-escalated': { before: { state: 'escalated', iterations: 2 }, iterations: 3, commits: 2, calls: 5 },
  'stored-building': { before: { state: 'running', iterations: 2 }, iterations: 2, commits: 2, calls: 5 },
};

function unpack(path) {
  const { key, files } = read(path);
  const r = repo({}, { git: false });
  const content = ({ text, base64 }) =>
    text?.replaceAll('/OUT', r.out).replaceAll('/RALPH_HOME', home) ?? Buffer.from(base64, 'base64');
  writeFiles(r.out, Object.fromEntries(Object.entries(files).map(([name, file]) => [name, content(file)])));
  cpSync(join(r.out, 'run'), join(home, 'runs', key), { recursive: true });
  return { r, key };
}

test("a person's edit to a file of the unfinished work stays theirs", async () => {
  const { r, key } = unpack(join(ROOT, 'test/recorded/0.2.0/stored-run.json.gz'));
  r.write({ half: 'mine' });
  const { state, log } = await r.json('resume', key);
  expect([state, r.read('half'), r.git('show', `ralph/${key}:half`)], log).toEqual(['escalated', 'mine', '']);
  await r.ralph('stop', key);
  expect((await r.ralph('clean', key, '--yes')).exitCode).toBe(0);
});

test.for(recorded('stored'))('%s opens and resumes', async ([, path]) => {
  const { before, ...after } = STORED[basename(path, '.json.gz')];
  const { r, key } = unpack(path);
  // From 0.3.0 on, the files of a call in hand are in a checkout, and a recording has none.
  const hasCheckout = !/\/0\.[12]\.0\//.test(path);
  const partialWork = hasCheckout && before.state === 'running' ? '' : 'half';
  expect(await r.json('status', key)).toMatchObject(before);
  const { state, iterations, log } = await r.json('resume', key);
  expect(
    {
      state,
      iterations,
      commits: r.subjects().filter((subject) => !/record the progress/i.test(subject)).length,
      calls: r.calls().length,
      ledger: r.ledger().length + r.ledger('ralph/COSTS.jsonl').length,
      partialWork: r.git('ls-files', 'half'),
      dirt: r.dirt(),
    },
    log,
  ).toEqual({ state: 'done', ...after, ledger: after.calls, partialWork, dirt: '' });
});

test('a file from a newer release is refused by name, and input that is no run fails cleanly', async () => {
  writeFiles(home, { 'runs/future/run.json': '{"version": 3}' });
  expect((await repo({}).json('status')).log).toMatch(/future\/run\.json has format 3/);

  const server = await TestWorkflowEnvironment.createLocal({
    server: { executable: { type: 'existing-path', path: process.env.RALPH_TEMPORAL_BIN } },
  });
  const worker = await Worker.create({ connection: server.nativeConnection, taskQueue: 'q', workflowBundle });
  const results = await worker
    .runUntil(
      Promise.all(
        [[], ['text'], [{ workdir: 'relative' }]].map((args, index) =>
          server.client.workflow.execute('ralphLoop', { taskQueue: 'q', workflowId: `w${index}`, args }),
        ),
      ),
    )
    .finally(() => server.teardown());
  expect(results).toMatchObject(Array(3).fill({ state: 'failed', reason: expect.stringContaining('"workdir"') }));
});
