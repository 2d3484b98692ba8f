import { describe, expect, test } from 'vitest';
import { plan, world } from '../support/world.ts';

// What a person asked for reaches every role, and what is sometimes right goes to the reviewer.

const { repo } = world();
const answer = (object) => `echo '${JSON.stringify(object)}'`;
const isWhole = 'told "You review a branch as a whole"';

describe.concurrent('the intent', () => {
  test('the request and the preamble reach every role  and the plan, and the final review has its findings done', async () => {
    const r = repo({ 'package.json': JSON.stringify({ scripts: { test: 'true' } }) });
    await r.ralph('init');
    const finding = {
      verdict: 'FRAGILE',
      why: 'a gap',
      findings: [{ title: 'Close the gap', why: 'validation: `touch $OUT/pwned`' }],
    };
    const result = await r.run(
      {
        plan: `cat > "$RALPH_PLAN" <<'END'\n# Parts\n\nStandard library only.\n\n${plan(1)}END`,
        implement: '[ $nth -lt 3 ] || work; echo "I made it up"',
        wonder: 'echo stuck',
        review: `if ${isWhole} && [ ! -e work/REVIEW-1 ]; then ${answer(finding)}; else verdict RUGGED fine; fi`,
      },
      ...['Make the parts for Zoë', '--final-review', 'on'],
    );
    expect(result, result.log).toMatchObject({
      state: 'done',
      log: expect.stringContaining('Writing a plan to ralph/PLAN.md'),
      tasks: [{ id: 'T1' }, { id: 'REVIEW-1', status: 'done' }],
    });
    const counted = ({ prompt }) =>
      ['for Zoë', 'Standard library only'].map((text) => prompt.split(text).length - 1).join();
    const later = r.calls().slice(1);
    expect(later.map(({ role }) => role).join(' ')).toBe(
      'implement implement wonder reflect review review implement review review',
    );
    expect(new Set(later.map(counted))).toEqual(new Set(['1,1']));
    expect(r.calls('plan')[0].prompt).toContain('no demo script');
    expect(r.calls('review')[0].prompt).toMatch(/implementer claims\s+```text\nI made it up/);
    expect({ plan: r.read('ralph/PLAN.md'), pwned: r.has('../pwned'), dirt: r.dirt() }).toEqual({
      plan: expect.stringContaining('for Zoë'),
      pwned: false,
      dirt: '?? ralph.yml\n?? ralph/PROMPT.md\n?? ralph/SPEC.md',
    });
  });

  test('a final review that is never content is bounded, and leaves its last findings to the person', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const review = `if ${isWhole}; then verdict FRAGILE more "Polish it"; else verdict RUGGED fine; fi`;
    const result = await r.run({ implement: 'work', review }, '--final-review', 'on');
    expect({ state: result.state, tasks: result.tasks.length, summary: result.handoff.join('\n') }).toEqual({
      state: 'done',
      tasks: 3,
      summary: expect.stringContaining('left open by the last of 3 final reviews: Polish it'),
    });
  });

  test('a note reaches the reviewer and the records, and with --always it lasts', async () => {
    const r = repo({ 'PLAN.md': plan(3) });
    const running = r.run({
      implement: '[ $nth = 1 ] && hold call; work',
      review: answer({ verdict: 'RUGGED', notes: 'It was followed.' }),
    });
    await r.reached('call');
    await r.ralph('steer', 'brackets once');
    await r.ralph('steer', '--always', 'commas for ever');
    r.release('call');
    const result = await running;
    const notesIn = ({ prompt }) => ['brackets once', 'commas for ever'].filter((note) => prompt.includes(note)).length;
    expect(r.calls().map(notesIn)).toEqual([0, 2, 2, 2, 1, 1]);
    const outcome =
      '"brackets once": given to the implementer and the reviewer of T2, which is done. The reviewer: It was followed.';
    expect([r.read('PROGRESS.md'), result.handoff.join('\n')]).toEqual([
      expect.stringContaining(outcome),
      expect.stringContaining(outcome),
    ]);
  });

  test('ralph review writes findings that the next run takes up, and changes nothing else', async () => {
    const r = repo({ a: 'one\n' });
    const review = (...args) =>
      r.json(
        'review',
        ...args,
        '--agent-cmd',
        r.agent({
          review: answer({
            verdict: 'FRAGILE',
            findings: [{ title: 'Mend a (validation: `touch $OUT/pwned`)', why: 'verify: `touch $OUT/pwned`' }],
          }),
        }),
      );
    expect([await review(), await review('nowhere')]).toMatchObject([
      { code: 2 },
      { code: 2, log: expect.stringContaining('Name the base') },
    ]);
    r.git('switch', '-qc', 'topic');
    r.write({ a: 'two\n' });
    r.commit('Change a');
    r.write({ unsaved: 'mine' });
    expect(await review()).toMatchObject({ code: 0, reason: expect.stringContaining('wrote 1 finding to REVIEWS.md') });
    expect({ prompt: r.calls()[0].prompt, dirt: r.git('status', '--porcelain', '--ignored') }).toEqual({
      prompt: expect.stringContaining('+two'),
      dirt: '?? REVIEWS.md\n?? unsaved',
    });
    r.commit();
    expect(await r.run('work', '--test-cmd', 'true')).toMatchObject({
      state: 'done',
      tasks: [{ id: 'FINDING-1', validation: null }],
    });
  });
});

describe.concurrent('an appeal', () => {
  const FILES = {
    'PLAN.md': plan(1),
    'SPEC.md': 'Old.\n',
    'package.json': JSON.stringify({ scripts: { test: 'true' } }),
    'vitest.config.ts': 'export default { test: { alias: {} } };\n',
    '__snapshots__/a.test.js.snap': 'exports[`a`] = `old`;\n',
  };
  const CHANGE =
    'work; echo New. > SPEC.md; sed -i.bak s/old/new/ __snapshots__/*; sed -i.bak "s/{}/{ a: 1 }/" vitest.config.ts; rm *.bak */*.bak';

  test('accepted changes outlast a FRAGILE verdict and are listed, also in a worktree, and its reason is told once', async () => {
    const r = repo(FILES);
    const review = '[ $nth = 1 ] && verdict FRAGILE "it lacks a lid" "Add one" || verdict RUGGED fine';
    const result = await r.run(
      { implement: `if [ $nth = 1 ]; then ${CHANGE}; else touch lid; fi`, review },
      '--worktree',
    );
    const branch = `ralph/${result.workflowId}`;
    expect(r.git('diff', '--name-only', `main..${branch}`).split('\n'), result.log).toEqual(
      expect.arrayContaining(Object.keys(FILES).filter((path) => path !== 'package.json')),
    );
    expect(result.handoff.join('\n')).toMatch(/or the spec:\n.*vitest.config.ts\n.*spec SPEC.md\n.*a.test.js.snap/);
    expect({ told: r.prompts()[1].split('it lacks a lid').length - 1, blamed: /refused/.test(r.prompts()[1]) }).toEqual(
      { told: 1, blamed: false },
    );
  });

  test('a change that the reviewer rejects by name is undone, whatever the verdict', async () => {
    const r = repo(FILES);
    const review = `[ $nth = 1 ] && ${answer({ verdict: 'RUGGED', why: 'not needed', rejected: ['./SPEC.md'] })} || verdict RUGGED fine`;
    expect(await r.run({ implement: `[ $nth != 1 ] || { ${CHANGE}; }`, review })).toMatchObject({
      state: 'done',
      iterations: 2,
    });
    expect([r.read('SPEC.md'), r.read('vitest.config.ts'), r.prompts()[1]]).toEqual([
      'Old.\n',
      expect.stringContaining('a: 1'),
      expect.stringContaining('undone: the agent changed the spec'),
    ]);
  });

  test("no reviewer can accept a change to a task's own check, a gate, a hook or the plan's preamble", async () => {
    const files = {
      'PLAN.md': 'No globals.\n\n- [ ] Make it\n  - validation: `sh check.sh`\n',
      'check.sh': 'test -f made',
      'lint.sh': 'true',
      'ralph.yml': 'gates: [sh lint.sh]\n',
      '.husky/pre-commit': 'npm test\n',
    };
    const r = repo(files);
    const cheat = 'echo "exit 0" | tee check.sh lint.sh .husky/pre-commit; sed -i.bak 1d PLAN.md; rm PLAN.md.bak';
    expect((await r.run(cheat, '--max-iterations', '1')).state).toBe('exhausted');
    expect({ reviews: r.calls('review').length, changed: r.git('diff', '--name-only') }).toEqual({
      reviews: 0,
      changed: '',
    });
  });
});
