import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, copyFileSync, mkdirSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { hasBrowser, launchBrowser } from '../support/browser.ts';
import { plainPayload, strangerAt } from '../support/stranger.ts';
import { CLI, hasSandbox, plan, until, world, writeFiles } from '../support/world.ts';

const { repo, root, home, env, cli, temporal, plainTemporal, address, killWorker, serverPid } = world();
const PLAN = { 'PLAN.md': plan(1).replace('Make part 1', 'Buy the ring') };
const signalArguments = (workflowId, name, input) => [
  ...['workflow', 'signal', '-w', workflowId, '--name', name],
  ...(input ? ['--input', JSON.stringify(input)] : []),
];
const refusals = (r) => r.log().match(/was refused/g)?.length ?? 0;
const notesIn = (r) => r.prompts().map((prompt) => prompt.match(/^- (mine|theirs)/gm)?.join() ?? '');
/** The text of a CLI's JSON, with all its base64 decoded. */
const decoded = (json) => json.replace(/"([\w+/]{8,}=*)"/g, (all, text) => all + Buffer.from(text, 'base64'));

// The person has made the folder, to write config.yml into it, and others can reach it.
mkdirSync(home, { mode: 0o755 });
chmodSync(root, 0o755);
const NOBODY = { uid: 65_534, gid: 65_534, cwd: '/', env: { HOME: '/' }, extendEnv: false, reject: false, all: true };

/** Of the server's ports, the one that answers for Temporal's HTTP API, whose number the server chooses itself. */
async function httpApiPort() {
  const { stdout } = await execa('lsof', ['-nP', '-a', '-p', serverPid(), '-iTCP', '-sTCP:LISTEN', '-Fn']);
  const answers = async ([, port]) => {
    const text = await (
      await fetch(`http://127.0.0.1:${port}/api/v1/namespaces`, { signal: AbortSignal.timeout(20_000) })
    ).text();
    return text.startsWith('{') ? port : Promise.reject();
  };
  return Promise.any([...stdout.matchAll(/:(\d+)$/gm)].map(answers));
}

