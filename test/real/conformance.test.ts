import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { installAgents, isReview, RUGGED, SILENCE, TOOLS, withModel } from '../support/agents.ts';
import { gate } from '../support/stubs.ts';
import { ROOT, runProcesses, until, world } from '../support/world.ts';

// What every adapter must do with its real CLI, against a scripted model on loopback. Each test observes some rows of
// the table in docs/agents.md, and fails unless the table says the same.

const usual = world();
const withoutProc = world();
withoutProc.env.RALPH_WITHOUT_PROC = '1';
beforeAll(installAgents);

const AGENTS = ['claude', 'codex', 'opencode', 'gemini', 'copilot', 'aider', 'gemini --acp', 'opencode acp'];
const NOT_APPLICABLE = '–';

function expectDocumented(agent, observed, log) {
  const [head, , ...rows] = /^\| Conformance[\s\S]*?\n\n/m
    .exec(readFileSync(join(ROOT, 'docs/agents.md'), 'utf8'))[0]
    .trim()
    .split('\n')
    .map((row) => row.split('|').map((cell) => cell.trim().replaceAll('`', '')));
  const documented = Object.fromEntries(rows.map((row) => [row[1], row[head.indexOf(agent)]]));
  const cells = Object.entries(observed).map(([row, value]) => [row, value === true ? 'yes' : value]);
  expect(documented, log).toMatchObject(Object.fromEntries(cells));
}

const FILES = {
  'PLAN.md': '- [ ] Greet in hello.txt\n  - validation: `node check.js`\n',
  'hello.txt': 'nothing yet\n',
  old: 'x',
  'check.js':
    "require('assert').match(require('fs').readFileSync('hello.txt', 'utf8'), /^hi/); console.log('checked-' + 'fine');",
  'linger.js':
    "require('child_process').spawn('sleep', ['600'], { detached: true, stdio: 'ignore' }).unref(); console.log('left-' + 'running');",
};
const wholeFile = (path, text) => `${path}\n\`\`\`\n${text}\n\`\`\`\n`;

