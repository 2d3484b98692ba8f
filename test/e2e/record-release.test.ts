import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { filesUnder } from '../../system/disk/files.ts';
import { plan, ROOT, until, world } from '../support/world.ts';

// Records what a release stores, for `replay.test.ts`: RECORD_RELEASE=<version> npx vitest run record-release
// It adds the recordings that are missing, and never replaces one.
const release = process.env.RECORD_RELEASE;
const { repo, cli, temporal, root, home, workerPid, reboot } = world();
/**
 * A path keeps its depth, which decides how many workers a run asks to claim it. The host's name must stand alone,
 * since a short one also turns up by chance inside base64.
 */
const hostName = new RegExp(`(?<![A-Za-z0-9+/])${hostname()}(?![A-Za-z0-9+/=])`, 'g');
const anonymous = (text) => text.replaceAll(root, root.replace(/[^/]+/g, 'ROOT')).replace(hostName, 'host');

function save(name, text) {
  const folder = join(ROOT, 'test', 'recorded', release);
  mkdirSync(folder, { recursive: true });
  const file = join(folder, `${name}.json.gz`);
  if (!existsSync(file)) writeFileSync(file, gzipSync(anonymous(text)));
}

async function history(name, workflowId, ...flags) {
  const text = await temporal('workflow', 'show', '-w', workflowId, '-o', 'json', ...flags);
  const scrubbed = (data) => Buffer.from(anonymous(Buffer.from(data, 'base64').toString())).toString('base64');
  save(`history-${name}`, text.replace(/(?<="data": ")[^"]+/g, scrubbed));
}

/** For a workflow that has continued as new once. */
async function bothHistories(workflowId, firstName, lastName) {
  const executions = JSON.parse(await temporal('workflow', 'list', '-q', `WorkflowId = '${workflowId}'`, '-o', 'json'));
  const first = executions.find(({ status }) => status.endsWith('CONTINUED_AS_NEW'));
  expect(executions).toHaveLength(2);
  await history(firstName, workflowId, '-r', first.execution.runId);
  await history(lastName, workflowId);
}

/** Saves the repository, the agent and the run's folder. Paths become `/OUT` and `/RALPH_HOME`. */
function storedRun(name, r, key) {
  const portable = (path) => {
    const bytes = readFileSync(path);
    if (!bytes.includes(root)) return { base64: bytes.toString('base64') };
    return { text: bytes.toString().replaceAll(r.out, '/OUT').replaceAll(home, '/RALPH_HOME') };
  };
  const under = (folder, prefix) =>
    filesUnder(folder)
      .filter((path) => !/\/hooks\/|\/prompt\.|worker\.log$/.test(path))
      .map((path) => [join(prefix, relative(folder, path)), portable(path)]);
  const files = Object.fromEntries([...under(r.out, ''), ...under(join(home, 'runs', key), 'run')]);
  save(name, JSON.stringify({ key, files }));
}

