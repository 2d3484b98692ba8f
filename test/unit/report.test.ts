import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { otherChecksPart } from '../../client/report/parts.ts';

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