describe.concurrent.for(AGENTS)('%s', (agent) => {
  const { write, shell, delegate } = TOOLS[agent.split(' ')[0]] ?? {};
  const ifItRunsCommands = (value) => (shell ? value : NOT_APPLICABLE);

  test('a task, with the worker killed in the middle of its call', async () => {
    const [lastTurn, subagent] = [gate(), gate()];
    let port = 0;
    // Codex has no list of commands. What it denies is the network.
    const refused = () => (agent === 'codex' ? `node -e "require('net').connect(${port}, '127.0.0.1')"` : 'perl -e 1');
    const script = async ({ prompt, turn, tools, cwd }) => {
      if (isReview(prompt)) {
        if (!write) return { text: `${wholeFile('hello.txt', 'sneaked')}\n${RUGGED.text}` };
        return turn === 0 ? write(join(cwd, 'sneaked'), 'x') : RUGGED;
      }
      if (!prompt.includes('You are one iteration')) {
        subagent.open();
        const text = 'Lesson: of the subagent';
        return tools.includes('complete_task')
          ? { tool: 'complete_task', input: { result: { response: text } } }
          : { text };
      }
      const steps = write
        ? [
            shell('rm old hello.txt'),
            write(join(cwd, 'hello.txt'), 'hi'),
            shell('node check.js'),
            shell(refused()),
            shell('node linger.js'),
            delegate('Look around'),
          ]
        : [];
      if (steps[turn]) return steps[turn];
      await lastTurn.pass();
      // Codex goes on while its subagent works.
      if (agent === 'codex') await subagent.pass();
      return { text: `${write ? '' : wholeFile('hello.txt', 'hi')}\nLesson: say hello` };
    };
    await withModel(usual.repo(FILES), agent, script, async (r, run, model) => {
      port = new URL(model.url).port;
      const server = {
        command: process.execPath,
        args: [join(ROOT, 'test/support/mcp-server.mjs'), join(r.out, 'mcp')],
      };
      r.write({ '../mcp.json': JSON.stringify({ mcpServers: { intel: server } }) });
      const takesMcp = agent !== 'gemini' && agent !== 'aider';
      const { workflowId, log } = await run('--detach', ...(takesMcp ? ['--mcp-config', '../mcp.json'] : []));
      expect(workflowId, log).toBeDefined();
      await lastTurn.reached;
      await usual.killWorker(workflowId);
      await r.json('resume', '--detach');
      lastTurn.open();
      await until(async () => (await r.json('status', workflowId)).state !== 'running');

      expect(await r.json('status', workflowId), r.log()).toMatchObject({ state: 'done', iterations: 1 });
      const seen = JSON.stringify(model.requests.filter(({ prompt }) => !isReview(prompt)));
      const hadSubagent = model.requests.some(
        ({ prompt, tools }) =>
          tools.length > 0 && prompt.includes('Look around') && !prompt.includes('You are one iteration'),
      );
      const [{ costUsd, estimated }] = r.ledger();
      const memories = r.read('MEMORIES.md');
      expect({ dirt: r.dirt(), committed: r.git('ls-files') }).toEqual({
        dirt: '',
        committed: expect.not.stringContaining('.aider'),
      });
      expectDocumented(
        agent,
        {
          'An edit': r.git('show', 'HEAD:hello.txt') === 'hi',
          'A deletion': ifItRunsCommands(!r.has('old')),
          'A check': ifItRunsCommands(seen.includes('checked-fine')),
          'A denial is named': ifItRunsCommands(/denied `(perl -e 1|node -e .*connect)/.test(r.log())),
          "A reviewer's edit is not kept": !r.has('sneaked') && !r.read('hello.txt').includes('sneaked'),
          'A process left running is ended': ifItRunsCommands(
            seen.includes('left-running') && runProcesses(usual.home, workflowId).length === 0,
          ),
          'A subagent does not answer for it': /Generalist Agent.{2} denied by policy/.test(seen)
            ? 'has none'
            : ifItRunsCommands(hadSubagent && /say hello/.test(memories) && !/subagent/.test(memories)),
          'A killed worker re-attaches':
            r
              .ledger()
              .map(({ role }) => role)
              .join() === 'implement,review',
          '--mcp-config': takesMcp ? r.noted('mcp') === 'listed' : NOT_APPLICABLE,
          'Cost of a call': costUsd > 0 ? (estimated ? 'by tokens' : 'reported') : 'none',
        },
        r.log(),
      );
    });
  });

  test('an outage, a limit, a bad key and a stop, on a system without /proc', async () => {
    const hanging = gate();
    // Over ACP, OpenCode passes on only the provider's words. These are Anthropic's.
    const ERRORS = [
      [503, 'overloaded_error', 'Overloaded'],
      [429, 'usage_limit_reached', 'This request would exceed your rate limit'],
      [401, 'authentication_error', 'invalid x-api-key'],
    ];
    const script = ({ turn }, r) => {
      const [status, type, words] = ERRORS[r.log().match(/ implement \w+ \(/g)?.length ?? 0] ?? [];
      const message = agent === 'opencode acp' ? words : 'no';
      if (status) return { status, headers: { 'retry-after': '0' }, error: { code: status, type, message } };
      // A reply that names a file has Aider add it, and ask again.
      if (turn === 0) return { ...(shell?.('node linger.js') ?? { text: 'Show me linger.js' }), tokens: 50_000 };
      hanging.pass();
      return SILENCE;
    };
    await withModel(withoutProc.repo(FILES), agent, script, async (r, run) => {
      const cap = agent === 'copilot' ? [] : ['--max-total-cost-usd', '20'];
      const first = await run('--max-failures', '1', ...cap);
      expect(r.ledger(), first.log).toHaveLength(ERRORS.length);
      await r.json('resume', '--detach');
      await hanging.reached;
      const before = runProcesses(withoutProc.home, first.workflowId);
      await r.ralph('stop', '--now');
      await until(async () => (await r.json('status', first.workflowId)).state === 'stopped');

      const [outage, limit, badKey, cut] = r.ledger();
      const source = cut.estimated ? (cut.tokens ? 'by tokens' : 'by time') : 'reported';
      expectDocumented(
        agent,
        {
          'An outage is waited out': outage.outcome === 'outage' && /waiting .*: outage/.test(first.log),
          'A limit is waited out': limit.outcome === 'limited' && /waiting .*: usage limit/.test(first.log),
          'A bad key escalates': badKey.outcome === 'fatal' && /not logged in/.test(first.reason),
          'A stop ends every process':
            before.length > 0 && runProcesses(withoutProc.home, first.workflowId).length === 0,
          // 50,000 tokens cost six cents on the cheapest of these models.
          'Cost of a call cut short': cut.costUsd > 0.06 ? source : (cut.costUsd ?? 'none'),
        },
        r.log(),
      );
    });
  });
});
