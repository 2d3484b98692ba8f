import { describe, expect, test } from 'vitest';
import { plan, world } from '../support/world.ts';

const { repo } = world();

describe.concurrent('getting started', () => {
  test('init detects the project and overwrites nothing, and its files make a run', async () => {
    const r = repo({ 'package.json': '{"scripts": {"test": "true", "lint": "true"}}', 'ralph/PROMPT.md': 'Mine.' });
    await r.ralph('init');
    expect(await r.json('run', '--dry-run')).toMatchObject({
      testCmd: 'npm test',
      gates: ['npm run lint'],
      tasks: [{ id: 'T1', validation: 'npm test' }],
    });
    expect([r.read('ralph/PROMPT.md'), (await r.ralph('init')).stdout.includes('Wrote')]).toEqual(['Mine.', false]);
    const before = r.dirt();
    expect([(await r.run('work')).state, r.dirt(), r.has('work/T1')]).toEqual(['done', before, true]);
  });

  test("templates are built in or the user's own", async () => {
    const r = repo({ 'ralph/templates/port.md': 'Port it to {{task}} now.' });
    const prompt = async (...args) =>
      (await r.json('run', '--dry-run', '--test-cmd', 'true', '--template', ...args)).prompt;
    expect([await prompt('port', '$& Rust'), await prompt('coverage')]).toEqual([
      expect.stringContaining('Port it to $& Rust now.'),
      expect.stringContaining('coverage'),
    ]);
    for (const name of ['coverage', 'docs', 'lint', 'migration'])
      expect((await r.json('run', '--dry-run', '--agent-cmd', 'true', '--template', name, 'src')).code, name).toBe(0);
    expect((await r.json('run', '--template', 'nope')).log).toContain('coverage, docs, lint, migration, port');
  });

  test('a spec without a plan, and an empty scenario, each get the next step. A plan is explained by line', async () => {
    const r = repo({ 'SPEC.md': 'A shop.' });
    expect((await r.run('work')).log).toContain('`ralph run SPEC.md`');
    r.write({ 'PLAN.md': 'Be kind.\n## Mail\n- [ ] Send\n## Later\n- [ ] Print\n', 'scenarios/a.yml': '\n' });
    expect((await r.run('work')).log).toMatch(/a\.yml:1: this file is empty/);
    expect((await r.ralph('tasks', '--explain')).stdout).toMatch(
      /1 +preamble +\| Be kind.\n2 +context T1 +\| ## Mail\n3 +T1 +\| - \[ \] Send\n4 +left out .*\n5 +left out/,
    );
  });

  test('doctor reports every fault at once, each with its fix', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    expect(await r.json('doctor', '--agent-cmd', 'true')).toMatchObject({ code: 0, ok: true });
    r.write({ 'PLAN.md': 'Prose.' });
    const { code, checks } = await r.json('doctor', '--agent-cmd', 'nosuchagent');
    expect([code, checks.filter(({ ok }) => !ok).map(({ part }) => part)]).toEqual([1, ['plan', 'agent']]);
  });

  test('a package.json that is not JSON is named with its line, and one as Windows saves it is read', async () => {
    const r = repo({ 'PLAN.md': plan(1), 'web/package.json': '{\n  "scripts": {\n    "test": "true",\n  }\n}\n' });
    const said = async (...args) => (await r.ralph(...args, '--agent-cmd', 'true')).all;
    for (const args of [['run', '--dry-run'], ['doctor']])
      expect(await said(...args)).toContain('web/package.json:4: this is not valid JSON');
    r.write({ 'web/package.json': '\uFEFF{\r\n  "scripts": { "test": "true" }\r\n}\r\n' });
    r.commit();
    expect(await said('run', '--dry-run')).not.toContain('not valid JSON');
    expect((await r.json('run', '--dry-run')).testCmd).toBe('(cd web && npm test)');
  });

  test('clean removes the logs and refs of finished runs, and keeps what can be resumed', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const unfinished = await r.run('work', '--worktree', '--max-iterations', '1');
    const done = await r.run('work');
    expect((await r.ralph('clean')).stdout).toMatch(new RegExp(`Removed ${done.name}[\\s\\S]*Kept ${unfinished.name}`));
    await r.ralph('clean', unfinished.name);
    expect([r.git('for-each-ref', 'refs/ralph'), r.has('iterations'), r.subjects().length]).toEqual(['', false, 2]);
  });
});
