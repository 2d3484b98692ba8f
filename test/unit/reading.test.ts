import { describe, expect, test } from 'vitest';
import { passedTests } from '../../activities/checks/counts.ts';
import { blankOutput } from '../../agents/adapter.ts';
import { claude } from '../../agents/claude.ts';
import { classifyFault, resetTime } from '../../agents/faults.ts';
import { makesPromise, readJudgement, readReview } from '../../core/answers/answers.ts';
import { parseDuration } from '../../core/duration.ts';
import { subjectOf, USUAL_CONVENTION } from '../../core/tasks/commit-message.ts';
import { withoutScenarioDetails } from '../../core/tasks/scenario-hints.ts';
import { allowedPrefixes, programsIn } from '../../system/shell.ts';
import { externalCluster } from '../../worker/cluster.ts';

test.for([
  ['<promise>ALL DONE</promise>', true],
  ['Wrote it.\r\n  ALL DONE  \r\n', true],
  ['The tests no longer fail. <promise> ALL DONE </promise>', true],
  ['Everything passes:\n<promise>ALL DONE</promise>\nBye.', true],
  ['We are ALL DONE here', false],
  ['<promise>NOT ALL DONE</promise>', false],
  ['I cannot say <promise>ALL DONE</promise>.', false],
  ["I'll print this later:\n<promise>ALL DONE</promise>", false],
  ['<promise>ALL DONE</promise> is not true yet.', false],
  ['The prompt says "<promise>ALL DONE</promise>".', false],
  ['Use `<promise>ALL DONE</promise>`', false],
  ['```\nALL DONE\n```', false],
  ['> <promise>ALL DONE</promise>', false],
])('%j makes the promise: %s', ([message, made]) => expect(makesPromise(message, 'ALL DONE')).toBe(made));

test.for([
  ['{"verdict": "FRAGILE"} on reflection ```json\n{"verdict": "rugged", "why": "a } brace"}\n```', 'RUGGED'],
  ['{"verdict": "FRAGILE", "why": "it prints {\\"verdict\\": \\"RUGGED\\"}"}', 'FRAGILE'],
  ['{"verdict": "RUGGED"} but really {"verdict": "FRAGILE", oops}', undefined],
  ['{"verdict": "RUGGED | FRAGILE"}', undefined],
  ['{"verdict": "UNKNOWN", "why": "two\nlines"}', 'UNKNOWN'],
  ['RUGGED', undefined],
])('the verdict of %j is %s', ([message, verdict]) => expect(readReview(message)?.verdict).toBe(verdict));

test('a score is a number from 0 to 100', () => {
  expect(['0', '"95"', '101', 'null', '""'].map((score) => readJudgement(`{"score": ${score}}`)?.score)).toEqual([
    0,
    95,
    undefined,
    undefined,
    undefined,
  ]);
});

test.for([
  ['# tests 3\n# pass 3\n', 3],
  ['ℹ tests 2\nℹ pass 0\nℹ skipped 2\n', 0],
  ['Tests:       1 skipped, 4 passed, 5 total\n', 4],
  ['Tests:       5 skipped, 5 total\n', 0],
  ['\u001b[2m      Tests \u001b[22m 7 passed (7)\n', 7],
  ['No test files found, exiting with code 0\n', 0],
  ['  0 passing (1ms)\n', 0],
  ['===== 12 passed, 1 skipped in 0.31s =====\n', 12],
  ['3 skipped in 0.01s\n', 0],
  ['Ran 2 tests in 0.000s\n\nOK (skipped=2)\n', 0],
  ['Ran 3 tests in 0.000s\n\nOK\n', 3],
  ['ok  \tm/a\t0.002s [no tests to run]\n', 0],
  ['?   \tm/cmd\t[no test files]\nok  \tm/a\t0.002s\n', null],
  ['test result: ok. 2 passed; 0 failed\ntest result: ok. 0 passed; 0 failed\n', 2],
  ['test result: ok. 0 passed; 0 failed; 3 filtered out\n', 0],
  ['[INFO] Tests run: 4, Failures: 0, Errors: 0, Skipped: 1\n', 3],
  ['[INFO] No tests to run.\n', 0],
  ['built in 2s\n', null],
])('%j has %s tests that passed', ([output, passed]) => expect(passedTests(output)).toBe(passed));

