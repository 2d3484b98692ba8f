import { ApplicationFailure } from '@temporalio/activity';
import { describe, expect, test } from 'vitest';
import { ANSWERED, FREE, gate, stubbedWorkflows } from '../support/stubs.ts';
import { until } from '../support/world.ts';

const run = stubbedWorkflows();
const HOUR = 3_600_000;
const reaches = (workflow, state) => until(async () => (await workflow.query('status')).state === state);
const held =
  (point, result = ANSWERED) =>
  () =>
    point.pass().then(() => result);
const stored = (calls) => calls('admit').map(([, , { note }]) => note);
/** For each iteration, whether it began with a message that no agent had seen. */
const hadNews = (calls) => calls('analyze').map(([, state]) => Boolean(state.hasNewMessage));

describe.concurrent('signals that race with a step', () => {
  test.for(['steer', 'escalate'])("%s during a task's last attempt puts off giving it up", async (signal) => {
    const point = gate();
    const stubs = { implement: held(point) };
    await run({ stubs, limits: { maxFailures: 1 }, green: () => false }, async (workflow, calls) => {
      await point.reached;
      await workflow.signal(signal, { note: 'try this' });
      point.open();
      await reaches(workflow, 'escalated');
      expect({
        notes: stored(calls),
        news: hadNews(calls),
        blocks: calls('block').length,
        diagnoses: calls('wonder').length,
      }).toEqual({
        notes: ['try this'],
        news: [false, true],
        blocks: 1,
        diagnoses: signal === 'escalate' ? 1 : 0,
      });
    });
  });

  test('a note that comes while a task is being blocked is stored, and is news after resume', async () => {
    const point = gate();
    const blocked = { stuck: { state: 'escalated', reason: 'blocked' }, remaining: 1 };
    const plan = {
      stubs: { block: held(point, blocked) },
      limits: { maxFailures: 1 },
      green: ({ iteration }) => iteration > 1,
    };
    await run(plan, async (workflow, calls) => {
      await point.reached;
      await workflow.signal('steer', 'late');
      point.open();
      await reaches(workflow, 'escalated');
      await workflow.signal('resume');
      expect({ ...(await workflow.result()), notes: stored(calls), news: hadNews(calls) }).toMatchObject({
        state: 'done',
        notes: ['late'],
        news: [false, true],
      });
    });
  });

  test('a resume that comes while the escalation is being written is not lost', async () => {
    const point = gate();
    const plan = {
      stubs: { finish: held(point, FREE) },
      limits: { maxFailures: 1 },
      green: ({ iteration }) => iteration > 1,
    };
    await run(plan, async (workflow) => {
      await point.reached;
      await workflow.signal('resume');
      point.open();
      expect(await workflow.result()).toMatchObject({ state: 'done', iterations: 2 });
    });
  });

  test('stop during the last task still lets the run be done', async () => {
    const point = gate();
    await run({ stubs: { implement: held(point) } }, async (workflow, calls) => {
      await point.reached;
      await workflow.signal('stop');
      point.open();
      expect({ ...(await workflow.result()), interrupts: calls('interrupt') }).toMatchObject({
        state: 'done',
        interrupts: [],
      });
    });
  });

  test.for([
    [
      'stop --now, then a plain stop,',
      (workflow) => workflow.signal('stop', { now: true }).then(() => workflow.signal('stop')),
    ],
    ['cancelling', (workflow) => workflow.cancel()],
  ])('%s ends the call and records the iteration', async ([, send]) => {
    const [call, interrupt] = [gate(), gate()];
    const stubs = { implement: held(call, { kind: 'interrupted', why: 'ended', ...FREE }), interrupt: held(interrupt) };
    await run({ stubs }, async (workflow, calls) => {
      await call.reached;
      await send(workflow);
      await interrupt.reached;
      interrupt.open();
      call.open();
      expect({
        ...(await workflow.result()),
        validated: calls('validate'),
        recorded: calls('record')[0][1],
      }).toMatchObject({
        state: 'stopped',
        validated: [],
        recorded: { counts: false, workDone: false },
      });
    });
  });
});

