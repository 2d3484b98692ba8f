import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { otherChecksPart } from '../../client/report/overview.ts';
import { Clock } from '../../core/policy/clock.ts';

const logs = mkdtempSync(join(tmpdir(), 'ralph-report-'));
afterAll(() => rmSync(logs, { recursive: true }));

test('of many checks, a page keeps each red one with its own output, and says how many green ones it leaves out', () => {
  const checks = [1, 2, 3, 4, 5].map((number) => {
    writeFileSync(join(logs, `final-${number}.log`), `printed ${number}`);
    return { key: `7/again-2/final-${number}`, logs, command: 'make', summary: '', green: number !== 1 };
  });
  const shown = (mostGreen) =>
    otherChecksPart({ otherChecks: [{ heading: 'Final checks', checks }] }, 100, mostGreen).source.match(
      /printed \d|\d more passed/g,
    );
  expect(shown(2)).toEqual(['printed 1', 'printed 4', 'printed 5', '2 more passed']);
  expect(shown()).toEqual(['printed 1', 'printed 2', 'printed 3', 'printed 4', 'printed 5']);
});

const MINUTE = 60_000;

test.for([
  [
    'a night between an ending and a resume',
    [
      [0, 'started'],
      [2, 'ended'],
      [500, 'started'],
      [503, 'ended'],
    ],
    5,
  ],
  [
    'a reboot',
    [
      [0, 'started'],
      [1, 'calling'],
      [300, 'calling'],
      [302, 'ended'],
    ],
    3,
  ],
  [
    'no part of a long and silent call',
    [
      [0, 'calling'],
      [40, 'called', { call: { durationMs: 40 * MINUTE } }],
    ],
    40,
  ],
  [
    'no wait for a usage limit',
    [
      [0, 'waiting', { until: 90 * MINUTE }],
      [90, 'calling'],
    ],
    90,
  ],
  [
    'the wait for a pull request',
    [
      [0, 'started'],
      [1, 'waiting', { until: null }],
      [3, 'iteration'],
      [4, 'ended'],
    ],
    2,
  ],
])('the time at work leaves out %s', ([, events, minutes]) => {
  const clock = new Clock();
  for (const [minute, type, more] of events) clock.add({ at: 1 + minute * MINUTE, type, ...more });
  expect(Math.round(clock.total / MINUTE)).toBe(minutes);
});
