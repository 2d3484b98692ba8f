// Kills runs with SIGKILL at seeded random moments, resumes them, and checks that nothing is lost or done twice.
// Usage: node bench/kills.mjs [loop|rough|build] [kills] [seed]. Linux only.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import {
  Bed,
  keeperProcesses,
  kill,
  machine,
  median,
  printTable,
  quantile,
  runProcesses,
  succeed,
  until,
} from './bed.mjs';
import { CASES } from './kill-cases.mjs';

const { files, command, agent, agentsAtOnce, ledger, outcome } = CASES[process.argv[2] ?? 'loop'];
const KILLS = Number(process.argv[3] ?? 200);
const SEED = Number(process.argv[4] ?? 1);
/** Each lane has its own server, and mostly waits. */
const LANES = 2;

const VICTIMS = [
  ['cli'],
  ['worker'],
  ['server'],
  ['cli', 'worker'],
  ['cli', 'worker', 'server'],
  ['cli', 'worker', 'server', 'agent'],
];

const shots = fc.sample(
  fc.noBias(fc.record({ delay: fc.integer({ min: 0, max: 1200 }), victims: fc.constantFrom(...VICTIMS) })),
  { seed: SEED, numRuns: KILLS * 3 },
);
const tally = { kills: 0, runs: 0, faults: [], recoveries: [], phases: {}, repeated: 0 };

const outcomeOf = (repo) => ({
  ...outcome(repo),
  answered: repo.lines(ledger).filter((line) => JSON.parse(line).outcome === 'answered').length,
  dirt: repo.git('status', '--porcelain'),
});

async function killedRun(bed, expected) {
  const repo = bed.repo(files);
  const name = `kills-${tally.runs++}`;
  const events = () => bed.events(name);
  const ended = () => events().some(({ type }) => type === 'ended');
  let cli = repo.ralph(...command, '--name', name, '--agent-cmd', agent, '--retry-delay', '10ms');
  let reboots = 0;
  await until(() => events().length > 0);
  while (tally.kills < KILLS) {
    const { delay, victims } = shots.pop();
    await sleep(delay);
    if (ended() || tally.kills >= KILLS) break;
    const pids = { cli: [cli.pid], worker: bed.workerPids(), server: bed.serverPids() };
    if (victims.includes('agent')) kill(keeperProcesses(bed.home));
    for (const victim of victims) kill(pids[victim] ?? runProcesses(bed.home));
    if (victims.includes('agent')) reboots++;
    tally.kills++;
    const before = events();
    const phase = before.findLast(({ type }) => type === 'phase' || type === 'recorded')?.phase ?? 'analyze';
    tally.phases[phase] = (tally.phases[phase] ?? 0) + 1;
    const started = performance.now();
    cli = repo.ralph('resume', name);
    await until(() => events().length > before.length || ended());
    tally.recoveries.push(performance.now() - started);
  }
  const { code, stdout, stderr } = await cli;
  const repeated = repo.noted('calls').length - expected.calls.length;
  const unanswered = repo.lines(ledger).length - expected.answered;
  tally.repeated += repeated;
  const faults = [
    code !== 0 && `exit ${code}: ${stdout.slice(-600)}${stderr}`,
    JSON.stringify(outcomeOf(repo)) !== JSON.stringify(expected) &&
      `another outcome: ${JSON.stringify(outcomeOf(repo))}`,
    // Only a call whose agent was killed may be made again, and the ledger must show both.
    (repeated > unanswered || unanswered > reboots * agentsAtOnce) &&
      `${repeated} calls repeated, ${unanswered} lost, after ${reboots} reboots`,
    runProcesses(bed.home).length + bed.workerPids().length > 0 && 'a process is left',
  ];
  tally.faults.push(...faults.filter(Boolean).map((fault) => `${name}: ${fault}`));
}

async function lane() {
  const bed = new Bed();
  try {
    const reference = bed.repo(files);
    await succeed(reference.ralph(...command, '--agent-cmd', agent));
    const expected = outcomeOf(reference);
    assert.equal(expected.answered, expected.calls.length, 'The undisturbed run has a ledger line per call.');
    while (tally.kills < KILLS) await killedRun(bed, expected);
  } finally {
    await bed.close();
  }
}

await Promise.all(Array.from({ length: LANES }, lane));
const s = (ms) => `${(ms / 1000).toFixed(1)} s`;
console.log(`${machine}, seed ${SEED}\n`);
printTable([
  ['Measure', 'Result'],
  ['Kills', `${tally.kills}, in ${tally.runs} runs`],
  [
    'By phase',
    Object.entries(tally.phases)
      .map(([phase, kills]) => `${phase} ${kills}`)
      .join(', '),
  ],
  [
    'Runs that differ from an undisturbed one, or leave a process',
    new Set(tally.faults.map((fault) => fault.split(':')[0])).size,
  ],
  ['Calls made again, each because its own agent was killed', tally.repeated],
  [
    '`resume` to the next event: median, 95th percentile, longest',
    [median(tally.recoveries), quantile(tally.recoveries, 0.95), Math.max(...tally.recoveries)].map(s).join(', '),
  ],
]);
for (const fault of tally.faults) console.error(fault);
process.exitCode = tally.faults.length > 0 ? 1 : 0;
