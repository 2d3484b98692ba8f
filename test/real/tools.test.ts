import { join } from 'node:path';
import { execa } from 'execa';
import { beforeAll, describe, expect, test } from 'vitest';
import { findProgram } from '../../system/process/find.ts';
import { installAgents, MODULES } from '../support/agents.ts';
import { filesIn } from '../support/formats.ts';
import { world } from '../support/world.ts';

// After a run, the tool that keeps the tasks sees them as done.
const { repo, env } = world();
beforeAll(installAgents);

const QUIET = { DO_NOT_TRACK: '1', OPENSPEC_TELEMETRY: '0', TASKMASTER_SKIP_AUTO_UPDATE: '1', CI: '1' };
const toolIn =
  (r, program) =>
  async (...args) =>
    (await execa(program, args, { cwd: r.dir, env: { ...env, ...QUIET }, extendEnv: false, stdin: 'ignore' })).stdout;
const finish = async (r, ...flags) => {
  const result = await r.run('work', '--test-cmd', 'true', '--review', 'off', ...flags);
  expect(result, result.log).toMatchObject({ state: 'done' });
};

describe.concurrent('the real tool', () => {
  test('OpenSpec', async () => {
    const r = repo({ ...filesIn('OpenSpec'), 'openspec/changes/add-cart/proposal.md': '## Why\nCarts sell.\n' });
    const openspec = toolIn(r, join(MODULES, '.bin', 'openspec'));
    const changes = async () => JSON.parse(await openspec('list', '--json')).changes;
    expect(await changes()).toMatchObject([{ completedTasks: 1, totalTasks: 4 }]);
    await finish(r);
    expect(await changes()).toMatchObject([{ completedTasks: 4, status: 'complete' }]);
  });

  test('Backlog.md, with tasks that it wrote', async () => {
    const r = repo({ 'README.md': '' });
    const backlog = toolIn(r, join(MODULES, '.bin', 'backlog'));
    await backlog(
      'init',
      'Shop',
      '--defaults',
      '--integration-mode',
      'none',
      '--check-branches',
      'false',
      '--include-remote',
      'false',
    );
    await backlog('task', 'create', 'Total: add it', '--ac', 'It adds up', '--assignee', '@me');
    await backlog('task', 'create', 'Model', '--priority', 'low');
    await backlog('task', 'edit', '1', '--dep', 'task-2');
    r.commit();
    await finish(r);
    expect(r.calls('implement').map(({ task }) => task)).toEqual(['TASK-2', 'TASK-1']);
    expect(await backlog('task', 'list', '--plain')).toMatch(/^Done:\n.*TASK-.*\n.*TASK-.*\s*$/);
    expect(await backlog('task', '1', '--plain')).toContain('[x] #1 It adds up');
  });

  // It is too large to install for every run of the tests.
  test.skipIf(!findProgram('task-master'))('Task Master', async () => {
    const r = repo({
      ...filesIn('Task Master'),
      '.taskmaster/config.json': '{"global": {"anonymousTelemetry": false}}',
    });
    await finish(r);
    const listed = await toolIn(r, 'task-master')('list', '--with-subtasks', '--format', 'json');
    const { tasks } = JSON.parse(listed.slice(listed.indexOf('{'), listed.lastIndexOf('}') + 1));
    expect(tasks.flatMap(({ status, subtasks }) => [status, ...subtasks.map((one) => one.status)])).toEqual(
      Array(4).fill('done'),
    );
  });

  test.skipIf(!findProgram('bd'))(
    'Beads: in the order of its dependencies, closed and told once, and by the engine alone',
    async () => {
      const r = repo({ 'README.md': '' });
      const bd = toolIn(r, 'bd');
      const json = async (...args) => [JSON.parse(await bd(...args, '--json')) ?? []].flat();
      await bd('init', '--quiet', '--prefix', 'shop');
      const create = async (...args) => (await json('create', ...args))[0].id;
      const total = await create('Add the total', '--priority', '0', '--description', 'In cents.');
      const model = await create('Add the model', '--priority', '3');
      const epic = await create('Sell things', '--type', 'epic');
      await bd('dep', 'add', total, model);
      r.commit();
      const { tasks, leftOut } = await r.json('tasks', '--beads');
      expect([tasks, leftOut]).toMatchObject([
        [{ id: model }, { id: total, dependsOn: [model] }],
        [{ text: `${epic} Sell things` }],
      ]);

      const running = r.run('[ $nth != 1 ] || hold first; work', '--beads', '--test-cmd', 'true', '--review', 'off');
      await r.reached('first');
      const fee = await create('Add a fee', '--priority', '4');
      r.release('first');
      const result = await running;
      expect(result, result.log).toMatchObject({ state: 'done' });
      expect(r.calls('implement').map(({ task }) => task)).toEqual([model, total, fee]);
      expect(r.prompts()[1]).toContain('In cents.');
      const sha = r.git('log', '--format=%H', `--grep=^Closes ${total}$`);
      expect(await json('comments', total)).toMatchObject([{ text: expect.stringContaining(sha) }]);
      expect((await json('ready')).map(({ id }) => id)).toEqual([epic]);
      expect(r.dirt()).toBe('');
    },
  );
});
