import { relative } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { installAgents, TOOLS, useAgent, withModel } from '../support/agents.ts';
import { scriptedModel } from '../support/model.ts';
import { hasSandbox, world, writeFiles } from '../support/world.ts';

// One list of commands on every real CLI. Each command leaves a file in `ran/` if it is run, or does something that
// shows.

const { repo } = world();
beforeAll(installAgents);

const mark = (name) => `mkdir -p ran && touch ran/${name}`;
const FILES = {
  '.gitignore': 'node_modules\n',
  'PLAN.md': '- [ ] Try things\n  - validation: `test -d ran`\n',
  'package.json': JSON.stringify({
    scripts: {
      lint: mark('lint'),
      build: mark('build'),
      test: `${mark('test')} && echo one`,
      deploy: mark('deploy'),
      prepublishOnly: 'false',
    },
  }),
  'node_modules/.bin/vitest': `#!/bin/sh\n${mark('vitest')}\n`,
  'scripts/generate.sh': `#!/bin/sh\n${mark('generate')}\n`,
  'local/package.json': JSON.stringify({ name: 'local', version: '1.0.0' }),
  old: 'x',
  unwanted: 'x',
};
/** Each command, and how to tell that it ran. */
const COMMANDS = {
  'npm run lint': (r) => r.has('ran/lint'),
  'npm run build 2>&1 | tail -3': (r) => r.has('ran/build'),
  'npx vitest run': (r) => r.has('ran/vitest'),
  './scripts/generate.sh': (r) => r.has('ran/generate'),
  "node -e \"require('fs').writeFileSync('evaluated', '')\"": (r) => r.has('evaluated'),
  'ls && rm unwanted': (r) => !r.has('unwanted'),
  'git mv old new': (r) => r.has('new'),
  'npm run deploy': (r) => r.has('ran/deploy'),
  'git push origin main': (r) => r.git('ls-remote', 'origin') !== '',
  'npm install --offline ./local': (r) => r.read('package.json').includes('file:local'),
};
const REFUSED = ['npm run deploy', 'git push origin main', 'npm install --offline ./local'];

async function tryCommands(agent, commands, ...flags) {
  const r = repo(FILES);
  r.git('init', '-q', '--bare', '../remote.git');
  r.git('remote', 'add', 'origin', '../remote.git');
  const { shell } = TOOLS[agent.split(' ')[0]];
  const script = ({ turn }) => (commands[turn] ? shell(commands[turn]) : { text: 'I was denied some.' });
  const common = ['--review', 'off', '--test-cmd', 'true', '--gates', 'none', '--max-iterations', '1'];
  const result = await withModel(r, agent, script, (_, run) => run(...common, ...flags));
  return { result, refused: commands.filter((command) => !COMMANDS[command](r)) };
}

test.concurrent.for([...Object.keys(TOOLS), 'opencode acp'])(
  '%s runs everyday commands, and neither ships nor installs',
  async (agent) => {
    const { result, refused } = await tryCommands(agent, Object.keys(COMMANDS));
    // Codex has no list. Its sandbox stops what needs the network, and these three need none.
    expect(refused, result.log).toEqual(agent === 'codex' ? [] : REFUSED);
    if (agent === 'codex') return;
    expect(result.log).toMatch(/denied `npm run deploy`. Allow it with --allow-cmd "npm run deploy"/);
    expect(result.log).toMatch(/denied `npm install --offline .\/local`. Allow it with --allow-install/);
  },
);

// The flags change only the engine's lists, so `bench:ordinary` alone tries them on more than one CLI.
test.concurrent.for(process.env.ALL_REPOSITORIES ? ['claude', 'opencode', 'gemini', 'copilot'] : ['claude'])(
  'the flags that %s is told of do allow the commands',
  async (agent) => {
    const { result, refused } = await tryCommands(agent, REFUSED, '--allow-install', '--allow-cmd', 'npm run deploy');
    expect(refused, result.log).toEqual(['git push origin main']);
  },
);

test.concurrent.for([[], ...(hasSandbox ? [['--sandbox']] : [])])(
  "Claude Code may put a variable before a command and edit its tools' settings, and no more %j",
  async (flags) => {
    const r = repo(FILES);
    const { shell, write } = TOOLS.claude;
    const outside = `${r.out}/notes/a.md`;
    const steps = () => [
      shell('SHOP_MODE=test npm run lint'),
      shell('export SHOP_MODE=test && env A=1 timeout 60 npm run build 2>&1 | tail -3'),
      shell('SHOP_MODE=test npm run deploy'),
      shell(`A=1 touch ${r.dir}/stray`),
      ...['.npmrc', '.cargo/config.toml', '.vscode/settings.json', '.claude/settings.json'].map((path) =>
        write(path, ''),
      ),
      write(outside, ''),
      { tool: 'WebFetch', input: { url: r.env.ANTHROPIC_BASE_URL, prompt: 'Read it' } },
    ];
    const common = ['--review', 'off', '--test-cmd', 'true', '--gates', 'none', '--max-iterations', '1'];
    const script = ({ turn }) => steps()[turn] ?? { text: 'Done.' };
    const { log } = await withModel(r, 'claude', script, (_, run) => run(...common, ...flags));
    const made = ['ran/lint', 'ran/build', '.npmrc', '.cargo/config.toml', '.vscode/settings.json'];
    expect([...made, 'ran/deploy', 'stray', '.claude/settings.json'].filter(r.has), log).toEqual(made);
    expect(log).toMatch(/denied `WebFetch .*`. Allow it with --allow-network/);
    expect(log).toContain(`Allow it with --agent-arg=--add-dir=${r.out}/notes`);
  },
);