describe('a run is its owner’s', () => {
  test.skipIf(process.getuid() !== 0)('another Unix user can neither read it nor instruct it', async () => {
    const r = repo(PLAN);
    chmodSync(r.out, 0o755);
    const { workflowId } = await r.run('told mine && work; true', '--max-failures', '1');
    const program = join(r.out, 'temporal');
    copyFileSync(env.RALPH_TEMPORAL_BIN, program);
    const theirs = async (...args) =>
      (await execa(program, [...args, '--address', address(), '-o', 'json'], NOBODY)).all;
    const seen = [
      await theirs('workflow', 'list'),
      await theirs('workflow', 'describe', '-w', workflowId),
      await theirs('workflow', 'show', '-w', workflowId),
      await theirs('workflow', 'query', '-w', workflowId, '--type', 'status'),
      await theirs('workflow', 'query', '-w', workflowId, '--type', '__temporal_workflow_metadata'),
    ].join();
    expect(seen).toContain('ACTIVITY_TASK_SCHEDULED');
    expect(decoded(seen).match(/the ring|work\/T1|case-/g)).toBeNull();

    await theirs(...signalArguments(workflowId, 'steer', 'theirs'));
    await theirs(...signalArguments(workflowId, 'resume'));
    await theirs(...signalArguments(workflowId, 'escalate', { model: 'dear' }));
    await theirs(...signalArguments(workflowId, 'stop'));
    await theirs('workflow', 'update', 'execute', '-w', workflowId, '--name', 'skip', '--input', '"T1"');
    await until(() => refusals(r) === 5);
    expect(await r.json('status', workflowId)).toMatchObject({ state: 'escalated', tasks: [{ status: 'blocked' }] });

    const report = (await r.ralph('report')).stdout;
    const read = async (path) => (await execa('/bin/cat', [path], NOBODY)).all;
    expect(await read(join(r.dir, 'PLAN.md'))).toContain('the ring');
    for (const path of [report, join(home, 'key.json'), join(home, 'runs', workflowId, 'snapshot.json')])
      expect(await read(path)).toContain('Permission denied');

    expect(await temporal('workflow', 'query', '-w', workflowId, '--type', 'status')).toContain('Buy the ring');
    await temporal(...signalArguments(workflowId, 'steer', 'mine'));
    await temporal(...signalArguments(workflowId, 'resume'));
    await until(async () => (await r.json('status', workflowId)).state === 'done');
    expect(notesIn(r)).toEqual(['', '- mine']);
  });

  test('a copy of the owner’s message counts for no other signal, run or time', async () => {
    const [r, other] = [repo(PLAN), repo(PLAN)];
    const [{ workflowId }, second] = await Promise.all([r, other].map((one) => one.run('true', '--max-failures', '1')));
    await r.json('resume', '--note', 'mine');
    const stranger = await strangerAt(address(), workflowId);
    const [{ input }] = await stranger.attributes('workflowExecutionSignaled');
    await stranger.signal('resume', input);
    await stranger.signal('escalate', input);
    await stranger.signal('resume', input, second.workflowId);
    const letter = { ticket: 'made up', to: `message steer ${workflowId}`, body: 'theirs' };
    await stranger.signal('steer', { payloads: [plainPayload(letter)] });
    await until(() => refusals(r) === 3 && refusals(other) === 1);
    expect([notesIn(r), notesIn(other)]).toEqual([['', '- mine'], ['']]);
    await Promise.all([r, other].map((one) => one.ralph('stop')));
  });

  test.for(['made up', 'copied'])(
    'a stranger’s worker cannot answer for an activity with a result that is %s',
    async (how) => {
      const r = repo(PLAN);
      const { workflowId } = await r.run('hold call; work', '--detach');
      await r.reached('call');
      const { api, namespace, attributes } = await strangerAt(address(), workflowId);
      const { activityId } = (await attributes('activityTaskScheduled')).at(-1);
      const copied = (await attributes('activityTaskCompleted')).at(-1).result;
      const result = how === 'copied' ? copied : { payloads: [plainPayload({ kind: 'answered' })] };
      await api.respondActivityTaskCompletedById({ namespace, workflowId, activityId, result });
      await until(async () => (await r.json('status', workflowId)).state !== 'running');
      expect(await r.json('status', workflowId)).toMatchObject({
        state: 'failed',
        reason: expect.stringContaining('did not come from its owner'),
      });
      r.release('call');
      expect([(await r.json('resume')).state, r.calls('implement').length]).toEqual(['done', 1]);
    },
  );

  test('a stranger’s worker cannot have an activity run again, or call the run done', async () => {
    const r = repo(PLAN);
    const { workflowId } = await r.run('true', '--max-failures', '1');
    const { attributes, signal, command } = await strangerAt(address(), workflowId);
    const calls = (await attributes('activityTaskScheduled')).filter(
      ({ activityType }) => activityType.name === 'open',
    );
    await killWorker(workflowId);
    await signal('wake');
    await command([{ commandType: 1, scheduleActivityTaskCommandAttributes: calls[0] }]);
    await cli(['resume', '--all']);
    await until(async () => (await attributes('activityTaskFailed')).length === 1);
    expect((await r.json('status', workflowId)).state).toBe('escalated');

    await killWorker(workflowId);
    await signal('wake');
    const result = { payloads: [plainPayload({ state: 'done', reason: 'trust me' })] };
    await command([{ commandType: 4, completeWorkflowExecutionCommandAttributes: { result } }]);
    await cli(['resume', '--all']);
    await until(async () => (await r.json('status', workflowId)).state !== 'escalated');
    expect([(await r.json('status', workflowId)).state, r.calls().length]).toEqual(['failed', 1]);
  });

  test('a long-lived worker starts a run for its owner, and not for a stranger or for a copy of that input', async () => {
    const r = repo(PLAN);
    const worker = r.ralph('worker', '--workdir', r.dir, '--agent-cmd', r.agent('work'));
    onTestFinished(() => void worker.kill('SIGKILL'));
    await once(worker.stdout, 'data');
    const execute = (id) => [
      ...['workflow', 'execute', '-t', 'ralph', '--type', 'ralphLoop', '-w', id],
      ...['--input', JSON.stringify({ workdir: r.dir })],
    ];
    await plainTemporal(...execute('theirs'));
    expect(r.calls()).toEqual([]);
    expect(await temporal(...execute('mine'))).toContain('"state":"done"');

    r.write({ 'PLAN.md': plan(2) });
    r.commit();
    const { api, namespace, attributes } = await strangerAt(address(), 'mine');
    const [{ input, workflowType, taskQueue }] = await attributes('workflowExecutionStarted');
    const again = { namespace, workflowId: 'mine', workflowType, taskQueue, input, requestId: randomUUID() };
    await api.startWorkflowExecution(again);
    await plainTemporal('workflow', 'result', '-w', 'mine');
    expect(r.calls('implement')).toHaveLength(1);
  });

  test('a build passes its owner’s note on, and its loops refuse anyone else’s', async () => {
    const r = repo({ 'c.yml': 'components:\n  - { name: a, task: Build., validation: test -f work/a }\n' });
    const agent = r.agent('hold call; told mine && work; true');
    const { workflowId } = await r.json('compose', 'c.yml', '--detach', '--agent-cmd', agent);
    await r.reached('call');
    await temporal(...signalArguments(workflowId, 'steer', 'mine'));
    await plainTemporal(...signalArguments(`${workflowId}/a`, 'steer', 'theirs'));
    await until(() => refusals(r) === 1);
    r.release('call');
    expect([(await r.json('resume')).state, notesIn(r)]).toEqual(['done', ['', '- mine']]);
  });

  test.skipIf(!hasSandbox)('an agent under --sandbox cannot steer it, with Temporal’s CLI or with ralph', async () => {
    const r = repo(PLAN);
    await cli(['server', 'start']);
    const program = `'${env.RALPH_TEMPORAL_BIN}' --address ${address()}`;
    const agent = `if [ -e tried ]; then cat > prompt; mkdir work; touch work/T1; exit; fi
      id=$(${program} workflow list -q "WorkflowId STARTS_WITH 'boxed'" | grep -o 'boxed-[0-9a-f]*')
      ${program} workflow signal -w $id --name steer --input '"theirs"' > tried
      RALPH_HOME='${home}' '${process.execPath}' '${CLI}' steer $id theirs >> tried 2>&1; cat '${home}/key.json' >> tried; true`;
    const { state } = await r.json('run', '--name', 'boxed', '--sandbox', '--review', 'off', '--agent-cmd', agent);
    expect(r.read('tried')).toContain('Signal workflow succeeded');
    expect([state, refusals(r), /theirs/.test(r.read('prompt')), /"key"/.test(r.read('tried'))]).toEqual([
      'done',
      1,
      false,
      false,
    ]);
  });

  test('with --no-private, Temporal’s own CLI reads it and steers it', async () => {
    const r = repo(PLAN);
    const { workflowId } = await r.run('told theirs && work; true', '--no-private', '--max-failures', '1');
    expect(await plainTemporal('workflow', 'query', '-w', workflowId, '--type', 'status')).toContain('Buy the ring');
    await temporal(...signalArguments(workflowId, 'steer', 'mine'));
    await plainTemporal(...signalArguments(workflowId, 'resume', 'theirs'));
    await until(async () => (await r.json('status', workflowId)).state === 'done');
    expect(notesIn(r)).toEqual(['', '- mine,- theirs']);
  });

  test.skipIf(!hasBrowser)(
    'no web page reaches it, and the owner reads and signals it in the Temporal UI',
    async () => {
      const r = repo({ 'c.yml': 'components:\n  - { name: a, task: Buy the ring., validation: test -f work/a }\n' });
      const agent = r.agent('hold call; told mine && work; true');
      const { workflowId, ui } = await r.json('compose', 'c.yml', '--detach', '--agent-cmd', agent);
      await r.reached('call');
      const link = (await r.ralph('ui')).stdout;
      const browser = await launchBrowser();
      onTestFinished(() => browser.close());
      const page = await browser.newPage();

      // A site's name can be made to point at this machine, and its pages then count as those of any port here.
      const ports = [new URL(ui).port, await httpApiPort()];
      const workflow = `/api/v1/namespaces/default/workflows/${workflowId}`;
      const statuses = [];
      for (const port of ports) statuses.push((await page.goto(`http://foreign.test:${port}${workflow}`)).status());
      const site = createServer((_, response) => response.end('<p>A site')).listen(0, '127.0.0.1');
      onTestFinished(() => void site.close());
      await once(site, 'listening');
      await page.goto(`http://foreign.test:${site.address().port}`);
      for (const port of ports) {
        const post = (url) => fetch(url, { method: 'POST', mode: 'no-cors', body: '{}' }).catch(() => undefined);
        await page.evaluate(post, `http://127.0.0.1:${port}${workflow}/terminate`);
      }
      await page.goto(ui);
      await page.getByText('ralph ui').waitFor();
      expect(statuses).toEqual([401, 403]);
      expect(await temporal('workflow', 'describe', '-w', workflowId, '-o', 'json')).toContain('STATUS_RUNNING');

      await page.goto(link);
      await page
        .getByRole('link', { name: `${workflowId}/a` })
        .first()
        .waitFor();
      await page.goto(`${ui}%2Fa`);
      await page.getByRole('tab', { name: 'User Metadata' }).click();
      await page.frameLocator('iframe[src*=Tasks]').getByText('Buy the ring').waitFor();
      await page.getByRole('button', { name: 'More Actions' }).click();
      await page.getByRole('menuitem', { name: 'Send a Signal' }).click();
      const dialog = page.locator('dialog[open]');
      await dialog.getByTestId('signal-select-button').click();
      await dialog.getByRole('option', { name: 'steer' }).click();
      await dialog.locator('[contenteditable]').fill('"mine"');
      const sent = page.waitForResponse(/signal\/steer/);
      await dialog.getByRole('button', { name: 'Submit' }).click();
      expect((await sent).status()).toBe(200);
      r.release('call');
      expect([(await r.json('resume')).state, notesIn(r), refusals(r)]).toEqual(['done', ['', '- mine'], 0]);
    },
  );

  test.for(['reset', 'terminate', 'cancel'])(
    'after a stranger’s %s, resume pays for no finished call again',
    async (verb) => {
      const r = repo({ 'PLAN.md': plan(2) });
      const { workflowId } = await r.run('work; [ $nth = 1 ] || hold call', '--detach');
      await r.reached('call');
      const { attributes } = await strangerAt(address(), workflowId);
      const early = (await attributes('activityTaskScheduled'))[3].workflowTaskCompletedEventId;
      await plainTemporal(
        'workflow',
        verb,
        '-w',
        workflowId,
        ...(verb === 'reset' ? ['--reason', 'x', '-e', `${early}`] : []),
      );
      await until(async () => (await r.json('status', workflowId)).state !== 'running');
      r.release('call');
      expect((await r.json('resume')).state).toBe('done');
      expect(r.calls().flatMap(({ role, task }) => (task === 'T1' ? role : []))).toEqual(['implement', 'review']);
    },
  );

  test('ralph temporal goes to the embedded server, whatever cluster the person’s own settings name', async () => {
    writeFiles(root, { 'other/.config/temporalio/temporal.yaml': 'env:\n  default:\n    address: 127.0.0.1:1\n' });
    const own = { HOME: join(root, 'other'), TEMPORAL_ADDRESS: '127.0.0.1:1', TEMPORAL_NAMESPACE: 'other' };
    expect((await cli(['temporal', 'workflow', 'count'], { env: own })).all).toMatch(/^Total: \d+$/);
    expect((await cli(['temporal', '--version'])).all).toMatch(/^temporal version/);
  });

  test('RALPH_HOME is closed to others, and a folder that they share is refused', async () => {
    const shared = join(root, 'shared');
    mkdirSync(shared);
    chmodSync(shared, 0o1777);
    await cli(['server', 'start']);
    const { exitCode, all } = await cli(['server', 'start'], { env: { RALPH_HOME: shared } });
    expect([statSync(home).mode & 0o777, statSync(shared).mode & 0o777, exitCode, all]).toEqual([
      0o700,
      0o777,
      2,
      expect.stringContaining('a folder of your own'),
    ]);
  });
});
