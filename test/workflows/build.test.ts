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
  test('a note for a component that has not started is stored once, and is news to no other', async () => {
    const point = gate();
    await run(chain(point), async (workflow, calls) => {
      await point.reached;
      await workflow.signal('steer', { note: 'for b', component: 'b' });
      point.open();
      expect((await workflow.result()).state).toBe('done');
      expect(calls('admit')).toMatchObject([['run', 'steer', { note: 'for b', component: 'b' }, null]]);
      expect(calls('analyze').flatMap(([step, state]) => (state.hasNewMessage ? step.run : []))).toEqual(['run/b']);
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

test('a long build continues as new with its loops at work, and the next execution takes them over', async () => {
  const names = Array.from({ length: 24 }, (_, index) => `c${index}`);
  const { stubs } = chain();
  const started = names.map(gate);
  Object.assign(stubs, {
    openBuild: () => names.map((name) => ({ name, dependsOn: [], weight: 1 })),
    // No agent ends before the next has started, and the first waits for the last. So a build that waits for its loops never ends.
    async implement(step) {
      const index = names.indexOf(step.run.slice('run/'.length));
      void started[index]?.pass();
      if (index >= 0) await started[index === 0 ? names.length - 1 : index + 1]?.reached;
      return ANSWERED;
    },
  });
  const edit = (code) => code.replace('HISTORY_EVENTS = 1500', 'HISTORY_EVENTS = 150');
  await run({ type: 'composedBuild', stubs, edit, parallel: 3 }, async (workflow, calls) => {
    const { state, components } = await workflow.result();
    expect([state, new Set(components.map((one) => `${one.state} ${one.iterations}`))]).toEqual([
      'done',
      new Set(['done 1']),
    ]);
    expect([calls('prepareComponent').length, calls('merge').length]).toEqual([names.length, names.length]);
    expect(calls('awaitLoop').length).toBeGreaterThan(0);
  });
});
