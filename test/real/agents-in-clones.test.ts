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
      shell('git mv big.bin moved.bin'),
      shell('git diff HEAD --stat > seen'),
      shell('cp data/rows data/more'),
    ];
    const script = ({ turn }) => steps[turn] ?? { text: 'Done.' };
    const result = await withModel(r, agent, script, (_, run) => {
      // Codex may write all over /tmp, which is where this test lies.
      if (agent === 'codex')
        appendFileSync(join(r.env.HOME, '.codex/config.toml'), '[sandbox_workspace_write]\nexclude_slash_tmp = true\n');
      return run('--review', 'off', '--share', 'data');
    });
    expect([result.state, r.read('seen'), r.read('made.bin'), r.read('data/more')], result.log).toEqual([
      'done',
      expect.stringContaining('big.bin => moved.bin'),
      'made',
      'rows',
    ]);
  },
);
