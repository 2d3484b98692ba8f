import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readDefinition } from '../../store/definition.ts';
import { plan, ROOT, world } from '../support/world.ts';

const { repo, home, temporal, killWorker } = world();
const hold = (point) => `touch "$OUT/at-${point}"; until [ -e "$OUT/go-${point}" ]; do sleep 0.05; done`;

test('what a live run learns while `resume` checks its options is kept, and so are the options', async () => {
  const r = repo({ 'PLAN.md': plan(1), 'suite.sh': hold('suite') });
  const { workflowId } = await r.run('hold call; work', '--detach', '--test-cmd', 'sh suite.sh');
  const stored = () => readDefinition(home, workflowId);
  await r.reached('suite');
  const slowAgent = `${hold('handshake')}; '${process.execPath}' '${join(ROOT, 'test/support/acp-agent.mjs')}'`;
  const resuming = r.ralph('resume', '--detach', '--max-iterations', '7', '--acp-cmd', slowAgent);
  await r.reached('handshake');
  r.release('suite');
  await r.reached('call');
  r.release('handshake');
  expect((await resuming).exitCode).toBe(0);
  expect(stored()).toMatchObject({ learned: { greenAtStart: ['sh suite.sh'] }, options: { maxIterations: 7 } });
  await r.ralph('cancel');
});

test('a cap from `ralph temporal` is stored before it is acknowledged, with no worker', async () => {
  const r = repo({ 'PLAN.md': plan(3) });
  const { workflowId } = await r.run('[ $nth = 1 ] || work', '--max-failures', '1', '--review', 'off');
  await killWorker(workflowId);
  await temporal(
    'workflow',
    'signal',
    '-w',
    workflowId,
    '--name',
    'resume',
    '--input',
    '{"options": {"maxIterations": 4}}',
  );
  expect(readDefinition(home, workflowId).options.maxIterations).toBe(4);
});
