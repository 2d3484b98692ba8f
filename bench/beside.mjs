// A person works beside a run that is killed at seeded random moments, and types resume, stop, --force or clean.
// Usage: node bench/beside.mjs [loop|build] [events] [seed] [lanes]. Linux only.
import { cpSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { Bed, keeperProcesses, kill, machine, plan, printTable, runProcesses } from './bed.mjs';
import { CASES } from './kill-cases.mjs';
import { ACTS, Person, personsFiles } from './person.mjs';

const [kind = 'loop', ...numbers] = process.argv.slice(2);
const [EVENTS = 500, SEED = 1, LANES = 3] = numbers.map(Number);
const EVENTS_PER_RUN = 30;

const TASKS = 8;

/** Slow checks, so that events fall into them too. The agent commits T2 itself. It notes each call that it finishes. */
const loop = {
  files: { 'PLAN.md': plan(TASKS).replaceAll('`test -f', '`sleep 0.2; test -f') },
  command: ['run'],
  agent: `cat > /dev/null; sleep 0.2; mkdir -p work; T=$RALPH_TASK_ID
if [ $RALPH_ROLE = review ]; then echo '{"verdict": "RUGGED"}'; else
  echo done > work/$T; sed -i -E "s/^$T to do/$T done/; /^(<{7}|={7}|>{7})/d" app.txt
  if [ $T = T2 ]; then git add work; git commit -qm wip -- work; fi
fi; echo "$RALPH_ROLE $T $RALPH_ITERATION" >> "$OUT/calls"`,
};
const { files, command, agent } = { loop, build: CASES.build }[kind];

const events = fc.sample(
  fc.noBias(
    fc.record({
      delay: fc.integer({ min: 0, max: 600 }),
      dies: fc.constantFrom(...Array(14).fill('nothing'), 'worker', 'everything'),
      acts: fc.array(fc.constantFrom(...ACTS), { minLength: 1, maxLength: 3 }),
      afterKill: fc.constantFrom('resume', 'resume', 'resume', 'stop', 'force', 'clean'),
      types: fc.constantFrom(...Array(24).fill('nothing'), 'resume', 'resume', 'stop', 'force', 'clean', 'clean'),
    }),
  ),
  { seed: SEED, numRuns: EVENTS },
);
const tally = {
  runs: 0,
  events: 0,
  afterKill: 0,
  phases: {},
  typed: {},
  endings: {},
  lines: 0,
  commits: 0,
  dropped: 0,
  calls: 0,
  advised: 0,
  faults: [],
};
const count = (table, key) => Object.assign(table, { [key]: (table[key] ?? 0) + 1 });

/**
 * The calls that a loop paid for twice. A task is rightly done again after the person has taken its commit off the
 * branch, and a call that ends in the instant of a reboot may not have been recorded. `calls` are those of one run.
 */
function paidTwice(calls, dropped, cutOff) {
  const times = (list, item) => list.filter((one) => one === item).length;
  const kinds = calls.map((call) => call.replace(/ \d+$/, ''));
  const excused = (what) => times(dropped, what.split(' ')[1]) + times(cutOff, what);
  return [...new Set(kinds)]
    .filter((what) => times(kinds, what) > 1 + excused(what))
    .map((what) => `${what} was paid twice`);
}

async function oneRun(bed) {
  const repo = bed.repo({ ...files, ...personsFiles(TASKS) });
  const person = new Person(repo);
  const name = `beside-${tally.runs++}`;
  const start = [...command, '--name', name, '--agent-cmd', agent, '--max-iterations', '0', '--detach'];
  const faults = [];
  const cutOff = [];
  let callsBefore = 0;
  let said = '';
  const type = async (...args) => {
    const result = await repo.ralph(...args);
    said += `$ ralph ${args.join(' ').slice(0, 60)}\n${result.stdout}${result.stderr}`;
    return result;
  };
  const status = async () => JSON.parse((await type('status', name, '--json')).stdout || '{"state": "cleaned"}');
  await type(...start);
  for (let made = 0; made < EVENTS_PER_RUN && events.length > 0; made++) {
    const { delay, dies, acts, types: drawn, afterKill } = events.pop();
    const types = dies === 'nothing' ? drawn : afterKill;
    await sleep(delay);
    if (dies === 'everything') kill(keeperProcesses(bed.home));
    if (dies !== 'nothing') kill(bed.workerPids());
    if (dies === 'everything') {
      kill([...bed.serverPids(), ...runProcesses(bed.home)]);
      await sleep(500);
    }
    const last = bed.events(name).findLast((event) => /^(phase|recorded|ended)$/.test(event.type));
    count(tally.phases, last?.phase ?? (last?.type === 'ended' ? 'ended' : 'between'));
    tally.events++;
    if (dies !== 'nothing') tally.afterKill++;
    count(tally.typed, types);
    said += `# ${new Date().toISOString()} ${dies} dies; ${acts}; ${types}\n`;
    for (const act of acts) await person.act(act, dies === 'everything');
    if (types === 'resume') await type('resume', name, '--detach');
    if (types === 'stop') await type('stop', name, '--now');
    if (types === 'clean') await type('clean', '--all');
    if (dies === 'everything' || types === 'stop') cutOff.push(repo.noted('calls').at(-1)?.replace(/ \d+$/, ''));
    await sleep(person.branch === 'main' && person.stashes === 0 ? 0 : delay * 2);
    faults.push(...(await person.comeBack()));
    if (types === 'force') {
      await type(...start, '--force');
      callsBefore = repo.noted('calls').length;
    }
    const ended = bed.events(name).findLast((event) => /^(started|ended)$/.test(event.type));
    if (ended?.status?.state === 'done' || bed.events(name).length === 0) break;
    if (ended?.status?.state === 'escalated') await person.follow(ended.status.reason);
    if (ended?.type === 'ended' || (dies !== 'nothing' && types !== 'resume')) await type('resume', name, '--detach');
  }
  // Edits that are in the way may, once they are committed, turn out to conflict. That is two pieces of advice.
  await type('resume', name);
  let ending = await status();
  for (let round = 0; round < 3 && ending.state === 'escalated'; round++, ending = await status()) {
    if (!ending.attention.some((item) => item.kind === 'not-landed')) faults.push(`escalated: ${ending.reason}`);
    else if ((await person.lines('branch', '--list', 'ralph/*')).length === 0) faults.push('its work is on no branch');
    tally.advised++;
    await person.follow(ending.reason);
    await type('resume', name);
  }
  count(tally.endings, ending.state);
  if (!/^(done|cleaned)$/.test(ending.state)) faults.push(`it ended ${ending.state}: ${ending.reason}`);
  if (ending.state === 'done' && kind === 'loop') {
    const landed = await person.lines('ls-tree', '--name-only', 'main:work');
    for (const { id } of ending.tasks.filter(({ id }) => !landed.includes(id) && !person.tasksDropped.includes(id)))
      faults.push(`it is done without the work of ${id}`);
  }
  if (kind === 'loop') faults.push(...paidTwice(repo.noted('calls').slice(callsBefore), person.tasksDropped, cutOff));
  await type('stop', name, '--now');
  await type('logs', name);
  await type('clean', '--all');
  faults.push(...(await person.faults()));
  tally.lines += person.tokens.length;
  tally.commits += person.commits;
  tally.dropped += person.dropped.length;
  tally.calls += repo.noted('calls').length;
  tally.faults.push(...faults);
  for (const fault of faults) console.error(`${name}: ${fault}`);
  if (faults.length > 0) {
    const kept = mkdtempSync(join(tmpdir(), 'ralph-fault-'));
    cpSync(repo.out, kept, { recursive: true });
    writeFileSync(join(kept, 'output.txt'), said);
    console.error(`${name}: its repository and all that the commands printed are in ${kept}`);
  }
}

async function lane() {
  const bed = new Bed();
  try {
    while (events.length > 0) await oneRun(bed);
  } finally {
    await bed.close();
  }
}

// Told to end, it finishes the runs in hand and gives the figures so far.
process.once('SIGTERM', () => events.splice(0));
await Promise.all(Array.from({ length: LANES }, lane));
const listed = (table) =>
  Object.entries(table)
    .map(([key, amount]) => `${key} ${amount}`)
    .join(', ');
console.log(`${machine}, ${kind}, seed ${SEED}\n`);
printTable([
  ['Measure', 'Result'],
  ['Events', `${tally.events} in ${tally.runs} runs, ${tally.afterKill} of them after a kill`],
  ['By phase', listed(tally.phases)],
  ['Then typed', listed(tally.typed)],
  ['How the runs ended', listed(tally.endings)],
  ["The person's commits, and lines written", `${tally.commits}, ${tally.lines}`],
  ['Commits that they took off a branch', tally.dropped],
  ['Calls', tally.calls],
  ['Times that advice was followed after the last event', tally.advised],
  ['Faults', tally.faults.length],
]);
process.exitCode = tally.faults.length > 0 ? 1 : 0;
