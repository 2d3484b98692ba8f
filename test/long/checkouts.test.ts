import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { git } from '../support/clones.ts';
import { plan, world } from '../support/world.ts';

const { repo, root } = world();

function withSubmodule(files) {
  const lib = repo({ 'lib.txt': 'old\n' }, { name: 'lib' });
  const r = repo(files);
  r.git('-c', 'protocol.file.allow=always', 'submodule', '-q', 'add', lib.dir, 'lib');
  r.git('-C', 'lib', 'config', 'user.name', 'Test');
  r.git('-C', 'lib', 'config', 'user.email', 'test@localhost');
  r.commit();
  return r;
}

describe.concurrent('a checkout is the project', () => {
  test('a change to an uncommitted file that a check names is never dropped in silence', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    r.write({ 'work/T1': 'my draft\n' });
    const result = await r.run('work', '--max-failures', '1');
    expect([result.state, result.reason, r.read('work/T1')], result.log).toEqual([
      'escalated',
      expect.stringMatching(/work\/T1, a file of the person's.*commit or remove it/),
      'my draft\n',
    ]);
  });

  test('a check that reads ignored files finds none that a call has left in the scratch folder', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const leave = 'echo "{" > "$RALPH_ARTIFACTS/left.json"';
    const result = await r.run(
      { implement: `work; ${leave}`, review: `${leave}; verdict RUGGED fine` },
      ...['--test-cmd', 'test -z "$(find . -name left.json)"', '--max-failures', '1'],
    );
    expect(result, result.log).toMatchObject({ state: 'done', iterations: 2 });
  });

  test('a commit that an agent makes in a submodule reaches the person’s, and outlasts clean', async () => {
    const r = withSubmodule({ 'PLAN.md': '- [ ] Renew the library\n  - validation: `grep -q new lib/lib.txt`\n' });
    const result = await r.run('cd lib; echo new > lib.txt; git commit -qam Renew', '--worktree');
    expect(result, result.log).toMatchObject({ state: 'done', iterations: 1 });
    await r.ralph('clean');
    r.git('-C', 'lib', 'gc', '-q', '--prune=now');
    const pointer = r.git('rev-parse', `${result.branch}:lib`);
    expect([git(join(r.dir, 'lib'), 'show', `${pointer}:lib.txt`), r.read('lib/lib.txt')]).toEqual(['new', 'old\n']);
  });

  test('a submodule at an unpushed commit costs one call', async () => {
    const r = withSubmodule({ 'PLAN.md': plan(1) });
    r.write({ 'lib/lib.txt': 'unpushed\n' });
    r.git('-C', 'lib', 'commit', '-qam', 'Not pushed');
    r.commit();
    const result = await r.run('work', '--test-cmd', 'grep -q unpushed lib/lib.txt');
    expect([result.state, result.freshCheckout, r.prompts().length], result.log).toEqual(['done', 'green', 1]);
  });

  test('a server that refuses dot folders costs one call, with RALPH_HOME in one', async () => {
    // As Express's `sendFile` does.
    const serve = 'process.exit(__dirname.split("/").some((part) => part.startsWith(".")) ? 1 : 0)';
    const r = repo({ 'PLAN.md': plan(1), 'serve.js': serve });
    r.env.RALPH_HOME = join(root, 'home/.ralph');
    const result = await r.run('work', '--test-cmd', 'node serve.js').finally(() => r.ralph('server', 'stop'));
    expect([result.state, result.freshCheckout, r.prompts().length], result.log).toEqual(['done', 'green', 1]);
  });
});
