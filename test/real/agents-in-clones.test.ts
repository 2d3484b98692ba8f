import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { findProgram } from '../../system/process/find.ts';
import { installAgents, TOOLS, withModel } from '../support/agents.ts';
import { world } from '../support/world.ts';

const { repo } = world();
beforeAll(installAgents);

test.skipIf(!findProgram('git-lfs')).concurrent.for(['claude', 'codex'])(
  '%s may edit and run git in a clone, also with LFS files and a shared folder',
  async (agent) => {
    const r = repo({ 'PLAN.md': '- [ ] Rename\n  - validation: `test -f new`\n', '.gitignore': 'data\n', old: 'x' });
    r.git('lfs', 'install', '--local');
    r.write({ '.gitattributes': '*.bin filter=lfs -text\n', 'big.bin': 'old', 'data/rows': 'rows' });
    r.commit();
    const { shell, write } = TOOLS[agent];
    const steps = [
      write('made.bin', 'made'),
      shell('git mv old new'),
      shell(`node -e "require('fs').writeFileSync('huge.bin', Buffer.alloc(11e6))"`),
      shell('git mv big.bin moved.bin'),
      shell('git diff HEAD --stat > seen'),
      shell('cp data/rows data/more'),
    ];
    const script = ({ turn }) => steps[turn] ?? { text: 'Done.' };
    const result = await withModel(r, agent, script, (_, run) => {
      // Codex may write all over /tmp, which is where this test lies.
      if (agent === 'codex')
        appendFileSync(join(r.env.HOME, '.codex/config.toml'), '[sandbox_workspace_write]\nexclude_slash_tmp = true\n');
      return run('--review', 'off', '--share', 'data', '--allow-cmd', 'node');
    });
    expect(r.git('lfs', 'ls-files', '--size'), result.log).toContain('huge.bin (11 MB)');
    expect([result.state, r.read('seen'), r.read('made.bin'), r.read('data/more')], result.log).toEqual([
      'done',
      expect.stringContaining('big.bin => moved.bin'),
      'made',
      'rows',
    ]);
  },
);

test.concurrent.for(['trusted', 'untrusted'])(
  "Codex's project settings hold in a clone as in a folder that is %s",
  async (level) => {
    const r = repo({
      'PLAN.md': '- [ ] Look\n  - validation: `test -f seen`\n',
      '.codex/config.toml': 'developer_instructions = "Count in cents."\n',
    });
    const script = ({ turn, prompt }) =>
      turn === 0 ? TOOLS.codex.write('seen', String(prompt.includes('Count in cents.'))) : { text: 'Done.' };
    const result = await withModel(r, 'codex', script, (_, run) => {
      appendFileSync(join(r.env.HOME, '.codex/config.toml'), `[projects."${r.dir}"]\ntrust_level = "${level}"\n`);
      return run('--review', 'off');
    });
    expect(r.read('seen'), result.log).toBe(String(level === 'trusted'));
  },
);

test("Codex's cache writes and long requests cost what they are billed at", async () => {
  const r = repo({ 'PLAN.md': '- [ ] Look\n  - validation: `test -f seen`\n' });
  const script = ({ turn }) =>
    turn === 0
      ? { ...TOOLS.codex.write('seen', ''), tokens: 100_000, cacheWrite: 100_000 }
      : { text: 'Done.', tokens: 300_000 };
  const result = await withModel(r, 'codex', script, (_, run) => run('--review', 'off', '--model', 'gpt-6.2-sol'));
  expect(result.costUsd, result.log).toBeCloseTo((100_000 * 2.5 + 50 * 10 + 300_000 * 4 + 50 * 15) / 1e6, 5);
});
