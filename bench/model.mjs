// Gives small tasks to a real agent and model, once through a shell loop and once through `ralph`, with the same
// budget of calls. Hidden tests then judge both. It spends whatever that agent and model cost.
//
//   npm run bench:model -- --agent aider --model openai/local [--calls 4] [--tasks 10] [--keep DIR]
//
// `--acp-cmd` or `--agent-cmd` can take the place of `--agent`. `--keep` saves every prompt, transcript and tree.
// With `plain-agent.mjs`, `--max-total-cost-usd` tells `ralph` how many calls it has.
import { spawnSync } from 'node:child_process';
import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { quote } from 'shell-quote';
import { Bed, machine, printTable } from './bed.mjs';
import { filesOf, TASKS, testsOf } from './model-tasks.mjs';
import { importSource } from './source.mjs';

const names = ['agent', 'acp-cmd', 'agent-cmd', 'model', 'max-total-cost-usd', 'calls', 'tasks', 'keep'];
const { values } = parseArgs({ options: Object.fromEntries(names.map((name) => [name, { type: 'string' }])) });
const { calls = '4', tasks = '10', keep, ...choice } = values;
const budget = Number(calls);
if (!(choice.agent || choice['acp-cmd'] || choice['agent-cmd']) || !(budget >= 1) || !(Number(tasks) >= 1)) {
  console.error('Usage: npm run bench:model -- --agent NAME [--model MODEL] [--calls N] [--tasks N] [--keep DIR]');
  process.exit(2);
}

// The loop starts the agent with the same arguments as the engine does, and reads its tokens in the same way.
const { agentFor, OutputMonitor } = await importSource('adapters', ['agents/index', 'agents/monitor']);
const bed = new Bed();
const results = { 'shell loop': [], ralph: [] };
try {
  for (const task of TASKS.slice(0, Number(tasks))) {
    for (const [runner, run] of [
      ['shell loop', shellLoop],
      ['ralph', ralph],
    ]) {
      const { r, folder, ...result } = await run(task);
      if (keep) cpSync(r.out, join(keep, `${task.name}-${runner.replace(' ', '-')}`), { recursive: true });
      result.passed = passesHiddenTests(folder, task);
      results[runner].push(result);
      console.error(`${task.name}, ${runner}: ${JSON.stringify(result)}`);
    }
  }
} finally {
  await bed.close();
}
console.log(`${Object.values(choice).join(', ')}; at most ${budget} calls a task; ${machine}\n`);
printTable([
  ['Runner', 'Pass the hidden tests', 'Said done', 'Of those, falsely', 'Calls', 'Tokens in', 'Tokens out'],
  ...Object.entries(results).map(([runner, rows]) => {
    const sum = (count) => rows.reduce((total, row) => total + Number(count(row)), 0);
    return [
      runner,
      `${sum((row) => row.passed)} of ${rows.length}`,
      sum((row) => row.saidDone),
      sum((row) => row.saidDone && !row.passed),
      ...['calls', 'tokensIn', 'tokensOut'].map((key) => sum((row) => row[key])),
    ];
  }),
]);

/** It does not name the tests, since Aider hands the model every file that is named as one to edit. */
function describe({ name, text }) {
  return `Write the function ${name} in ${name}.js. ${text}`;
}

/** The loop calls the agent until the visible tests pass, and shows it their last failure. Then it says done. */
async function shellLoop(task) {
  const r = bed.repo(filesOf(task));
  const options = {
    agent: choice.agent,
    acpCmd: choice['acp-cmd'],
    agentCmd: choice['agent-cmd'],
    model: choice.model,
  };
  const { adapter, program, model } = agentFor(options, 'implement', {});
  const {
    args,
    env,
    files = {},
    startedBy = [],
  } = adapter.invoke({
    ...{
      access: 'edit',
      model,
      effort: null,
      schema: null,
      dangerous: false,
      budgetUsd: null,
      mcp: null,
      hidden: null,
    },
    ...{ scratch: r.out, workdir: r.dir, gitRoot: r.dir, enginesFiles: [], isConfined: false },
    permissions: { allowed: ['node'], denied: [], needsNetwork: false, writable: [] },
  });
  for (const [path, text] of Object.entries(files)) writeFileSync(path, text);
  const loop = `for call in $(seq ${budget}); do
    mkdir "$OUT/$call"
    { echo "$TASK"; head -n 30 "$OUT/failure" 2>/dev/null; } > "$OUT/$call/stdin"
    ${quote([...startedBy, program, ...args])} < "$OUT/$call/stdin" > "$OUT/$call/stdout" 2> "$OUT/$call/stderr"
    echo "$call" >> "$OUT/calls"
    node --test > "$OUT/failure" 2>&1 && exit 0
  done; exit 1`;
  const { status } = spawnSync('sh', ['-c', loop], {
    cwd: r.dir,
    env: { ...r.env, ...env, TASK: describe(task), RALPH_ROLE: 'implement', RALPH_MODEL: model ?? '' },
  });
  const monitors = r.noted('calls').map((call) => new OutputMonitor(adapter, join(r.out, call), () => undefined));
  for (const monitor of monitors) await monitor.readToEnd(0);
  return { r, folder: r.dir, saidDone: status === 0, ...usageOf(monitors.map(({ output }) => output)) };
}

/** `ralph` at its defaults. Every call counts, a review too, and it is stopped as one past the budget begins. */
async function ralph(task) {
  const plan = `### T1 — Write ${task.name}\n\n${describe(task)}\n\n- **validation:** \`node --test\`\n- **status:** pending\n`;
  const r = bed.repo({ ...filesOf(task), 'PLAN.md': plan });
  const flags = Object.entries(choice).flatMap(([name, value]) => [`--${name}`, value]);
  const events = (type) => bed.events(task.name).filter((event) => event.type === type);
  const started = await r.ralph('run', '--name', task.name, '--detach', ...flags);
  if (started.code !== 0) throw new Error(started.stderr);
  while (events('ended').length === 0 && events('calling').length <= budget) await sleep(20);
  const [ended] = events('ended');
  await r.ralph('stop', task.name, '--now');
  writeFileSync(join(r.out, 'events.json'), JSON.stringify(bed.events(task.name), null, 1));
  const made = events('called')
    .slice(0, budget)
    .map(({ call }) => call);
  const folder = (await r.ralph('open', task.name)).stdout.trim() || r.dir;
  return { r, folder, saidDone: ended?.status.state === 'done', ...usageOf(made) };
}

function usageOf(made) {
  const sum = (...kinds) =>
    made.flatMap(({ tokens }) => kinds.map((kind) => tokens?.[kind] ?? 0)).reduce((a, b) => a + b, 0);
  return { calls: made.length, tokensIn: sum('input', 'cacheRead', 'cacheWrite'), tokensOut: sum('output') };
}

/** On the files as the runner left them, landed or not. The visible cases are run again, as they were written. */
function passesHiddenTests(folder, task) {
  writeFileSync(join(folder, 'hidden.test.js'), testsOf(task, [...task.visible, ...task.hidden]));
  return spawnSync(process.execPath, ['--test', 'hidden.test.js'], { cwd: folder, timeout: 20_000 }).status === 0;
}
