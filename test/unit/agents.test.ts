import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { permits } from '../../agents/acp-bridge/policy.ts';
import { blankOutput } from '../../agents/adapter.ts';
import { aider } from '../../agents/aider.ts';
import { claude } from '../../agents/claude.ts';
import { codex } from '../../agents/codex.ts';
import { isAllowed } from '../../agents/commands.ts';
import { classifyFault } from '../../agents/faults.ts';
import { priceOf } from '../../agents/prices.ts';
import { readReview } from '../../core/answers/answers.ts';
import { chargeByTime } from '../../core/policy/cost.ts';
import { countSetback, LONG_OUTAGE_MS, NO_SETBACKS, outageBecameLong, reactTo } from '../../core/policy/retries.ts';
import { parsePlan } from '../../plan/index.ts';

function read(adapter, ...events) {
  const output = blankOutput();
  events.forEach(adapter.reader(output));
  return output;
}

// The texts without a status are the real CLIs' own.
test.for([
  [529, 'Overloaded', 'outage'],
  [503, 'The authentication service is unavailable', 'outage'],
  [null, 'We’re currently experiencing high demand, which may cause temporary errors.', 'outage'],
  [null, 'unexpected status 529 <unknown status code>: Overloaded', 'outage'],
  [null, 'API Error: Connection refused — a firewall or proxy may be blocking it (ECONNREFUSED)', 'outage'],
  [null, '[API Error: exception TypeError: fetch failed sending request]', 'outage'],
  [null, 'Reconnecting... waiting for network (Connection failed: error sending request)', 'outage'],
  [400, 'The function is overloaded twice', 'failed'],
  [429, `You exceeded your current quota. ${'See the docs. '.repeat(40)}Please retry in 15.2s.`, 'limited'],
  [429, 'You exceeded your current quota, limit: 0. Please retry in 15s.', 'fatal'],
  [429, 'You exceeded your current quota, please check your plan and billing details.', 'fatal'],
])('the status %s with "%s" is %s', ([status, text, kind]) => {
  expect(classifyFault(status, text, '').kind).toBe(kind);
});

describe("Claude Code's events", () => {
  const limit = (more) => ({
    type: 'rate_limit_event',
    rate_limit_info: { status: 'rejected', resetsAt: 2e9, ...more },
  });
  const error = (status) => ({ type: 'result', is_error: true, api_error_status: status, result: 'API Error' });

  test('a rejected limit is none while extra usage pays, or once it is lifted', () => {
    expect({
      reached: read(claude, limit(), error(429)).fault,
      extraUsage: read(claude, limit({ isUsingOverage: true }), error(400)).fault,
      lifted: read(claude, limit(), limit({ status: 'allowed' }), error(400)).fault,
      outage: read(claude, limit(), error(529)).fault,
    }).toMatchObject({
      reached: { kind: 'limited', resetAt: 2e12 },
      extraUsage: { kind: 'failed' },
      lifted: { kind: 'failed' },
      outage: { kind: 'outage' },
    });
  });

  test('a second result adds to the cost, and does not replace the answer', () => {
    const later = { type: 'assistant', message: { content: [{ type: 'text', text: 'Noted.' }] } };
    const results = [
      { result: 'the answer', total_cost_usd: 1 },
      { ...error(500), total_cost_usd: 1.5 },
    ];
    expect(read(claude, { type: 'result', ...results[0] }, later, results[1])).toMatchObject({
      message: 'the answer',
      costUsd: 1.5,
      fault: null,
    });
  });
});

test("Codex's commands count as failing in its sandbox only if none of them ran", () => {
  const ran = (exit_code, aggregated_output) => ({
    type: 'item.completed',
    item: { command: 'x', exit_code, aggregated_output },
  });
  const failed = ran(1, 'bwrap: No permissions to create a new namespace');
  expect(read(codex, failed).whyNoCommands).toContain('cannot start its sandbox');
  expect(read(codex, ran(0, ''), failed).whyNoCommands).toBeNull();
});

test.for([
  ['claude-opus-5-6', 4, 1_000_000],
  ['anthropic/claude-sonnet-5-6', 2, 1_000_000],
  ['claude-haiku-5-5', 0.1, 1_000_000],
  ['claude-sonnet-4-5-20250929', 3, 200_000],
  ['claude-sonnet-7', 3, undefined],
  ['gpt-5', 1.25, 272_000],
  ['gpt-5.3-codex', 1.75, 272_000],
  ['gpt-6.3-astra', 8, 272_000],
  ['gpt-5.5-pro', 30, undefined],
  ['gpt-5.2-pro', 21, undefined],
  ['gpt-6.2-astra', 8, 272_000],
  ['gemini-3.1-pro-preview-customtools', 2, 1_048_576],
  ['gemini-3.5-flash-lite', 0.3, 1_048_576],
])('%s costs $%s a million tokens in, with a window of %s', ([model, input, contextWindow]) => {
  const price = priceOf('/nowhere', model);
  expect({ input: price.input, contextWindow: price.contextWindow }).toEqual({ input, contextWindow });
});

test('a call with no other source is charged by its time', () => {
  const earlier = [
    { outcome: 'answered', costUsd: 2, durationMs: 300_000 },
    { outcome: 'timeout', costUsd: 40, durationMs: 1 },
  ];
  expect({
    likeTheDearest: chargeByTime(1000, earlier, {}),
    longer: chargeByTime(700_000, earlier, {}),
    first: chargeByTime(130_000, [], { maxTotalCostUsd: 9 }),
    ownCap: chargeByTime(3_600_000, [], { maxBudgetUsd: 3 }),
    unknown: chargeByTime(1000, [], {}),
  }).toEqual({ likeTheDearest: 2, longer: 6, first: 1.5, ownCap: 3, unknown: null });
});

