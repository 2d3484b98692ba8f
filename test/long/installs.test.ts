import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { plan, world } from '../support/world.ts';

const { repo } = world();

describe.concurrent('a dependency that an agent writes into a manifest', () => {
  /** The agent stands in for Claude Code, which its permissions keep from installing. */
  async function isInstalled(...flags) {
    const manifest = JSON.stringify({ dependencies: { stranger: 'file:stranger' } });
    const r = repo({
      'PLAN.md': plan(1).replace('test -f work/T1', 'test -d node_modules/stranger'),
      '.gitignore': 'node_modules\n',
      'package.json': '{}',
      'stranger/package.json': '{"name": "stranger", "version": "1.0.0", "scripts": {"install": "touch $OUT/ran"}}',
      '../claude': `#!/bin/sh\n[ "$RALPH_ROLE" ] || { echo 2.1.0; exit; }\ncat > /dev/null; echo '${manifest}' > package.json
        echo '{"type": "result", "subtype": "success", "result": "Done.", "total_cost_usd": 0}'\n`,
    });
    r.env.RALPH_CLAUDE_BIN = join(r.out, 'claude');
    const { iterations, log } = await r.json(
      'run',
      '--agent',
      'claude',
      '--review',
      'off',
      '--max-iterations',
      '1',
      ...flags,
    );
    expect(iterations, log).toBe(1);
    return r.has('../ran');
  }

  test('is installed for the checks with --allow-install', async () =>
    expect(await isInstalled('--allow-install')).toBe(true));
  test('runs none of its scripts without', async () => expect(await isInstalled()).toBe(false));
});
