import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runDirectory } from '../../store/home.ts';
import { world } from '../support/world.ts';

const { repo, home } = world();

const TITLE = 'Add email validation: make the domain lower case';
/** `make` would find its targets here, and leave a trace. */
const MAKEFILE = '.DEFAULT:\n\t@echo made > "$$OUT/made"; false\n';

test('a title with "validation:" in it is a title, ticked or not, and nothing of it is run', async () => {
  const done = '- [x] Add name validation: reject empty names\n';
  const r = repo({ 'PLAN.md': `${done}- [ ] ${TITLE}\n`, Makefile: MAKEFILE });
  const { state, tasks } = await r.run('work', '--test-cmd', 'test -f work/T2');
  expect({ state, tasks }).toMatchObject({
    state: 'done',
    tasks: [
      { title: 'Add name validation: reject empty names', validation: null },
      { title: TITLE, validation: null },
    ],
  });
  expect(r.prompts()).toEqual([expect.stringContaining(TITLE)]);
  expect([r.read('PLAN.md'), r.noted('made')]).toEqual([`${done}- [x] ${TITLE}\n`, '']);
});

test('a build that was stored with such a check resumes without it', async () => {
  const r = repo({ 'PLAN.md': `- [ ] ${TITLE}\n- [ ] Print it\n`, Makefile: MAKEFILE });
  const script = '[ "$RALPH_COMPONENT" = T2 ] || [ -e "$OUT/mended" ] || exit 1; work';
  const { state, workflowId } = await r.run(script, '--parallel', '2', '--test-cmd', 'test -f PLAN.md -a -d work');
  expect(state).toBe('escalated');
  // What 0.2.0 stored of the task, in the build and in its component.
  const misread = (_, value) =>
    value?.key === 'add email' && value.origin
      ? { ...value, title: 'Add email', validation: 'make the domain lower case' }
      : value?.taskKey === 'add email'
        ? { ...value, validation: 'make the domain lower case' }
        : value;
  for (const [part, name] of [
    ['', 'run.json'],
    ['/T1', 'run.json'],
    ['/T1', 'facts.json'],
  ]) {
    const path = join(runDirectory(home, workflowId + part), name);
    const stored = JSON.stringify(JSON.parse(readFileSync(path, 'utf8'), misread));
    expect(stored).toContain('"validation":"make the domain');
    writeFileSync(path, stored);
  }
  writeFileSync(join(r.out, 'mended'), '');
  const before = r.calls('implement', 'reflect').length;
  expect(await r.json('resume', workflowId)).toMatchObject({ state: 'done' });
  expect([r.calls('implement', 'reflect').length - before, r.noted('made'), r.read('PLAN.md')]).toEqual([
    1,
    '',
    `- [x] ${TITLE}\n- [x] Print it\n`,
  ]);
});
