import { byTask } from './task-runners.ts';

/** What runners print of their progress, of the tests that pass and of their own insides. Each pattern matches whole lines. */
const PROGRESS = [
  // Go: a test that passed, with its subtests and all that it logged
  /=== RUN +(?<test>[^\s/]+)\n(?:(?!--- |=== (?!RUN +\k<test>\/)).*\n)*--- PASS: .*/,
  /(?:ok|\?) *\t.*| *--- SKIP: .*|\{"Time":.*"Action":"(?:start|run|pause|cont|pass|skip)".*/,
  /\{"Time":.*"Output":" *(?:=== [A-Z]+ |--- PASS: |PASS\\n|ok +\\t).*/,
  // TAP: tape's test with only passing assertions, and any result that is ok, with its details
  /# .*(?:\nok \d+.*)+(?=\n(?:#|\n))/,
  / *ok \d+.*(?:\n(?<indent> +)---\n(?:\k<indent>(?!\.\.\.\n).*\n)*\k<indent>\.\.\.)?| *# Subtest: .*| +1\.\.\d+/,
  // The frames of a stack that are Node's own
  / +(?:at )?(?:[\w.<> ]+ \()?node:[\w/]+:\d+:\d+\)?/,
  // node:test's spec, Jest, Vitest, Mocha and Playwright, and a row of their coverage
  / *[✔✓√﹣○↓] .*| *▶ .*| ?PASS .*|[^|\n]+(?:\| +[\d.]+ ){4}\|.*/,
  // pytest: plain, verbose and with xdist, and a row of its coverage
  /(?:\S+ )?[.FEsxXRu,-]* +\[ *(?:\d+%|\d+\/\d+)\]/,
  /\S+::.* (?:PASSED|SKIPPED|XFAIL)\b.*|\[gw\d+\] \[ *\d+%\] (?:PASSED|SKIPPED|XFAIL) .*|\S+\.py::\S+ ?/,
  /\S+\.py(?: +\d+){2,4} +[\d.]+%.*/,
  // unittest, Cargo, nextest, and any runner's dots
  /.* \.\.\. (?:ok|ignored|skipped)\b.*| +PASS \[.*| +(?:Compiling|Downloaded) \S+ v\d.*/,
  / *(?=.*[.·․]{4})[.·․FEsixX]{10,}(?: \d+\/\d+)?/,
  // Maven and Gradle
  /\[INFO\] (?:Running |Download(?:ing|ed) from |Tests run: \d+, Failures: 0, Errors: 0, .* in ).*/,
  /\S.* > .* (?:PASSED|SKIPPED)|> Task \S+ (?:UP-TO-DATE|NO-SOURCE|FROM-CACHE|SKIPPED)/,
];
/** Only dots make a long line of progress. On other long lines the patterns would take minutes. */
const SHORT_OR_DOTS = /(?=.{0,1000}$|[.FEsx]+$)/;
const ANY_PROGRESS = new RegExp(
  `^${SHORT_OR_DOTS.source}(?:${PROGRESS.map(({ source }) => source).join('|')})\n`,
  'gm',
);
const FAILURE = /^ *(?:not ok |✖ |FAIL|--- FAIL|npm (?:error|ERR!) |ELIFECYCLE|\d+ failing)/;

/** The output of a red command, with its failures as near to the end as can be: only the end is shown. */
export function withoutProgress(output: string): string {
  const tasks = byTask(output);
  const rest = tasks.pop() ?? [];
  const hasFailed = (lines: string[]): number => Number(lines.some((line) => FAILURE.test(line)));
  const lines = [...tasks.sort((a, b) => hasFailed(a) - hasFailed(b)), rest].flat();
  return `${lines.join('\n')}\n`.replace(ANY_PROGRESS, '').replace(/\n{3,}/g, '\n\n');
}
