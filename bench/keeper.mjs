// How long work stands still when the worker, the server or both are killed, with nobody typing.
// Usage: node bench/keeper.mjs [kills of each kind]. Linux only.
import { Bed, kill, machine, median, plan, printTable, succeed, until } from './bed.mjs';

const KILLS = Number(process.argv[2] ?? 5);
const AGENT = 'cat > /dev/null; sleep 0.2; mkdir -p work; touch work/$RALPH_TASK_ID';
const bed = new Bed();
let runs = 0;
const VICTIMS = {
  'The worker': () => bed.workerPids(),
  'The server': () => bed.serverPids(),
  Both: () => [...bed.workerPids(), ...bed.serverPids()],
};

async function secondsLost(victims) {
  const repo = bed.repo({ 'PLAN.md': plan(3) });
  const name = `kept-${++runs}`;
  await succeed(repo.ralph('run', '--name', name, '--agent-cmd', AGENT, '--review', 'off', '--detach'));
  await until(() => bed.events(name).some(({ type }) => type === 'calling'));
  const killedAt = Date.now();
  kill(victims());
  // An activity in hand can end without the server, so the first event of the next one is waited for.
  const next = () => bed.events(name).find(({ at, phase }) => at > killedAt && /validate|record/.test(phase));
  await until(next);
  const seconds = (next().at - killedAt) / 1000;
  await succeed(repo.ralph('resume', name));
  return seconds;
}

const rows = [['Killed during a call', 'To the next phase: median', 'Longest']];
try {
  for (const [label, victims] of Object.entries(VICTIMS)) {
    const times = [];
    while (times.length < KILLS) times.push(await secondsLost(victims));
    rows.push([label, `${median(times).toFixed(1)} s`, `${Math.max(...times).toFixed(1)} s`]);
  }
} finally {
  await bed.close();
}
console.log(`${machine}\n`);
printTable(rows);
