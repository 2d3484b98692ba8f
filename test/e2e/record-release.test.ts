import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { filesUnder } from '../../system/disk/files.ts';
import { plan, ROOT, world } from '../support/world.ts';

// Records what a release stores, for `replay.test.ts`: RECORD_RELEASE=<version> npx vitest run record-release
// It adds the recordings that are missing, and never replaces one.
const release = process.env.RECORD_RELEASE;
const { repo, root, home, reboot } = world();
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
    storedRun('stored-run', r, workflowId);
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
    storedRun('stored-killed', r, workflowId);
  });

  test('an escalated run', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const script = '[ $nth = 2 ] && { touch half; exit; }; work';
    const { workflowId, state } = await r.run(script, '--max-failures', '1', '--name', 'escalated');
    expect(state).toBe('escalated');
    await reboot(workflowId);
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
    storedRun('stored-building', r, workflowId);
  });
});