describe.concurrent('stop --now ends hooks that hang as the records are committed', () => {
  const hanging = (point) => ({ finish: held(point, FREE), interrupt: () => point.open() });

  test.for([
    ['an escalation', { limits: { maxFailures: 1 } }, 'stopped'],
    ['a cap', { limits: { maxIterations: 1 } }, 'exhausted'],
  ])('after %s', async ([, plan, state]) => {
    const point = gate();
    await run({ ...plan, stubs: hanging(point), green: () => false }, async (workflow) => {
      await point.reached;
      await workflow.signal('stop', { now: true });
      expect((await workflow.result()).state).toBe(state);
    });
  });

  test('after that stop itself, once they have had their time', async () => {
    const [call, point] = [gate(), gate()];
    const stubs = {
      ...hanging(point),
      implement: held(call, { kind: 'interrupted', why: 'ended', ...FREE }),
      interrupt: (step) => (step.serial === 2 ? call : point).open(),
    };
    const edit = (code) => code.replace(/AFTER_STOP_MS = \w+/, 'AFTER_STOP_MS = 200');
    await run({ stubs, edit }, async (workflow, calls) => {
      await call.reached;
      await workflow.signal('stop', { now: true });
      expect([(await workflow.result()).state, calls('interrupt').at(-1)[0].serial]).toEqual(['stopped', 3]);
    });
  });
});

describe.concurrent('timers', () => {
  const limitedOnce = (ms) => ({
    implement: (_step, { number }) =>
      number > 1 ? ANSWERED : { kind: 'limited', why: 'a limit', resetAt: Date.now() + ms, ...FREE },
  });

  test('a usage limit is waited out on a timer, and costs no iteration', async () => {
    await run({ stubs: limitedOnce(2000) }, async (workflow, calls) => {
      expect(await workflow.result()).toMatchObject({ state: 'done', iterations: 1 });
      expect(calls('announce').map(([, { type }]) => type)).toEqual(['waiting']);
    });
  });

  test.for([
    ['resume', { state: 'done', calls: 2 }],
    ['stop', { state: 'stopped', calls: 1 }],
  ])('%s ends a wait of an hour', async ([signal, expected]) => {
    await run({ stubs: limitedOnce(HOUR) }, async (workflow, calls) => {
      await reaches(workflow, 'waiting');
      await workflow.signal(signal);
      expect({ ...(await workflow.result()), calls: calls('implement').length }).toMatchObject(expected);
    });
  });

  test('the duration cap ends a wait', async () => {
    await run({ stubs: limitedOnce(HOUR), limits: { maxDuration: 1500 } }, async (workflow) => {
      expect(await workflow.result()).toMatchObject({
        state: 'exhausted',
        reason: expect.stringContaining('--max-duration'),
      });
    });
  });

  test('an outage is no failure, and the person is told once when it has lasted 15 minutes', async () => {
    const down = (lastedMs) => ({ kind: 'outage', why: 'Overloaded', lastedMs, ...FREE });
    const implement = (_step, { number }) => (number > 4 ? ANSWERED : down(number === 1 ? HOUR / 4 - 250 : 0));
    await run({ stubs: { implement, alert: () => undefined }, limits: { maxFailures: 1 } }, async (workflow, calls) => {
      expect(await workflow.result()).toMatchObject({ state: 'done', iterations: 1 });
      expect(calls('alert').map(([, status]) => status)).toMatchObject([
        { state: 'waiting', reason: expect.stringMatching(/outage.*15m.*Overloaded/) },
      ]);
    });
  });

  test('rotation ends one call, has a handoff written, and goes on in the same iteration', async () => {
    const point = gate();
    const rotated = held(point, { kind: 'rotated', why: 'time', changed: true, ...FREE });
    const stubs = {
      implement: (_step, { number }) => (number === 1 ? rotated() : ANSWERED),
      interrupt: () => point.open(),
    };
    await run({ stubs, limits: { rotateAfter: 300 } }, async (workflow, calls) => {
      expect(await workflow.result()).toMatchObject({ state: 'done', iterations: 1 });
      expect({ ended: calls('interrupt')[0][1], handoffs: calls('summarize').length }).toEqual({
        ended: 1,
        handoffs: 1,
      });
    });
  });
});

describe.concurrent('faults', () => {
  test('a failed activity ends the run as failed, with its message', async () => {
    const stubs = { validate: () => Promise.reject(ApplicationFailure.nonRetryable('The disk is full.')) };
    await run({ stubs }, async (workflow) => {
      expect(await workflow.result()).toMatchObject({ state: 'failed', reason: 'The disk is full.' });
    });
  });

  test('a bug in workflow code fails the workflow task, and a mended worker finishes the run', async () => {
    const edit = (code) => code.replace(/function afterIteration\(.*\) \{/, '$& null.bug;');
    await run({ id: 'buggy', edit }, async (workflow) => {
      const ending = async () =>
        (await workflow.fetchHistory()).events.find(
          (event) => event.workflowTaskFailedEventAttributes ?? event.workflowExecutionCompletedEventAttributes,
        );
      await until(ending);
      expect((await ending()).workflowTaskFailedEventAttributes?.failure.message).toContain("reading 'bug'");
    });
    await run({ id: 'buggy', tasks: 0 }, async (workflow, calls) => {
      expect({ ...(await workflow.result()), calls: calls('implement') }).toMatchObject({ state: 'done', calls: [] });
    });
  });
});