describe.runIf(release)('recording', () => {
  test('the stall ladder', async () => {
    const ladder = repo({ 'PLAN.md': plan(2), 'scenarios/s.yml': 'name: s\nsteps: [{ action: a, expect: b }]\n' });
    const limited = `echo '{"is_error": true, "api_error_status": 429, "result": "Try again in 1s"}'`;
    const stalled = await ladder.run(
      {
        implement: `case $nth in 1) exit 1;; 2) ${limited};; 3) hold rotated;; esac; told unlock && work; true`,
        review: '[ $nth = 1 ] && verdict FRAGILE thin More || verdict RUGGED ok',
        judge: `[ $nth = 1 ] && echo '{"score": 5}' || echo '{"score": 100}'`,
        plan: 'echo none',
      },
      ...[
        '--rotate-after',
        '2s',
        '--strong-model',
        'big',
        '--max-duration',
        '1h',
        '--sleep',
        '1ms',
        '--pick',
        'agent',
        '--max-iterations',
        '12',
      ],
    );
    await ladder.json('resume', '--note', 'unlock');
    await ladder.ralph('stop', stalled.name);
    await history('ladder', stalled.workflowId);

    expect(stalled.state).toBe('escalated');
  });

  test('a follow-up and a holdout repair', async () => {
    const happy = repo({ 'PLAN.md': plan(1), 'scenarios/s.yml': 'name: s\nsteps: [{ action: a, expect: b }]\n' });
    const judged = await happy.run({
      implement: 'work',
      review: '[ $nth = 1 ] && verdict FRAGILE thin More || verdict RUGGED ok',
      judge: `[ $nth = 1 ] && echo '{"score": 5}' || echo '{"score": 100}'`,
    });
    await history('judged', judged.workflowId);

    expect(judged.state).toBe('done');
  });

  test('a build with a conflict', async () => {
    const component = (name) => `  - { name: ${name}, task: Build., validation: grep -q ${name} shared }\n`;
    const build = repo({ 'c.yml': `components:\n${component('a')}${component('b')}`, shared: '\n' });
    const script = `if [ $RALPH_TASK_ID = T1 ]; then sleep 1; echo $RALPH_COMPONENT > shared; else printf 'a\\nb\\n' > shared; fi`;
    const built = await build.json('compose', 'c.yml', '--agent-cmd', build.agent(script), '--max-duration', '1h');
    await history('build', built.workflowId);
    await history('component', `${built.workflowId}/a`);

    expect(built.state).toBe('done');
  });

  test("a person's decisions, as an Update and as a signal", async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const { workflowId } = await r.run({ implement: 'work', review: 'echo no verdict' }, '--max-failures', '1');
    await temporal('workflow', 'update', 'execute', '-w', workflowId, '--name', 'skip', '--input', '"T2"');
    await temporal('workflow', 'signal', '-w', workflowId, '--name', 'accept', '--input', '"T1"');
    await until(() => !workerPid(workflowId));
    expect((await r.json('status', workflowId)).state).toBe('done');
    await history('decided', workflowId);
  });

  test('a build that hands a loop over to its next execution', { timeout: 600_000 }, async () => {
    const names = Array.from({ length: 90 }, (_, index) => `c${index}`);
    const component = (name) => `  - { name: ${name}, task: Build., validation: test -f work/${name} }\n`;
    const r = repo({ 'c.yml': `components:\n${names.map(component).join('')}` });
    const agent = r.agent('case $RALPH_COMPONENT in c0) hold first;; c89) touch "$OUT/go-first";; esac; work');
    const { workflowId, state } = await r.json('compose', 'c.yml', '--agent-cmd', agent, '--review', 'off');
    expect(state).toBe('done');
    await bothHistories(workflowId, 'handing-over', 'taking-over');
  });

  test('a stopped run', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const { workflowId } = await r.run(
      '[ $nth = 2 ] && { touch half; hold stop; }; work',
      '--detach',
      '--name',
      'stored',
    );
    await r.reached('stop');
    expect((await r.ralph('cancel')).exitCode).toBe(0);
    await history('stopped', workflowId);
    storedRun('stored-run', r, workflowId);
  });

  test('a run that continues as new', async () => {
    const r = repo({ 'PLAN.md': plan(50) });
    const { workflowId } = await r.run('work', '--review', 'off', '--max-iterations', '0');
    await bothHistories(workflowId, 'continuing', 'continued');
  });

  test('a run that a long-lived worker claims', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const worker = cli(['worker', '--workdir', r.dir, '--agent-cmd', r.agent('work')], { env: r.env });
    await new Promise((resolve) => worker.stdout.once('data', resolve));
    const input = JSON.stringify({ workdir: r.dir });
    const result = await temporal(
      'workflow',
      'execute',
      '-t',
      'ralph',
      '--type',
      'ralphLoop',
      '-w',
      'claimed',
      '--input',
      input,
    );
    expect(result).toContain('"state":"done"');
    await history('claimed', 'claimed');
    worker.kill('SIGTERM');
    await worker;
  });

  test('a cancelled workflow', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const { workflowId } = await r.run('hold cancel', '--detach');
    await r.reached('cancel');
    await temporal('workflow', 'cancel', '-w', workflowId);
    await until(() => !workerPid(workflowId));
    expect((await r.json('status', workflowId)).state).toBe('stopped');
    await history('cancelled', workflowId);
  });

  test('a run that is killed in a call', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const { workflowId } = await r.run(
      '[ $nth = 2 ] && { touch half; hold kill; }; work',
      '--detach',
      '--name',
      'killed',
    );
    await r.reached('kill');
    await reboot(workflowId);
    expect(r.subjects()).toHaveLength(1);
    await history('killed', workflowId);
    storedRun('stored-killed', r, workflowId);
  });

  test('an escalated run', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const script = '[ $nth = 2 ] && { touch half; exit; }; work';
    const { workflowId, state } = await r.run(script, '--max-failures', '1', '--name', 'escalated');
    expect(state).toBe('escalated');
    await reboot(workflowId);
    await history('escalated', workflowId);
    storedRun('stored-escalated', r, workflowId);
  });

  test('a build that is killed with one component merged and one in a call', async () => {
    const component = (name, needs) =>
      `  - { name: ${name}, task: Build., depends_on: [${needs}], validation: test -f work/${name} }\n`;
    const r = repo({ 'c.yml': `components:\n${component('a', '')}${component('b', 'a')}` });
    const agent = r.agent('[ $nth = 2 ] && { touch half; hold kill; }; work');
    const { workflowId } = await r.json('compose', 'c.yml', '--agent-cmd', agent, '--detach', '--name', 'building');
    await r.reached('kill');
    await reboot(workflowId);
    expect(r.calls('review')).toHaveLength(1);
    await history('building', workflowId);
    storedRun('stored-building', r, workflowId);
  });
});
