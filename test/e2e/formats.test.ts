import { describe, expect, test } from 'vitest';
import { filesIn } from '../support/formats.ts';
import { world } from '../support/world.ts';

const { repo } = world();
const expectTicked = (r, format) => {
  for (const [path, text] of Object.entries(filesIn(format, 'done')))
    expect(r.git('show', `HEAD:${path}`)).toBe(text.trimEnd());
  expect(r.dirt()).toBe('');
};

describe.concurrent("another tool's plan", () => {
  test('an OpenSpec change has its own documents as its spec, and gets no follow-up written into it', async () => {
    const r = repo({
      ...filesIn('OpenSpec'),
      'openspec/changes/add-cart/proposal.md': 'Why: carts sell.',
      'openspec/changes/add-cart/specs/cart/spec.md': 'A cart SHALL add up.',
      'specs/other/spec.md': 'Of another feature.',
    });
    const review = 'if [ $nth = 1 ]; then verdict FRAGILE thin "Thicken it"; else verdict RUGGED fine; fi';
    const result = await r.run(
      { implement: 'work', review },
      '--plan',
      'openspec/changes/add-cart',
      '--test-cmd',
      'true',
    );
    expect(result, result.log).toMatchObject({ state: 'done', iterations: 3 });
    for (const { prompt } of r.calls()) {
      expect(prompt).toMatch(/carts sell[\s\S]*SHALL add up/);
      expect(prompt).not.toContain('another feature');
    }
    expectTicked(r, 'OpenSpec');
  });

  test("a Backlog.md folder is worked through, and an agent's own tick in it counts for nothing", async () => {
    const r = repo(filesIn('Backlog.md'));
    const tickOther = `[ $nth != 1 ] || sed -i.old 's/status: To Do/status: Shipped/' backlog/tasks/task-10*; rm -f backlog/tasks/*.old`;
    const result = await r.run(`work; ${tickOther}`, '--test-cmd', 'true');
    expect(result, result.log).toMatchObject({ state: 'done' });
    expect(r.calls('implement').map(({ task }) => task)).toEqual(['TASK-2', 'TASK-10']);
    expect([r.has('ralph/PROGRESS.md'), r.dirt()]).toEqual([true, '']);
    expect((await r.ralph('tasks')).stdout).toContain('3 of 3 done (Backlog.md)');
    expectTicked(r, 'Backlog.md');
  });

  test('a plan with German headings does not end done while its checks are red', async () => {
    const task = (n) => `### Aufgabe ${n}: Teil\n\n- validation: \`test -f nie-${n}\`\n- [ ] eins\n- [ ] zwei\n\n`;
    const r = repo({ 'PLAN.md': `# Plan\n\n${task(1)}${task(2)}` });
    const result = await r.run('work', '--max-failures', '1');
    expect(result, result.log).toMatchObject({
      state: 'escalated',
      tasks: [{ status: 'blocked' }, { status: 'blocked' }],
    });
  });

  test('a plan that can be read in two ways starts no run', async () => {
    const r = repo({ 'PLAN.md': '- [ ] A\n  - status: done\n' });
    expect(await r.run('work')).toMatchObject({
      code: 2,
      log: expect.stringMatching(/PLAN.md:1: .*Make the two agree/),
    });
    expect(r.calls()).toEqual([]);
  });
});
