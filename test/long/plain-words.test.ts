import { expect, test } from 'vitest';
import { world } from '../support/world.ts';

const { repo } = world();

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
