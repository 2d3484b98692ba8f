import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { initialBuild, startable } from '../../core/policy/build.ts';
import { EMPTY_INBOX, readMessage, receive, SIGNALS } from '../../core/policy/inbox.ts';
import { approachTo } from '../../core/policy/ladder.ts';
import * as policy from '../../core/policy/policy.ts';
import { backoff, countSetback, NO_SETBACKS, reactTo } from '../../core/policy/retries.ts';
import { initialState } from '../../core/policy/state.ts';
import { criticalPath, findCycle, waves } from '../../core/tasks/graph.ts';

const check = (property) => fc.assert(property, { seed: 1, numRuns: 500 });
const limitsOf = (maxIterations) =>
  fc.record({
    maxIterations,
    maxFailures: fc.integer({ min: 1, max: 5 }),
    maxNoProgress: fc.integer({ min: 1, max: 5 }),
    sleep: fc.constantFrom(0, 1),
    retryDelay: fc.constant(10),
    canReplan: fc.boolean(),
  });

/** Plays the policy against a world in which `dice` decide every outcome. */
function play(limits, taskCount, results, dice) {
  const roll = (options) => options[dice.next().value % options.length];
  const tasks = Array.from({ length: taskCount }, (_, index) => ({
    key: `T${index}`,
    id: `T${index}`,
    title: '',
    status: 'open',
  }));
  const remaining = () => tasks.filter(({ status }) => status !== 'done').length;
  const ready = () => tasks.find(({ status }) => status === 'open');
  const stuck = { state: 'escalated', reason: 'stuck' };
  let state = initialState([{ kind: 'baseline' }]);
  let lastStep = '';
  for (let steps = 0; steps < 5000; steps++) {
    const move = policy.decideNextStep(state, limits, null);
    if (move.kind === 'end') return { ending: move.ending, state, lastStep, remaining: remaining() };
    lastStep = move.kind;
    const task = ready();
    if (move.kind === 'iterate' && !task)
      state = remaining() ? { ...state, ending: stuck } : { ...state, due: [{ kind: 'checkpoint', final: true }] };
    else if (move.kind === 'iterate') {
      const result = roll(results);
      if (result === 'verified') task.status = 'done';
      const recorded = {
        result,
        why: '',
        signature: roll([null, 'a', 'b']),
        work: roll(['x', 'y', 'z']),
        changed: roll([true, false]),
        checked: true,
        phaseEnded: roll([true, false]),
        invalidations: roll([0, 3]),
        ending: null,
        remaining: remaining(),
      };
      state = policy.afterIteration(
        state,
        { task, approach: approachTo(task, state, limits), interruption: null, recorded },
        limits,
      );
    } else if (move.kind === 'block') {
      tasks.find(({ key }) => key === move.task.key).status = 'blocked';
      state = policy.afterBlock(state, ready() ? null : stuck, move.why, limits);
    } else if (move.kind === 'plan') {
      for (const one of tasks) if (one.status === 'blocked') one.status = 'open';
      state = policy.afterPlan(state, true);
    } else if (move.kind === 'checkpoint') {
      const broken = roll([undefined, undefined, tasks.find(({ status }) => status === 'done')]);
      if (broken) broken.status = 'open';
      const outcome = {
        kind: broken ? 'reopened' : 'green',
        keys: [broken?.key],
        checked: true,
        remaining: remaining(),
      };
      lastStep = `${outcome.kind}${move.final ? ' final' : ''}`;
      state =
        !broken && move.final ? policy.afterFinalGreen(state, outcome, limits) : policy.afterCheckpoint(state, outcome);
    } else state = policy.afterPendingStep(state);
  }
  throw new Error('The loop did not end.');
}