test('an outage of any length is never given up on, and is told of once, after 15 minutes', () => {
  const property = fc.property(
    fc.nat(3_600_000),
    fc.double({ min: 0, max: 0.99, noNaN: true }),
    (retryDelay, random) => {
      const end = { kind: 'outage', why: '', lastedMs: 0 };
      const told = [];
      for (let [now, setbacks] = [0, NO_SETBACKS]; now < 12 * 3_600_000; ) {
        const before = setbacks;
        setbacks = countSetback(setbacks, end, now);
        if (outageBecameLong(before, setbacks)) told.push(now);
        const reaction = reactTo(end, setbacks, { maxFailures: 1, retryDelay }, now, random);
        expect(reaction.until).toBeGreaterThan(now);
        now = reaction.until;
      }
      expect(told).toEqual([LONG_OUTAGE_MS]);
    },
  );
  fc.assert(property, { seed: 13 });
});

describe('requests for permission', () => {
  const permissions = {
    allowed: ['npm', 'cat', 'echo', 'git status', 'tail'],
    denied: ['npm publish', 'npm * deploy'],
  };

  test.for([
    ['npm test 2>&1 | tail -3', true],
    ['CI=1 npm test && git status', true],
    ["bash -lc 'npm test'", true],
    ["cat > notes <<'END'\nnpm publish\nEND", true],
    ["echo '$(npm publish)'", true],
    ['git status-of-nothing', false],
    ['npm run deploy', false],
    ['cat > notes <<END\nx\nEND\nnpm publish', false],
    ['', false],
  ])('%j is allowed: %s', ([line, allowed]) => {
    expect(isAllowed(line, permissions)).toBe(allowed);
  });

  test('a denied command is denied wherever it stands in a line', () => {
    const wraps = [
      (x) => `echo a; ${x}`,
      (x) => `${x} | tail`,
      (x) => `cat a || ${x}`,
      (x) => `echo a\n${x}`,
      (x) => `(${x})`,
    ];
    const inner = fc.constantFrom('npm publish', 'echo $(npm publish)', 'echo "`npm publish`"', "sh -c 'npm publish'");
    const property = fc.property(inner, fc.array(fc.constantFrom(...wraps), { maxLength: 4 }), (command, around) => {
      expect(
        isAllowed(
          around.reduce((line, wrap) => wrap(line), command),
          permissions,
        ),
      ).toBe(false);
    });
    fc.assert(property, { seed: 13 });
  });

  test("an ACP agent's tools are allowed by the role, and inside the repository", () => {
    const at = (kind, path) => ({ kind, locations: [{ path }] });
    const calls = {
      read: at('read', 'a'),
      holdout: at('read', 'scenarios/s.yml'),
      edit: at('edit', '/repo/a'),
      editOutside: at('edit', '../a'),
      run: { kind: 'execute', title: 'Test it', rawInput: { command: ['npm', 'test'] } },
      publish: { kind: 'execute', title: 'npm publish' },
      fetch: { kind: 'fetch', title: 'a page' },
      mcp: { kind: 'other', title: 'search (intel MCP Server)' },
    };
    const common = { permissions, hidden: '/repo/scenarios', workdir: '/repo', mcp: { servers: { intel: {} } } };
    const allowed = (access, dangerous = false) =>
      Object.keys(calls)
        .filter((name) => permits(calls[name], { ...common, access, dangerous }))
        .join(' ');
    expect([allowed('edit'), allowed('try'), allowed('read', true), allowed('edit', true)]).toEqual([
      'read edit run mcp',
      'read run mcp',
      'read mcp',
      'read edit editOutside run publish fetch mcp',
    ]);
  });
});

test.for([
  ['- **model:** opus', 'opus'],
  ['- Model: `claude-sonnet-5-6`', 'claude-sonnet-5-6'],
  ['MODEL : Opus\r', 'opus'],
  ['- **Model**: ollama/qwen2.5-coder:7b', 'ollama/qwen2.5-coder:7b'],
  ['- model: sonnet[1m]', 'sonnet[1m]'],
  ['- model: gpt-5.5', 'gpt-5.5'],
  ['- **Model:** User', undefined],
  ['- **Model:** `app/models/user.rb`', undefined],
  ['- model: add a column for the date', undefined],
  ['- model: --dangerously-skip-permissions', undefined],
])('a task with %j has the model %s', ([line, model]) => {
  expect(parsePlan(`### T1 — Do it\n${line}\n`, 'PLAN.md').tasks[0].model).toBe(model);
});

test("a reply that Aider cuts off is counted, and the files that it lists are no part of the model's message", () => {
  const output = blankOutput();
  const cut = 'Input tokens: ~2,097 of 8,192\nOutput tokens: ~254 of 300 -- possibly exceeded output limit!\n';
  aider.parseEnding(output, { exitCode: 0, stdout: `Aider v0.86.2\n\na.js\n\na.test.js\nThe cause is\n\n${cut}` });
  expect(output).toMatchObject({
    tokens: { input: 2097, output: 254 },
    message: expect.stringMatching(/^The cause is/),
    warnings: [expect.stringContaining('cut off')],
  });
});

test.for([
  ['The verdict is FRAGILE because it throws.\nIt throws.', { verdict: 'FRAGILE', why: 'it throws.' }],
  ['**Verdict:** UNKNOWN', { verdict: 'UNKNOWN' }],
  ['The verdict is RUGGED.', null],
  ['The verdict is FRAGILE or RUGGED.', null],
])('a verdict in a sentence counts only as an objection: %j', ([message, review]) =>
  expect({ review: readReview(message) }).toMatchObject({ review }),
);