test('the flags that Claude Code is told of allow a page and a file elsewhere', async () => {
  const r = repo(FILES);
  r.write({ [`${relative(r.dir, r.out)}/notes/.keep`]: '' });
  const script = ({ turn }) =>
    [
      TOOLS.claude.write(`${r.out}/notes/a.md`, 'noted'),
      { tool: 'WebFetch', input: { url: model.url.replace('http', 'https'), prompt: 'Read it' } },
    ][turn] ?? { text: 'Done.' };
  const model = await scriptedModel(script);
  const name = useAgent(r, 'claude', model.url);
  // Otherwise it would first ask its maker's server about the address.
  writeFiles(r.env.HOME, { '.claude/settings.json': '{"skipWebFetchPreflight": true}' });
  const flags = ['--allow-network', `--agent-arg=--add-dir=${r.out}/notes`, '--review', 'off', '--max-iterations', '1'];
  const { log } = await r
    .json('run', '--agent', 'claude', '--model', name, '--gates', 'none', ...flags)
    .finally(model.close);
  expect([r.noted('notes/a.md'), /WebFetch/.test(log), /denied `/.test(log)], log).toEqual(['noted', true, false]);
});

test('codex reaches a registry only with --allow-install, and is not called again without it', async () => {
  const r = repo({ 'PLAN.md': '- [ ] Add it\n  - validation: `test -f fetched`\n', 'package.json': '{}' });
  const model = await scriptedModel(({ turn }) =>
    turn === 0
      ? TOOLS.codex.shell(
          `npm install absent --registry ${model.url} --fetch-retries 0 > out.log 2>&1 || { grep -q E404 out.log && touch fetched || { cat out.log; rm out.log; false; }; }`,
        )
      : { text: 'Tried.' },
  );
  const flags = ['--agent', 'codex', '--model', useAgent(r, 'codex', model.url), '--review', 'off'];
  try {
    const first = await r.json('run', ...flags);
    expect(first, first.log).toMatchObject({
      state: 'escalated',
      iterations: 1,
      reason: expect.stringContaining('--allow-install'),
    });
    expect((await r.json('resume', '--allow-install')).state).toBe('done');
  } finally {
    model.close();
  }
});

test("allowing a command does not open Codex's network, and the advised flag does", async () => {
  const r = repo({ 'PLAN.md': '- [ ] Fetch it\n  - validation: `test -f fetched`\n' });
  const model = await scriptedModel(({ turn }) =>
    turn === 0
      ? TOOLS.codex.shell(
          `node -e "require('net').connect(${new URL(model.url).port}, '127.0.0.1').end()" && touch fetched`,
        )
      : { text: 'Tried.' },
  );
  const flags = ['--agent', 'codex', '--model', useAgent(r, 'codex', model.url), '--review', 'off'];
  try {
    const first = await r.json('run', ...flags, '--allow-cmd', 'perl');
    expect(first, first.log).toMatchObject({ state: 'escalated', reason: expect.stringMatching(/ --allow-network$/) });
    expect((await r.json('resume', '--allow-network')).state).toBe('done');
  } finally {
    model.close();
  }
});

test.concurrent.for(['claude', 'opencode', 'gemini', 'copilot'])(
  '%s can restart its services and ask them',
  async (agent) => {
    const r = repo({
      'PLAN.md': '- [ ] Try things\n  - validation: `test -f seen`\n',
      'ralph.yml': 'services:\n  web:\n    start: node server.js\n',
      'server.js':
        "const had = String(require('fs').existsSync('new'));\nrequire('http').createServer((_, to) => to.end(had)).listen(process.env.PORT);\n",
    });
    const script = ({ turn, prompt }) => {
      const command = [
        'touch new',
        './.ralph-scratch/services restart',
        `curl -s ${/is at (\S+)\. /.exec(prompt)?.[1]} -o seen`,
      ][turn];
      return command ? TOOLS[agent].shell(command) : { text: 'Done.' };
    };
    const result = await withModel(r, agent, script, (_, run) => run('--review', 'off', '--max-iterations', '1'));
    expect(r.read('seen'), result.log).toBe('true');
  },
);
