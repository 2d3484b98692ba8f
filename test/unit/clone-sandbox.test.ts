import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { confine, startConfinement } from '../../system/confinement.ts';
import { git, read, sh, useMachine, write } from '../support/clones.ts';
import { hasSandbox } from '../support/world.ts';

const machine = useMachine();

function run(clone, script, more = {}) {
  const { argv, cwd, env } = confine(clone, { argv: ['sh', '-c', script], ...more });
  return spawnSync(argv[0], argv.slice(1), { cwd, env, encoding: 'utf8' }).stdout.trim();
}

test('every command in a clone gets its environment', async () => {
  const clone = await machine.clone(machine.repository());
  vi.stubEnv('GONE', 'inherited');
  clone.setEnv({ OWN: 'own', BOTH: 'clone', GONE: undefined });
  expect(run(clone, 'echo $OWN $BOTH $GONE', { env: { BOTH: 'command' } })).toBe('own command');
});

test.skipIf(!hasSandbox)(
  'the sandbox shows a clone, what is beside it and what is shared, and no other clone',
  async () => {
    const root = machine.repository();
    write(root, { 'data/big': 'shared' });
    const more = { options: { sandbox: true, share: ['data'] } };
    const clone = await machine.clone(root, more);
    const other = await machine.clone(root, more, { run: 'other', purpose: 'work' });
    sh(clone.workdir, `ln -s '${root}/data' data; mkdir ../lib; echo beside > ../lib/file`);
    await startConfinement(clone);
    const script = `cat ../lib/file data/big '${other.workdir}/a.txt'; ls '${clone.folder}'; echo; git log --format=%s
    touch made ../lib/made data/made .git/made; mv ../../src ../../moved`;
    expect(run(clone, script)).toBe('beside\nshared\na commit');
    expect(
      ['made', '../lib/made', 'data/made', '.git/made'].map((path) => existsSync(join(clone.workdir, path))),
    ).toEqual([true, true, true, false]);
  },
);

test.skipIf(!hasSandbox)(
  'the engine’s commit in the sandbox runs shared hooks, and writes only to the clone',
  async () => {
    const up = machine.repository('up');
    const root = sh(up, 'git clone -q --shared . ../app; cd ../app; pwd');
    write(
      machine.top,
      {
        'home/hooks/commit-msg': `#!/bin/sh\necho Hooked >> "$1"; touch '${root}/.git/made' '${up}/.git/objects/made'; true\n`,
      },
      0o755,
    );
    git(root, 'config', 'core.hooksPath', '~/hooks');
    const clone = await machine.clone(root, { options: { sandbox: true } });
    expect(run(clone, 'git commit -q --allow-empty -m Made; git log -1 --format=%B', { commits: true })).toBe(
      'Made\nHooked',
    );
    expect([read(root, '.git/made'), read(up, '.git/objects/made')]).toEqual([null, null]);
  },
);
