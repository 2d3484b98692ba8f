import { readFileSync, symlinkSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { filesUnder, readText } from '../../system/disk/files.ts';
import { isAlive, plan, ROOT, until, world } from '../support/world.ts';

// The embedded server of one installation is the cluster for the others.
const { repo, cli, env, address, plainTemporal: temporal, root } = world();
const workers = [];
beforeAll(() => cli(['server', 'start']));
afterAll(() => workers.map((worker) => worker.kill('SIGKILL')));

async function startWorker(name, directories, flags, more = {}) {
  const worker = cli(['worker', '--workdir', ...directories, ...flags], {
    env: { RALPH_HOME: join(root, name), TEMPORAL_ADDRESS: address(), WORKER: name, ...more },
  });
  workers.push(worker);
  await new Promise((resolve) => worker.stdout.once('data', resolve));
  return { worker };
}

/** Runs a program against the built library. */
async function library(source, more = {}) {
  const program = `import * as ralph from ${JSON.stringify(join(ROOT, 'dist/index.js'))};\nconsole.log(JSON.stringify(await (async () => {${source}})()));`;
  const own = { ...env, RALPH_HOME: join(root, 'client'), TEMPORAL_ADDRESS: address(), ...more };
  return JSON.parse(
    (await execa(process.execPath, ['--input-type=module', '-e', program], { env: own, extendEnv: false })).stdout,
  );
}

describe.concurrent('a team', () => {
  test('the library starts, watches, signals and gets the result of a run on a cluster', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const options = {
      workdir: r.dir,
      agentCmd: r.agent('hold steered; work'),
      review: 'off',
      maxIterations: 5,
      sleep: '1ms',
    };
    const running = library(
      `const run = await ralph.start(${JSON.stringify(options)}); const seen = [];
      for await (const { event } of ralph.watch(run)) {
        seen.push(event.type);
        if (event.type === 'calling' && event.iteration === 1) {
          await ralph.signal(run, 'steer', { note: 'from the library' });
          (await import('node:fs')).writeFileSync(process.env.OUT + '/go-steered', '');
        }
      }
      return [seen.filter((type) => type === 'recorded').length, (await ralph.result(run)).state];`,
      r.env,
    );
    expect([await running, r.prompts()[1]]).toEqual([[2, 'done'], expect.stringContaining('from the library')]);
  });

  test('a run reaches a cluster that demands a client certificate, and is refused without one', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const pem = (name) => join(r.out, `${name}.pem`);
    const issue = (name, ...more) =>
      execa('openssl', [
        'req',
        '-x509',
        '-newkey',
        'rsa:2048',
        '-nodes',
        '-subj',
        `/CN=${name}`,
        '-keyout',
        pem(`${name}-key`),
        '-out',
        pem(name),
        ...more,
      ]);
    await issue('authority');
    await issue(
      'leaf',
      '-CA',
      pem('authority'),
      '-CAkey',
      pem('authority-key'),
      '-addext',
      'subjectAltName=DNS:cluster.test',
      '-addext',
      'basicConstraints=CA:FALSE',
    );
    const [ca, cert, key] = ['authority', 'leaf', 'leaf-key'].map((name) => readFileSync(pem(name)));
    const proxy = createServer({ ca, cert, key, requestCert: true, ALPNProtocols: ['h2'] }, (socket) => {
      pipeline(socket, connect(Number(address().split(':')[1]), '127.0.0.1'), socket, () => undefined);
    });
    await new Promise((resolve) => proxy.listen(0, '127.0.0.1', resolve));
    Object.assign(r.env, {
      RALPH_HOME: join(r.out, 'home'),
      TEMPORAL_ADDRESS: `127.0.0.1:${proxy.address().port}`,
      TEMPORAL_TLS_SERVER_NAME: 'cluster.test',
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: pem('authority'),
    });
    expect(await r.run('work')).toMatchObject({ code: 1, log: expect.stringContaining('cannot be reached') });
    Object.assign(r.env, { TEMPORAL_TLS_CLIENT_CERT_PATH: pem('leaf'), TEMPORAL_TLS_CLIENT_KEY_PATH: pem('leaf-key') });
    expect((await r.run('work').finally(() => proxy.close())).state).toBe('done');
  });

  test('two workers serve their own workspaces, and refuse other directories and commands in the input', async () => {
    const repos = [1, 2, 3, 4].map(() => repo({ 'PLAN.md': plan(1) }));
    const flags = ['--review', 'off', '--agent-cmd', 'mkdir work; echo $WORKER > work/T1'];
    await Promise.all([
      startWorker('east', [repos[0].dir, repos[1].out], flags),
      startWorker('west', [repos[2].dir], flags),
    ]);
    symlinkSync(repos[3].dir, join(repos[1].out, 'link'));
    const inputs = [...repos.slice(1).map(({ dir }) => ({ workdir: dir })), { workdir: join(repos[1].out, 'link') }];
    const submitted = library(
      `return Promise.all(${JSON.stringify(inputs)}.map(async (input) => ralph.result(await ralph.submit(input))));`,
    );
    const execute = (id, input) =>
      temporal(
        'workflow',
        'execute',
        '-t',
        'ralph',
        '--type',
        'ralphLoop',
        '-w',
        id,
        '--input',
        JSON.stringify({ workdir: repos[0].dir, ...input }),
      );
    expect(await execute('sneaky', { options: { testCmd: 'touch ../pwned' } })).toMatch(
      /cannot come from workflow input/,
    );
    expect(repos[0].has('../pwned')).toBe(false);
    expect(await execute('by hand', {})).toMatch(/"state":"done"/);
    expect((await submitted).map(({ state, reason }) => (state === 'done' ? state : reason.slice(0, 16)))).toEqual([
      'done',
      'done',
      'No worker serves',
      'No worker serves',
    ]);
    expect(repos.map((r) => r.read('work/T1'))).toEqual(['east\n', 'east\n', 'west\n', '']);
  });

  test('terminating a workflow on a long-lived worker ends its agent, stops the run and frees the workspace', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    await startWorker('ending', [r.dir], ['--agent-cmd', r.agent('[ $nth = 1 ] && hold cut; work')], r.env);
    const { workflowId } = await library(`return ralph.submit(${JSON.stringify({ workdir: r.dir })});`);
    await r.reached('cut');
    await temporal('workflow', 'terminate', '-w', workflowId);
    Object.assign(r.env, { RALPH_HOME: join(root, 'ending'), TEMPORAL_ADDRESS: address() });
    await until(async () => (await r.json('status', workflowId)).state !== 'running');
    expect({
      here: (await r.json('status', workflowId)).state,
      elsewhere: await library(`return (await ralph.status('${workflowId}')).state;`),
      agents: r.calls().map(({ pid }) => isAlive(pid)),
      workspace: (await r.json('doctor', '--agent-cmd', 'true')).checks.find(({ part }) => part === 'workspace').ok,
    }).toEqual({ here: 'stopped', elsewhere: 'stopped', agents: [false], workspace: true });
    expect((await r.json('resume', workflowId)).state).toBe('done');
    expect(r.ledger().map(({ outcome }) => outcome)).toEqual(['failed', 'answered', 'answered']);
  });

  test('a long-lived worker sends few heartbeats, and its agent still ends at a stop', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    await startWorker('sparing', [r.dir], ['--agent-cmd', r.agent('hold working')], r.env);
    const { workflowId } = await library(`return ralph.submit(${JSON.stringify({ workdir: r.dir })});`);
    await r.reached('working');
    const { pendingActivities } = JSON.parse(await temporal('workflow', 'describe', '-w', workflowId, '-o', 'json'));
    expect(pendingActivities).toMatchObject([{ activityOptions: { heartbeatTimeout: '30s' } }]);
    const stop = `const run = { workflowId: '${workflowId}' }; await ralph.signal(run, 'stop', { now: true });`;
    expect(await library(`${stop} return (await ralph.result(run)).state;`)).toBe('stopped');
    expect(r.calls().map(({ pid }) => isAlive(pid))).toEqual([false]);
  });

  test('priority decides who gets the free slot, and SIGTERM drains', async () => {
    const [first, low, high] = [1, 2, 3].map(() => repo({ 'PLAN.md': plan(1) }));
    const serve = () =>
      startWorker(
        'solo',
        [first.dir, low.dir, high.dir],
        ['--max-agents', '1', '--review', 'off', '--agent-cmd', first.agent('pwd >> "$OUT/order"; hold $nth; work')],
        first.env,
      );
    const { worker } = await serve();
    const runs = [];
    for (const [r, priority] of [
      [first, 'normal'],
      [low, 'low'],
      [high, 'high'],
    ]) {
      const run = await library(`return ralph.submit(${JSON.stringify({ workdir: r.dir, options: { priority } })});`);
      runs.push(run);
      const logs = () => filesUnder(join(r.dir, 'iterations')).filter((path) => path.endsWith('run.log'));
      await (r === first
        ? first.reached(1)
        : until(() => logs().some((path) => readText(path).includes('free agent slot'))));
    }
    worker.kill('SIGTERM');
    for (const point of [1, 2, 3]) first.release(point);
    expect((await worker).exitCode).toBe(0);
    await serve();
    expect(
      await library(`return Promise.all(${JSON.stringify(runs)}.map(async (run) => (await ralph.result(run)).state));`),
    ).toEqual(['done', 'done', 'done']);
    const caseOf = (path) => /case-\w+/.exec(path)[0];
    expect(first.noted('order').trim().split('\n').map(caseOf)).toEqual([first.dir, high.dir, low.dir].map(caseOf));
  });
});
