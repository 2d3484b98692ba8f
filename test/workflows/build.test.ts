import { describe, expect, test } from 'vitest';
import { ANSWERED, FREE, gate, stubbedWorkflows } from '../support/stubs.ts';

const run = stubbedWorkflows();

/** Components `a` and `b`, of which `b` needs `a`. The agent of `a` waits at `point`. */
function chain(point) {
  const stubs = {
    openBuild: () => [
      { name: 'a', dependsOn: [], weight: 1 },
      { name: 'b', dependsOn: ['a'], weight: 1 },
    ],
    prepareComponent: (_step, name) => ({ run: `run/${name}` }),
    prepareIntegration: () => ({ run: 'run/integration' }),
    merge: () => ({ kind: 'merged' }),
    land: () => ({ kind: 'landed' }),
    implement: (step) => (step.run === 'run/a' ? point.pass().then(() => ANSWERED) : ANSWERED),
    record: () => ({ result: 'verified', remaining: 0, ending: null, ...FREE }),
    checkpoint: () => ({ kind: 'green', tiers: [], remaining: 0 }),
  };
  return { type: 'composedBuild', stubs };
}

describe.concurrent('signals to a build', () => {
  test('a note for a component that has not started waits for it, and reaches no other', async () => {
    const point = gate();
    await run(chain(point), async (workflow, calls) => {
      await point.reached;
      await workflow.signal('steer', { note: 'for b', component: 'b' });
      point.open();
      expect((await workflow.result()).state).toBe('done');
      expect(Object.fromEntries(calls('analyze').map(([step, state]) => [step.run, state.notes]))).toEqual({
        'run/a': [],
        'run/b': ['for b'],
        'run/integration': [],
      });
    });
  });

  test('after stop, the running component finishes and merges, and no other starts', async () => {
    const point = gate();
    await run(chain(point), async (workflow, calls) => {
      await point.reached;
      await workflow.signal('stop');
      point.open();
      expect({
        ...(await workflow.result()),
        started: calls('prepareComponent').map(([, name]) => name),
      }).toMatchObject({
        state: 'stopped',
        components: [{ state: 'done' }, { state: 'pending' }],
        started: ['a'],
      });
    });
  });
});