describe('the loop', () => {
  const dice = fc.infiniteStream(fc.nat(1000));
  const ALL = ['verified', 'verified', 'failed', 'unfinished', 'follow-up', 'cut'];

  test('always ends within its cap, and done implies no open task and green final checks', () => {
    const seen = new Set();
    check(
      fc.property(
        limitsOf(fc.integer({ min: 1, max: 30 })),
        fc.integer({ min: 1, max: 6 }),
        dice,
        (limits, tasks, rolls) => {
          const { ending, state, lastStep, remaining } = play(limits, tasks, ALL, rolls);
          seen.add(ending.state);
          expect(state.iterations).toBeLessThanOrEqual(limits.maxIterations);
          if (ending.state === 'done') expect([remaining, lastStep]).toEqual([0, 'green final']);
        },
      ),
    );
    expect([...seen].sort()).toEqual(['done', 'escalated', 'exhausted']);
  });

  test('ends with no cap too, however failures and broken checks fall', () =>
    check(
      fc.property(limitsOf(fc.constant(0)), fc.integer({ min: 1, max: 6 }), dice, (limits, tasks, rolls) => {
        expect(['done', 'escalated']).toContain(play(limits, tasks, ['verified', 'failed'], rolls).ending.state);
      }),
    ));

  test('a failing or rotating agent is given up, and a limited one never', () =>
    check(
      fc.property(
        limitsOf(fc.constant(0)),
        fc.infiniteStream(fc.constantFrom('failed', 'rotated', 'limited')),
        (limits, kinds) => {
          let tally = NO_SETBACKS;
          for (const kind of kinds) {
            const end = { kind, why: '', changed: true, resetAt: null };
            tally = countSetback(tally, end, 0);
            const reaction = reactTo(end, tally, limits, 0, 0.5);
            if (kind === 'limited') expect(reaction.until).toBeGreaterThan(0);
            expect(tally.failures + tally.rotations).toBeLessThanOrEqual(15);
            if (reaction.kind === 'give-up') return;
          }
        },
      ),
    ));

  test('pauses double, with jitter, up to a ceiling', () => {
    expect([backoff(5000, 1, 0), backoff(5000, 2, 0), backoff(5000, 2, 0.8), backoff(5000, 99, 0)]).toEqual([
      5000, 10_000, 12_000, 900_000,
    ]);
  });

  test('any payload of any signal leaves a well-formed inbox', () =>
    check(
      fc.property(
        fc.constantFrom(...SIGNALS),
        fc.oneof(fc.jsonValue(), fc.dictionary(fc.constantFrom('note', 'model', 'now', 'options'), fc.jsonValue())),
        (name, payload) => {
          const message = readMessage(name, payload);
          const { escalation, stop } = receive(EMPTY_INBOX, name, message);
          expect([
            typeof (message.note ?? '') === 'string',
            /^[^-]/.test(escalation?.model ?? 'none'),
            stop !== null,
          ]).toEqual([true, true, name === 'stop']);
        },
      ),
    ));
});

describe('the graph', () => {
  const graphs = fc
    .array(fc.array(fc.nat(7), { maxLength: 3 }), { minLength: 1, maxLength: 8 })
    .map((edges) =>
      edges.map((to, index) => ({ name: `n${index}`, weight: 1, dependsOn: to.map((n) => `n${n % edges.length}`) })),
    );

  test('has either a real cycle or an order in which dependencies come first', () =>
    check(
      fc.property(graphs, (nodes) => {
        const cycle = findCycle(nodes);
        const order = waves(nodes).flat();
        expect(order.length < nodes.length).toBe(cycle !== null);
        for (const [index, name] of (cycle?.slice(1) ?? []).entries())
          expect(nodes.find((node) => node.name === cycle[index]).dependsOn).toContain(name);
        for (const [index, node] of order.entries())
          expect(order.slice(0, index).map(({ name }) => name)).toEqual(expect.arrayContaining(node.dependsOn));
        if (!cycle) expect(criticalPath(nodes)).toHaveLength(waves(nodes).length);
      }),
    ));

  test('starts the longest remaining path first', () => {
    const { components } = initialBuild(
      [
        ['leaf', []],
        ['head', []],
        ['tail', ['head']],
      ].map(([name, dependsOn]) => ({ name, dependsOn, weight: 1 })),
    );
    expect([1, 3].map((parallel) => startable(components, parallel).map(({ name }) => name))).toEqual([
      ['head'],
      ['head', 'leaf'],
    ]);
  });
});
