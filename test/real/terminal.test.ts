import { join } from 'node:path';
import { execa } from 'execa';
import { quote } from 'shell-quote';
import { describe, expect, test } from 'vitest';
import { CLI, plan, until, world } from '../support/world.ts';

// The command line in a real terminal of 80×24, which tmux provides.
const { repo, env } = world();

async function inTerminal(r, args, { onTestFinished }) {
  const options = { env: { ...env, ...r.env, LANG: 'C.UTF-8' }, extendEnv: false, cwd: r.dir };
  const tmux = async (...more) => (await execa('tmux', ['-u', '-S', join(r.out, 'tmux'), ...more], options)).stdout;
  await tmux(
    'new-session',
    '-d',
    '-x',
    '80',
    '-y',
    '24',
    `${quote([process.execPath, CLI, ...args])}; echo "exit $?"; cat`,
  );
  onTestFinished(() => tmux('kill-server'));
  const screen = () => tmux('capture-pane', '-p', '-J', '-S', '-');
  const see = (pattern) =>
    until(async () => pattern.test(await screen())).catch(async () => expect(await screen()).toMatch(pattern));
  const answer = async (pattern, line) => {
    await see(pattern);
    await tmux('send-keys', '-l', `${line}\r`);
  };
  return { tmux, screen, see, answer, press: (key) => tmux('send-keys', key) };
}

describe.concurrent('at a terminal', () => {
  const planner = `if told "You may ask first"; then echo '{"questions": ["Which currency?", "With tax?"]}'
    else told "Revise this draft" && cat "$OUT/revised" || cat "$OUT/draft"; fi`;
  const drafts = { '../draft': plan(1), '../revised': plan(2) };

  test('the planner asks, and its draft is revised in words, edited and approved', async (context) => {
    const r = repo({ 'README.md': '' });
    r.write({ ...drafts, '../editor': '#!/bin/sh\nsed "s/part 2/the total/" "$1" > "$1.new" && mv "$1.new" "$1"\n' });
    r.env.EDITOR = join(r.out, 'editor');
    const { answer, see } = await inTerminal(r, ['plan', 'a shop', '--agent-cmd', r.agent({ plan: planner })], context);
    await answer(/1\. Which currency\?\n>/, 'Euro');
    await answer(/2\. With tax\?\n>/, '');
    await answer(/has 1 task:[\s\S]*>/, 'Split it in two');
    await answer(/has 2 tasks:[\s\S]*>/, 'e');
    await answer(/Make the total[\s\S]*>/, '');
    await see(/exit 0/);
    expect(r.read('ralph/PLAN.md')).toMatch(
      /a shop[\s\S]*Which currency\?\n {2}Euro[\s\S]*No answer[\s\S]*Split it in two[\s\S]*Make the total/,
    );
    expect(r.calls('plan').map(({ prompt }) => prompt.includes('Euro'))).toEqual([false, true, true]);
  });

  test('a draft that was shown at a stop is not paid for again, and without a terminal nothing asks', async (context) => {
    const r = repo({ 'README.md': '' });
    r.write(drafts);
    const agent = r.agent({ plan: 'cat "$OUT/draft"', implement: 'work' });
    const { answer, see } = await inTerminal(r, ['run', 'a shop', '--agent-cmd', agent], context);
    await answer(/has 1 task:[\s\S]*>/, 'q');
    await see(/exit 5/);
    expect(await r.json('resume')).toMatchObject({ state: 'done', request: 'a shop' });
    expect(r.calls('plan')).toHaveLength(1);
  });

  test('keys show the output, steer, skip, stop and detach, and a resize leaves one block', async (context) => {
    const r = repo({ 'PLAN.md': plan(30) });
    const agent = r.agent('echo "thinking about $RALPH_TASK_ID"; hold $RALPH_TASK_ID; work');
    const args = ['run', '--name', 'keys', '--agent-cmd', agent, '--max-iterations', '0'];
    const { answer, see, press, screen, tmux } = await inTerminal(r, args, context);
    await see(/\[~\] T1 Make part 1 \(attempt 1\)[\s\S]*23 after[\s\S]*d detach/);
    await tmux('resize-window', '-x', '40', '-y', '24');
    await see(/s steer.*…/);
    await tmux('resize-window', '-x', '80', '-y', '24');
    await see(/d detach/);
    expect((await screen()).match(/0\/30 tasks/g)).toHaveLength(1);
    await press('o');
    await see(/│ thinking about T1/);
    await press('o');
    await press('s');
    await answer(/A note for the next prompt/, 'Use cents.');
    await see(/The next prompt will have it/);
    await press('k');
    await answer(/Type y for T1/, 'y');
    await see(/\[-\] T1 .*\n.*\[~\] T2/);
    await r.reached('T2');
    await press('q');
    await see(/stops after this iteration/);
    await press('d');
    await see(/goes on in the background[\s\S]*exit 0/);
    r.release('T2');
    await until(async () => (await r.json('status', 'keys')).state === 'stopped');
    expect([r.prompts()[1], r.subjects()]).toEqual([expect.stringContaining('Use cents.'), ['feat: make part 2']]);
  });
});
