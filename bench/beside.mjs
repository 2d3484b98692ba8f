// A person works beside a run that is killed at seeded random moments, and types resume, stop, --force or clean.
// Usage: node bench/beside.mjs [loop|build] [events] [seed] [lanes]. Linux only.
import { cpSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { Bed, keeperProcesses, kill, machine, plan, printTable, runProcesses } from './bed.mjs';
import { CASES } from './kill-cases.mjs';
import { ACTS, PERSONS_FILES, Person } from './person.mjs';

const [kind = 'loop', ...numbers] = process.argv.slice(2);
const [EVENTS = 500, SEED = 1, LANES = 3] = numbers.map(Number);
const EVENTS_PER_RUN = 30;

/** Slow checks, so that events fall into them too. The agent commits T2 itself, and T4 is given up. */
const loop = {
  files: { 'PLAN.md': plan(8).replaceAll('`test -f', '`sleep 0.2; test -f') },
  command: ['run', '--max-failures', '1'],
  agent: `cat > /dev/null; sleep 0.2; mkdir -p work
if [ $RALPH_ROLE = review ]; then echo '{"verdict": "RUGGED"}'; exit; fi
if [ $RALPH_TASK_ID = T4 ] && [ ! -e "$OUT/tried" ]; then touch "$OUT/tried" half; exit; fi
echo done > work/$RALPH_TASK_ID
if [ $RALPH_TASK_ID = T2 ]; then git add work; git commit -qm wip -- work; fi; true`,
};
const { files, command, agent } = { loop, build: CASES.build }[kind];

const events = fc.sample(
  fc.noBias(
    fc.record({
      delay: fc.integer({ min: 0, max: 600 }),
      dies: fc.constantFrom(...Array(14).fill('nothing'), 'worker', 'everything'),
      acts: fc.array(fc.constantFrom(...ACTS, ...ACTS, ...ACTS, ...ACTS, 'switch'), { minLength: 1, maxLength: 3 }),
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
  restored: 0,
  faults: [],
};
const count = (table, key) => Object.assign(table, { [key]: (table[key] ?? 0) + 1 });

async function oneRun(bed) {
  const repo = bed.repo({ ...files, ...PERSONS_FILES });
  const person = new Person(repo);
  const name = `beside-${tally.runs++}`;
  const start = [...command, '--name', name, '--agent-cmd', agent, '--max-iterations', '0', '--detach'];
  const faults = [];
  let said = '';
  const type = async (...args) => {
    const result = await repo.ralph(...args);
    said += result.stdout + result.stderr;
    return result;
  };
  const state = async () => JSON.parse((await type('status', name, '--json')).stdout || '{}').state ?? 'cleaned';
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
    for (const act of acts) await person.act(act, dies === 'everything');
    if (types === 'resume') await type('resume', name, '--detach');
    if (types === 'stop') await type('stop', name, '--now');
    if (types === 'force') {
      // A new run belongs to the branch that it starts on.
      faults.push(...(await person.switchBack()));
      await type('logs', name).then(() => type(...start, '--force'));
    }
    if (types === 'clean') await type('logs', name).then(() => type('clean', '--all'));
    const wasAway = person.branch !== 'main';
    faults.push(...(await person.switchBack()));
    const ended = bed.events(name).findLast((event) => /^(started|ended)$/.test(event.type));
    if (ended?.status?.state === 'done' || bed.events(name).length === 0) break;
    if (ended?.type === 'ended' || wasAway || (dies !== 'nothing' && types !== 'resume'))
      await type('resume', name, '--detach');
  }
  // The first ending may be the escalation for the task that was given up, or for a switch of branch.
  for (let resumes = 0; resumes < 3 && !/^(done|cleaned)$/.test(await state()); resumes++) await type('resume', name);
  const ending = await state();
  count(tally.endings, ending);
  if (!/^(done|cleaned)$/.test(ending)) console.error(`${name}: ${(await type('status', name)).stdout.slice(0, 600)}`);
  for (const args of [
    ['stop', name, '--now'],
    ['logs', name],
    ['clean', '--all'],
  ])
    await type(...args);
  const losses = await person.losses(said);
  tally.lines += person.tokens.length;
  tally.commits += person.commits.length;
  tally.restored += losses.restored;
  for (const fault of [...faults, ...losses.faults]) {
    tally.faults.push(fault);
    console.error(`${name}: ${fault}`);
  }
  if (faults.length + losses.faults.length > 0) {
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
  ['Lines that had to be restored from an announced copy', tally.restored],
  ['Faults', tally.faults.length],
]);
process.exitCode = tally.faults.length > 0 ? 1 : 0;
