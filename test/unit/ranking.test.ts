import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rank } from '../../core/policy/ranking.ts';

const traits = fc.record({
  isGreen: fc.boolean(),
  fails: fc.uniqueArray(fc.integer({ min: 1, max: 5 })),
  gain: fc.nat(2),
  hasChanges: fc.boolean(),
  appeals: fc.nat(2),
  hasTests: fc.boolean(),
  size: fc.nat(3),
});

test('only green work is reviewed, some of it always is, and the order of finishing changes nothing', () => {
  const property = fc.property(fc.array(traits, { minLength: 1, maxLength: 5 }), (all) => {
    const contenders = all.map(({ isGreen, fails, ...rest }, index) => ({
      ...rest,
      number: index + 1,
      isFinished: true,
      fault: isGreen ? null : 'red',
      fails: fails
        .filter((number) => isGreen && number !== index + 1 && all[number - 1]?.isGreen)
        .map((number) => ({ number, test: 't' })),
    }));
    const places = rank(contenders);
    expect(places[0].isInRunning).toBe(all.some(({ isGreen }) => isGreen));
    expect(places.filter(({ number, isInRunning }) => isInRunning && !all[number - 1].isGreen)).toEqual([]);
    expect(places.filter(({ standing }) => standing.includes('undefined'))).toEqual([]);
    expect(rank(contenders.toReversed())).toEqual(places);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("two that fail each other's tests both stay, and one that fails alone is out", () => {
  const one = (number, ...others) => ({
    number,
    fault: null,
    isFinished: true,
    gain: 0,
    hasChanges: true,
    appeals: 0,
    hasTests: true,
    size: 1,
    fails: others.map((other) => ({ number: other, test: 't' })),
  });
  expect(rank([one(1, 2), one(2, 3), one(3, 2)]).map(({ number, isInRunning }) => [number, isInRunning])).toEqual([
    [2, true],
    [3, true],
    [1, false],
  ]);
});