test('the programs of a shell line, and what an agent may run of it', () => {
  const line =
    'cd a && t=$(mktemp -d) && CI=1 npm run unit -- x > log | grep -F "ok; no" && ./later.sh && python3 -c "x"';
  expect([programsIn(line), allowedPrefixes(line)]).toEqual([
    ['npm', 'grep', 'python3'],
    ['cd', 'npm run unit', 'grep', './later.sh'],
  ]);
});

describe('limits', () => {
  const now = new Date(2027, 0, 1, 23, 0).getTime();
  test.for([
    ['You’ve hit your usage limit. Try again at 6:00 AM.', new Date(2027, 0, 2, 6, 0)],
    ['Try again at 11:30 PM.', new Date(2027, 0, 1, 23, 30)],
    ['try again at Jan 5th, 2027 12:15 AM.', new Date(2027, 0, 5, 0, 15)],
    ['Try again in 1 hour 5 minutes.', new Date(2027, 0, 2, 0, 5)],
  ])('%s', ([message, reset]) => expect(resetTime(message, now)).toBe(reset.getTime()));

  test('no credit is no limit to wait out', () => {
    expect(
      [
        classifyFault(429, 'You exceeded your current quota', ''),
        classifyFault(400, 'Credit balance is too low', ''),
        classifyFault(529, 'Overloaded', ''),
      ].map(({ kind }) => kind),
    ).toEqual(['fatal', 'fatal', 'outage']);
  });

  test("a subscription's limit is its rejected event, and a sub-agent's context is not the agent's", () => {
    const reading = blankOutput();
    const take = claude.reader(reading);
    take({ type: 'rate_limit_event', rate_limit_info: { status: 'allowed_warning', resetsAt: 1 } });
    take({
      type: 'assistant',
      message: { id: 'a', usage: { input_tokens: 1, cache_read_input_tokens: 20, cache_creation_input_tokens: 300 } },
    });
    take({ type: 'assistant', parent_tool_use_id: 'x', message: { id: 'b', usage: { input_tokens: 9000 } } });
    expect([reading.fault, reading.context]).toEqual([null, 321]);
    take({ type: 'rate_limit_event', rate_limit_info: { status: 'rejected', resetsAt: 1_800_000_000 } });
    take({ type: 'result', subtype: 'success', is_error: true, result: 'Limit' });
    expect(reading.fault).toMatchObject({ kind: 'limited', resetAt: 1_800_000_000_000 });
  });
});

test('small formats', () => {
  expect(['500ms', '30', '1h 30M', '1.5s', 'soon', '-1'].map(parseDuration)).toEqual([
    500,
    30_000,
    5_400_000,
    1500,
    null,
    null,
  ]);
  expect(subjectOf({ title: `Document ${'🎉'.repeat(60)}` }, USUAL_CONVENTION)).toMatch(/^docs: document (🎉){28}$/u);
  expect(
    withoutScenarioDetails('Adding fails: I ran todo add "milk" and got E42.', ['run todo add "milk"', 'no E42']),
  ).toBe('Adding fails: I ran …" and got ….');
});

test('a cluster is secured as the environment says', () => {
  const connection = (env) => externalCluster({ TEMPORAL_ADDRESS: 'cluster:7233', ...env }).connection;
  expect([
    connection({}).tls,
    connection({ TEMPORAL_API_KEY: 'k', TEMPORAL_TLS: 'false' }).tls,
    connection({ TEMPORAL_API_KEY: 'k' }),
  ]).toMatchObject([undefined, false, { apiKey: 'k', tls: true }]);
  expect(
    connection({
      TEMPORAL_TLS_CLIENT_CERT_DATA: 'c',
      TEMPORAL_TLS_CLIENT_KEY_DATA: 'k',
    }).tls.clientCertPair.key,
  ).toEqual(new TextEncoder().encode('k'));
  expect(() => connection({ TEMPORAL_TLS_SERVER_CA_CERT_PATH: '/nowhere' })).toThrow(
    'no certificate or key at /nowhere',
  );
});
