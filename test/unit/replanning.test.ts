import { expect, test } from 'vitest';
import { checkedDraft } from '../../plan/draft.ts';
import { parsePlan } from '../../plan/index.ts';

const old = parsePlan(
  '- [ ] Parse it\n  - validation: `a`\n- [ ] Write the guide\n  Cover the flags.\n- [ ] Tidy up\n- [ ] Translate it\n',
  'PLAN.md',
);
const DRAFT = '### T1 — Parse it anew\n- validation: `a`\n### T2 — Tidy up\n';

test('a plan that is written again loses no open task, unless a person has skipped it', () => {
  const { tasks } = parsePlan(checkedDraft(DRAFT, 'PLAN.md', old, new Set(['translate it'])), 'PLAN.md');
  expect(tasks).toMatchObject([
    { title: 'Parse it anew' },
    { title: 'Tidy up' },
    { title: 'Write the guide', status: 'pending', description: expect.stringContaining('Cover the flags.') },
  ]);
});
