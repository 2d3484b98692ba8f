import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { filesUnder } from '../../activities/disk/files.ts';
import { plan, ROOT, world } from '../support/world.ts';

// Records what a release stores, for `replay.test.ts`: RECORD_RELEASE=<version> npx vitest run record-release
const release = process.env.RECORD_RELEASE;
const { repo, temporal, root, home } = world();

test.runIf(release)('records histories and a stored run', async () => {
  const folder = join(ROOT, 'test', 'recorded', release);
  expect(existsSync(folder), 'what a release recorded is never replaced').toBe(false);
  mkdirSync(folder, { recursive: true });
  const anonymous = (text) => text.replaceAll(root, '/ROOT').replaceAll(hostname(), 'host');
  const save = (name, text) => writeFileSync(join(folder, `${name}.json.gz`), gzipSync(anonymous(text)));
  const history = async (name, workflowId) => {
    const text = await temporal('workflow', 'show', '-w', workflowId, '-o', 'json');
    const decoded = (data) => Buffer.from(data, 'base64').toString();
    save(
      `history-${name}`,
      text.replace(/(?<="data": ")[^"]+/g, (data) => Buffer.from(anonymous(decoded(data))).toString('base64')),
    );
  };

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

  const happy = repo({ 'PLAN.md': plan(1), 'scenarios/s.yml': 'name: s\nsteps: [{ action: a, expect: b }]\n' });
  const judged = await happy.run({
    implement: 'work',
    review: '[ $nth = 1 ] && verdict FRAGILE thin More || verdict RUGGED ok',
    judge: `[ $nth = 1 ] && echo '{"score": 5}' || echo '{"score": 100}'`,
  });
  await history('judged', judged.workflowId);

  const component = (name) => `  - { name: ${name}, task: Build., validation: grep -q ${name} shared }\n`;
  const build = repo({ 'c.yml': `components:\n${component('a')}${component('b')}`, shared: '\n' });
  const script = `if [ $RALPH_TASK_ID = T1 ]; then sleep 1; echo $RALPH_COMPONENT > shared; else printf 'a\\nb\\n' > shared; fi`;
  const built = await build.json('compose', 'c.yml', '--agent-cmd', build.agent(script), '--max-duration', '1h');
  await history('build', built.workflowId);
  await history('component', `${built.workflowId}/a`);

  const paused = repo({ 'PLAN.md': plan(2) });
  const { workflowId } = await paused.run(
    '[ $nth = 2 ] && { touch half; hold stop; }; work',
    '--detach',
    '--name',
    'stored',
  );
  await paused.reached('stop');
  await paused.ralph('cancel');
  await history('stopped', workflowId);
  cpSync(join(home, 'runs', workflowId), join(paused.out, 'run'), { recursive: true });
  const files = filesUnder(paused.out).filter((path) => !/\/hooks\/|\/prompt\.|worker\.log$/.test(path));
  const portable = (path) => {
    const bytes = readFileSync(path);
    return bytes.includes(root)
      ? { text: bytes.toString().replaceAll(paused.out, '/OUT') }
      : { base64: bytes.toString('base64') };
  };
  save(
    'stored-run',
    JSON.stringify({
      key: workflowId,
      files: Object.fromEntries(files.map((path) => [path.slice(paused.out.length + 1), portable(path)])),
    }),
  );
  expect([judged.state, built.state]).toEqual(['done', 'done']);
});
