import fc from 'fast-check';
import { expect, test } from 'vitest';
import { judgePairs, lastNumberIn } from '../../core/tasks/metric.ts';

test.for([
  ['took 12.5ms', 12.5],
  ['1,234,567.5 ops/s', 1234567.5],
  ['3,5', 5],
  ['12 ms (p95)', 12],
  ['score: -0.25', -0.25],
  ['rows 3-7', 7],
  ['1.5e-3', 0.0015],
  ['\u001b[32m93.1%\u001b[0m\r\n', 93.1],
  ['ends at 42.', 42],
  ['3 runs: NaN', null],
  ['no figure', null],
])('the last number in %j is %s', ([output, value]) => {
  expect(lastNumberIn(output)).toBe(value);
});

/** How many of 1,000 attempts are kept. Each measurement is off by up to 8%, and one in ten is up to half as long again. */
function keptOf(factor) {
  const random = fc.sample(fc.noBias(fc.nat(1e6)), { seed: 1, numRuns: 200_000 }).map((one) => one / 1e6);
  const measure = (size) => size * (0.92 + 0.16 * random.pop()) * (random.pop() < 0.1 ? 1 + random.pop() / 2 : 1);
  return Array.from({ length: 1000 }).filter(() => {
    const [best, own] = [[], []];
    while (judgePairs(-1, best, own) === 'open') {
      best.push(measure(100));
      own.push(measure(100 * factor));
    }
    return judgePairs(-1, best, own) === 'gain';
  }).length;
}

test('noise is seldom kept, a loss hardly ever, and a gain of 10% mostly', () => {
  expect(keptOf(1)).toBeLessThan(25);
  expect(keptOf(1.05)).toBeLessThan(3);
  expect(keptOf(0.9)).toBeGreaterThan(750);
});
