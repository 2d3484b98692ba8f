import { plainText } from '../../core/text.ts';

/** How each runner reports the tests that it ran and that passed. Matches add up, as with a workspace's packages. */
const PASSED: RegExp[] = [
  /^(?:#|ℹ) pass +(\d+)$/gm, // node:test, tape, tap
  /^ *Tests:? +(?:\d+ (?:failed|skipped|todo)(?:,| \|) )*(\d+) passed/gm, // Jest, Vitest
  /^ *(\d+) passing\b/gm, // Mocha
  /^ *(\d+) tests? passed$/gm, // AVA
  /^(?:=+ )?(?:\d+ failed, )?(\d+) passed\b.* in [\d.]+s/gm, // pytest
  /^test result: \w+\. (\d+) passed/gm, // cargo
];

/** How each runner says that nothing ran. */
const NOTHING = new RegExp(
  [
    /^(?:#|ℹ) tests +0$|^1\.\.0\b/,
    /^No test(?:s| files) found\b|^ *Tests:? +(?:\d+ (?:skipped|todo)(?:,| \|)? ?)+(?:\d+ total|\(\d+\))|^ *Tests +no tests/,
    /^(?:=+ )?(?:no tests ran|(?:\d+ (?:skipped|deselected|warnings?),? )+?) ?in [\d.]+s/,
    /\[no test files\]$|\[no tests to run\]$/,
    /^\[INFO\] (?:No tests to run|Tests are skipped)\.|^> Task \S*:test (?:NO-SOURCE|SKIPPED)/,
  ]
    .map((pattern) => pattern.source)
    .join('|'),
  'm',
);

/**
 * The number of tests that passed, by the runner's own output. Zero where the runner says that none ran, and null
 * where it gives no count.
 */
export function passedTests(output: string): number | null {
  const text = plainText(output).replace(/^(.{400}).+$/gm, '$1');
  const counts = [
    ...PASSED.flatMap((pattern) => [...text.matchAll(pattern)].map(([, passed]) => Number(passed))),
    ...[...text.matchAll(/^Ran (\d+) tests? in .*\n\n\w+(?: \(.*?skipped=(\d+))?/gm)].map(
      ([, ran, skipped]) => Number(ran) - Number(skipped ?? 0),
    ),
    ...[...text.matchAll(/Tests run: (\d+), Failures: \d+, Errors: \d+, Skipped: (\d+)$/gm)].map(
      ([, ran, skipped]) => Number(ran) - Number(skipped),
    ),
    ...(/^ *--- (?:PASS|SKIP): /m.test(text) ? [text.match(/^ *--- PASS: /gm)?.length ?? 0] : []),
  ];
  const total = counts.reduce((sum, amount) => sum + amount, 0);
  if (total > 0) return total;
  // Go without -v and Gradle give no count for the parts that did run.
  if (!/^ *--- SKIP: /m.test(text) && /^ok +\t\S+\t[^[\n]*$|^> Task \S*:test(?: UP-TO-DATE| FROM-CACHE)?$/m.test(text))
    return null;
  return counts.length > 0 || NOTHING.test(text) ? 0 : null;
}
