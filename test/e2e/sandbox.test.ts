import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findProgram } from '../../system/process/find.ts';
import { hasSandbox, plan, world, writeFiles } from '../support/world.ts';

const { repo, env } = world();

describe.concurrent('confinement', () => {
  test.skipIf(!hasSandbox)(
    'under --sandbox only the workspace keeps writes, and HOME and holdouts are hidden',
    async () => {
      const look =
        'cat "$HOME/.ssh/key" scenarios/*; ls "$RALPH_HOME"; touch "$HOME/planted" "$OUT/planted" .git/planted';
      const r = repo({
        'PLAN.md': `- [ ] Look\n  - validation: \`${look}; test -f seen -a ! -e "$HOME/.ssh"\`\n`,
        'scenarios/s.yml': 'name: HOLDOUT\nsteps: [{ action: a, expect: b }]\n',
        'agent.sh': `if [ $RALPH_ROLE = judge ]; then echo '{"score": 100}'; else (${look}) > seen 2>/dev/null; true; fi`,
      });
      writeFiles(env.HOME, { '.ssh/key': 'SECRET' });
      r.write({ '.git/hooks/pre-commit': '#!/bin/sh\ntest ! -e "$HOME/.ssh"\n' });
      const result = await r.json('run', '--agent-cmd', 'sh agent.sh', '--sandbox', '--review', 'off');
      expect(result, result.log).toMatchObject({ state: 'done', iterations: 1 });
      expect([
        r.git('show', 'HEAD:seen'),
        r.has('../planted'),
        r.has('../../home/planted'),
        r.has('.git/planted'),
      ]).toEqual(['', false, false, false]);
    },
  );

  test.for(['--sandbox', '--devcontainer'])('%s is refused where it is missing', async (flag) => {
    const r = repo({ 'PLAN.md': plan(1) });
    mkdirSync(join(r.out, 'bin'));
    for (const program of ['git', 'sh']) symlinkSync(findProgram(program), join(r.out, 'bin', program));
    r.env.PATH = join(r.out, 'bin');
    expect([await r.run('work', flag), r.calls()]).toMatchObject([
      { code: 2, log: expect.stringContaining(`${flag} needs`) },
      [],
    ]);
  });

  // A container needs Docker. This stand-in takes the CLI's documented arguments, and passes on only what it is told to.
  test('--devcontainer sends the agent and the check through the CLI', async () => {
    const r = repo({ 'PLAN.md': plan(1).replace('test -f', 'test "$INSIDE" -a -f'), '.devcontainer.json': '{}' });
    r.write({
      '../bin/devcontainer':
        '#!/bin/sh\necho $1 >> "$OUT/verbs"; [ $1 = up ] && exit; cd "$3"; shift 3; unset RALPH_ROLE RALPH_TASK_ID\nwhile [ "$1" = --remote-env ]; do export "$2"; shift 2; done; INSIDE=1 exec "$@"\n',
    });
    r.env.PATH = `${r.out}/bin:${env.PATH}`;
    expect([(await r.run('[ "$INSIDE" ] && work', '--devcontainer')).state, r.noted('verbs')]).toEqual([
      'done',
      'up\nexec\nexec\nexec\n',
    ]);
  });

  test('a devcontainer gets the API key and the MCP file, and a checkout that holds its own git folder', async () => {
    const r = repo({ 'PLAN.md': plan(1), '.devcontainer.json': '{}' });
    r.write({
      '../mcp.json': '{"mcpServers": {"intel": {"command": "x"}}}',
      '../bin/devcontainer':
        '#!/bin/sh\necho $1 $3 >> "$OUT/verbs"; [ $1 = up ] && exit; cd "$3"; shift 3; unset ANTHROPIC_API_KEY OTHER\nwhile [ "$1" = --remote-env ]; do export "$2"; shift 2; done; exec "$@"\n',
    });
    Object.assign(r.env, { PATH: `${r.out}/bin:${env.PATH}`, ANTHROPIC_API_KEY: 'made-up', OTHER: 'private' });
    const look =
      'echo "$ANTHROPIC_API_KEY,$OTHER,$(grep -c intel "./$RALPH_MCP_CONFIG"),$(git rev-parse --git-common-dir)" > "$OUT/seen"';
    const result = await r.run(
      `${look}; work`,
      '--devcontainer',
      '--worktree',
      '--mcp-config',
      '../mcp.json',
      '--review',
      'off',
    );
    expect({ state: result.state, seen: r.noted('seen'), verbs: r.noted('verbs') }, result.log).toEqual({
      state: 'done',
      seen: 'made-up,,1,.git\n',
      verbs: expect.stringMatching(/^up (\S+\/ralph-checkouts\/\S+)\n(exec \1\n)+$/),
    });
  });
});
