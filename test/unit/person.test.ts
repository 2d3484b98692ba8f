import { describe, expect, test } from 'vitest';
import { liveRows } from '../../client/cli/live-rows.ts';
import { webhookRequest } from '../../core/status/notification.ts';
import { blankStatus } from '../../core/status/status.ts';
import { blankView } from '../../core/status/view.ts';
import { selectTasks } from '../../core/tasks/selection.ts';
import { newTask } from '../../core/tasks/task.ts';
import { addedDependencies } from '../../project/checks/dependencies.ts';

const tasks = (amount) =>
  Array.from({ length: amount }, (_, index) => newTask({ id: `T${index + 1}`, title: 'Do it' }));

describe('a notification', () => {
  const notice = {
    ...blankStatus('night', 'id'),
    state: 'escalated',
    reason: '<!channel> @everyone ü',
    commands: ['ralph resume night'],
  };
  const sent = (url) => webhookRequest(url, notice);

  test("has each service's own form, and mentions nobody", () => {
    expect(JSON.parse(sent('https://hooks.slack.com/x').body).text).toMatch(
      /^\*ralph night: escalated\*\n&lt;!channel&gt;.*resume night$/s,
    );
    expect(JSON.parse(sent('https://discord.com/api/webhooks/1/x').body)).toMatchObject({
      allowed_mentions: { parse: [] },
      flags: 4,
    });
    expect(sent('https://ntfy.sh/topic')).toMatchObject({
      headers: { title: 'ralph night: escalated', priority: 'high' },
    });
    expect(JSON.parse(sent('https://example.test/hook').body)).toEqual(notice);
  });

  test('may name its service, and a login in the URL becomes a header', () =>
    expect(sent('ntfy+https://me:p%40ss@example.test/t')).toMatchObject({
      url: 'https://example.test/t',
      headers: { authorization: `Basic ${btoa('me:p@ss')}`, priority: 'high' },
    }));
});

test.for([
  ['T2,T5..T7', 'T2 T5 T6 T7'],
  [' t3 , 1 .. 2,3', 'T3 T1 T2'],
  ['T3..T1', /runs backwards/],
  ['T99', /no task "T99"/],
  [',', /names no task/],
])('--only %j', ([written, expected]) => {
  const select = () => selectTasks(tasks(8), written).join(' ');
  if (expected instanceof RegExp) expect(select).toThrow(expected);
  else expect(select()).toBe(expected);
});

test.for([
  ['a/package.json', '{"scripts": {"x": "y"}, "dependencies": {"old": "1"}, "devDependencies": {"new": "1"}}'],
  ['Cargo.toml', '[dependencies]\nold = "1"\n[target.x.dev-dependencies]\nnew = { version = "1" }'],
  ['pyproject.toml', '[project]\ndependencies = ["old>=1"]\n[project.optional-dependencies]\ntest = ["new[x]==2"]'],
  ['requirements-dev.txt', 'old==1\n# no\n-r base.txt\nnew\r\n'],
  ['Gemfile', "gem 'old'\ngem 'new', '~> 1'"],
])('a new dependency in %s', ([path, text]) =>
  expect(addedDependencies(path, text.replace('new', 'old2'), text)).toEqual(['new']),
);

test('the live block fits any height, and shows the task in hand', () => {
  for (const [height, amount, inHand] of [1, 3, 4, 16].flatMap((rows) => [
    [rows, 1, 1],
    [rows, 2000, 1],
    [rows, 2000, 900],
    [rows, 9, 9],
  ])) {
    const view = { ...blankView(blankStatus('a', 'a')), inHand: { id: `T${inHand}`, attempt: 2, costUsd: 0.5 } };
    const rows = liveRows({ view, tasks: tasks(amount), output: null, hint: 'keys' }, height).map(([text]) => text);
    expect(rows.length).toBeLessThanOrEqual(height);
    if (height > 1) expect(rows).toContain(`[~] T${inHand} Do it (attempt 2, $0.50)`);
  }
});
