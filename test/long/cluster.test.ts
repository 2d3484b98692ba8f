import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { beforeAll, expect, test } from 'vitest';
import { prepareNamespace } from '../../worker/temporal.ts';
import { plan, until, world } from '../support/world.ts';

// One installation's embedded server is the cluster of another.
const { repo, address, temporal } = world();
beforeAll(() => repo({ 'PLAN.md': plan(1) }).run('work'));

test('a profile names the cluster, which gets as few heartbeats as are asked for', async () => {
  const r = repo({ 'PLAN.md': plan(1) });
  const file = join(r.out, 'temporal.toml');
  r.write({ '../temporal.toml': `[profile.team]\naddress = "${address()}"\n` });
  Object.assign(r.env, {
    RALPH_HOME: join(r.out, 'home'),
    TEMPORAL_CONFIG_FILE: file,
    TEMPORAL_PROFILE: 'team',
    RALPH_HEARTBEAT: '30s',
  });
  const { workflowId } = await r.run('hold working; sleep 3; touch "$OUT/at-later"; hold done; work', '--detach');
  const pending = async () =>
    JSON.parse(await temporal('workflow', 'describe', '-w', workflowId, '-o', 'json')).pendingActivities[0];
  await r.reached('working');
  await until(async () => (await pending()).lastHeartbeatTime);
  const { lastHeartbeatTime } = await pending();
  r.release('working');
  await r.reached('later');
  expect(await pending()).toMatchObject({ lastHeartbeatTime, attempt: 1 });
  r.release('done');
  expect((await r.json('resume')).state).toBe('done');
});

test('where the operator service is refused, search attributes are used if they exist', async () => {
  await temporal('operator', 'namespace', 'create', '-n', 'bare');
  const connection = await Connection.connect({ address: address() });
  const refusing = {
    operatorService: { listSearchAttributes: () => Promise.reject(new Error('Request unauthorized.')) },
  };
  const prepared = (namespace) =>
    prepareNamespace({ cluster: { namespace }, connection: refusing, client: new Client({ connection, namespace }) });
  expect({ present: await prepared('default'), absent: await prepared('bare') }).toEqual({
    present: true,
    absent: false,
  });
  await connection.close();
});
