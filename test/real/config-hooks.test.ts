import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findProgram } from '../../system/process/find.ts';
import { hasSandbox, plan, world } from '../support/world.ts';

// Newer versions of git take hooks from their configuration. `.ci/run` installs one as the program `git2.56`.

const { repo, env } = world();
const git = findProgram('git2.56');

/** Each event runs a script of the repository's, which the agent may rewrite. */
function withHooks(events, script, scope = '--local') {
  const r = repo({ 'PLAN.md': plan(1), 'hook.sh': script });
  mkdirSync(join(r.out, 'bin'));
  symlinkSync(git, join(r.out, 'bin', 'git'));
  Object.assign(r.env, { PATH: `${r.out}/bin:${env.PATH}`, HOME: r.out });
  const config = scope === '--local' ? [scope] : ['--file', join(r.out, '.gitconfig')];
  for (const event of events) {
    r.git('config', ...config, `hook.on-${event}.event`, event);
    r.git('config', ...config, `hook.on-${event}.command`, `sh hook.sh ${event}`);
  }
  return r;
}

test.skipIf(!git || !hasSandbox).concurrent.for(['--local', '--global'])(
  'under --sandbox, hooks of the %s configuration run only inside it',
  async (scope) => {
    const events = ['pre-commit', 'commit-msg', 'post-commit', 'reference-transaction', 'post-index-change'];
    const r = withHooks(events, 'true\n', scope);
    r.write({
      'next.sh': 'echo $1 >> "$OUT/outside"; [ $1 != commit-msg ] || echo Hooked: yes >> "$2"; true\n',
      'agent.sh': 'cp next.sh hook.sh; mkdir work; touch work/T1\n',
    });
    r.git('add', '-A');
    r.git('-c', 'core.hooksPath=/dev/null', 'commit', '-qm', 'chore: more');
    const result = await r.json('run', '--agent-cmd', 'sh agent.sh', '--sandbox', '--review', 'off');
    expect([result.state, r.noted('outside'), r.git('log', '--format=%B')], result.log).toEqual([
      'done',
      '',
      expect.stringContaining('Hooked: yes'),
    ]);
  },
);

test.skipIf(!git)('a configured hook that refuses every message is found before any call', async () => {
  const r = withHooks(['commit-msg'], 'echo no ticket; false\n');
  expect([await r.run('work'), r.calls()]).toMatchObject([{ reason: expect.stringContaining('no ticket') }, []]);
});
