import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { installAgents } from '../support/agents.ts';
import { TOOLCHAIN_ENV } from '../support/toolchains.ts';
import { world } from '../support/world.ts';

// The real Prettier and markdownlint on everything that a run writes, whatever its agents say.

const { repo, env } = world();
beforeAll(installAgents);

const UNTIDY = `*keep*   __this__ <b>in</b> | http://example.com <!-- prettier-ignore-end --> ${'and so on '.repeat(15)}`;
const TABLE =
  '# Plan\n\n| #   | Status  |\n| --- | ------- |\n| 1   | pending |\n\n## T1 — Make it\n\n- **validation:** `test -f work/T1`\n\n## T2 — Make more\n\nIn words.\n\n## Working Memory\n\n- mine\n';

test.concurrent.for([
  ["a person's plan", { 'PLAN.md': TABLE }, []],
  ["a planner's", {}, ['Make *it*', '--final-review', 'off']],
])(
  'with %s, the gates cost no call, the records are committed, and both tools pass afterwards',
  async ([, files, flags]) => {
    const r = repo({
      ...files,
      '.prettierrc': '{ "proseWrap": "always" }\n',
      'check.sh': 'true\n',
      'ralph.yml': 'gates:\n  - prettier --check .\n  - markdownlint .\n',
    });
    Object.assign(r.env, TOOLCHAIN_ENV);
    const result = await r.run(
      {
        plan: `printf '%s\\n' '# Plan' '${UNTIDY.replace(/<!--.*-->/, '')}' '### T1 — Make it' '* **validation:** \`test -f work/T1\`' > "$RALPH_PLAN"`,
        implement: `work; echo $nth > work/count; echo 'Lesson: ${UNTIDY}'`,
        review: `[ $nth = 1 ] && verdict FRAGILE '${UNTIDY}' '${UNTIDY}' || verdict RUGGED '${UNTIDY}'`,
      },
      '--records',
      'commit',
      ...flags,
    );
    expect({ state: result.state, iterations: result.iterations, dirt: r.dirt() }, result.log).toEqual({
      state: 'done',
      iterations: result.tasks.length,
      dirt: '',
    });
    expect(r.git('ls-files'), result.log).toContain('PROGRESS.md');
    await r.ralph('report');
    const after = await execa('sh', ['-c', 'prettier --check . && markdownlint .'], {
      cwd: r.dir,
      env: { ...env, ...r.env },
      all: true,
      reject: false,
    });
    expect(after.exitCode, after.all).toBe(0);
  },
);
