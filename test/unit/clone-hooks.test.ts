import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { leased } from '../../checkouts/pool.ts';
import { commit, git, read, sh, useMachine, write } from '../support/clones.ts';

const machine = useMachine();
const HOOK = '#!/bin/sh\n. "$(dirname "$0")/lib/note.sh"\n';
const NOTE = 'pwd >> ~/ran\n';
const hookIn = (folder) => write(folder, { 'pre-commit': HOOK, 'lib/note.sh': NOTE }, 0o755);

const SETUPS = {
  'in .git/hooks': (root) => hookIn(join(root, '.git/hooks')),
  'in an ignored folder, as Husky’s': (root) => {
    hookIn(join(root, '.husky/_'));
    sh(root, 'echo "*" > .husky/_/.gitignore; git config core.hooksPath .husky/_');
  },
  'in an untracked folder, by an absolute path': (root) => {
    hookIn(join(root, 'hooks'));
    git(root, 'config', 'core.hooksPath', join(root, 'hooks'));
  },
  'in a tracked folder': (root) => {
    hookIn(join(root, 'hooks'));
    commit(root);
    git(root, 'config', 'core.hooksPath', 'hooks');
  },
  'linked to a tracked script': (root) => {
    write(root, { 'check.sh': `#!/bin/sh\n${NOTE}` }, 0o755);
    commit(root);
    sh(root, 'ln -s "$PWD/check.sh" .git/hooks/pre-commit');
  },
  'linked to an untracked script': (root) => {
    write(root, { 'check.sh': `#!/bin/sh\n${NOTE}` }, 0o755);
    sh(root, 'ln -s ../../check.sh .git/hooks/pre-commit');
  },
  'linked to a script elsewhere': (root) => {
    write(machine.top, { 'check.sh': `#!/bin/sh\n${NOTE}` }, 0o755);
    sh(root, `ln -s '${machine.top}/check.sh' .git/hooks/pre-commit`);
  },
  'in a linked .git/hooks': (root) => {
    hookIn(join(root, 'hooks'));
    commit(root);
    sh(root, 'rm -r .git/hooks; ln -s ../hooks .git/hooks');
  },
  'for all repositories, calling the repository’s own': (root) => {
    hookIn(join(root, '.git/hooks'));
    write(machine.top, { "home/it's/pre-commit": '#!/bin/sh\nexec .git/hooks/pre-commit\n' }, 0o755);
    git(root, 'config', '--global', 'core.hooksPath', "~/it's");
  },
};

test.for(Object.entries(SETUPS))(
  'a hook %s runs in the clone, and rewriting it there lasts only until moveTo',
  async ([, setUp]) => {
    const root = machine.repository();
    setUp(root);
    const clone = await machine.clone(root);
    const hooks = sh(clone.workdir, 'cd "$(git rev-parse --git-path hooks)"; pwd');
    expect([leased(clone.project, clone.holder).repo.info.hooksDir, hooks.startsWith(clone.workdir)]).toEqual([
      hooks,
      true,
    ]);
    write(hooks, { 'pre-commit': '#!/bin/sh\nexit 1\n' });
    git(clone.workdir, 'config', 'core.hooksPath', '/dev/null');
    await clone.moveTo(clone.commit);
    commit(clone.workdir, { b: '' });
    git(root, 'commit', '-q', '--allow-empty', '-m', 'theirs');
    expect(read(machine.top, 'home/ran')).toBe(`${clone.workdir}\n${root}\n`);
    expect(git(clone.workdir, 'show', '--format=', '--name-only')).toBe('b');
  },
);

test('repair takes away a hook that was added among the copied ones', async () => {
  const root = machine.repository();
  SETUPS['in an ignored folder, as Husky’s'](root);
  const clone = await machine.clone(root);
  write(clone.workdir, { '.husky/_/commit-msg': '#!/bin/sh\nexit 1\n', '.husky/_/lib/note.sh': '' }, 0o755);
  await clone.repair();
  expect([existsSync(join(clone.workdir, '.husky/_/commit-msg')), read(clone.workdir, '.husky/_/lib/note.sh')]).toEqual(
    [false, NOTE],
  );
});

test('moving and publishing run none of the person’s hooks', async () => {
  const root = machine.repository();
  for (const name of ['post-checkout', 'post-index-change', 'reference-transaction'])
    write(root, { [`.git/hooks/${name}`]: `#!/bin/sh\n${NOTE}` }, 0o755);
  const clone = await machine.clone(root);
  await clone.publish(clone.commit, 'refs/ralph/run/line');
  expect(read(machine.top, 'home/ran')).toBe(null);
});
