// Measures the commands that a person waits for, and what a long run costs in time, memory and disk. Linux only.
// Usage: node bench/speed.mjs [iterations of the long run]
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { Bed, isAlive, kill, machine, median, plan, printTable, residentMiB, succeed, until } from './bed.mjs';
import { timeToOpen, timeToShow } from './dashboard.mjs';
import { AGENT, flags, gapsOf } from './loops.mjs';

const LONG = Number(process.argv[2] ?? 1000);
const REPEATS = 5;
const WINDOW = 20;

const bed = new Bed();
const repeat = async (measure) => {
  const values = [];
  for (let index = 0; index < REPEATS; index++) values.push(await measure());
  return median(values);
};

/** Files come and go while it counts, and `du` fails for those. */
const diskMiB = (folder) =>
  Number.parseInt(execFileSync('sh', ['-c', 'du -sk "$0" 2>/dev/null; true', folder]), 10) / 1024;

async function longRun() {
  const repo = bed.repo({ 'PLAN.md': plan(LONG) });
  const folders = [bed.home, join(repo.dir, '.git'), repo.dir];
  const empty = folders.map(diskMiB);
  const grown = () => folders.map((folder, index) => diskMiB(folder) - empty[index]);
  const running = repo.ralph('run', '--json', ...flags(AGENT, { reviews: true }));
  const memory = [];
  let halfway = null;
  const sampler = setInterval(() => {
    const iteration = repo.noted('starts').length;
    memory.push({ iteration, mib: residentMiB(bed.workerPids()[0]) });
    if (iteration >= LONG / 2) halfway ??= grown();
  }, 500);
  const { stdout } = await succeed(running).finally(() => clearInterval(sampler));
  const mib = (from, to) =>
    median(memory.filter(({ iteration }) => iteration >= from && iteration < to).map((sample) => sample.mib));
  const gaps = gapsOf(repo);
  return {
    key: JSON.parse(stdout).workflowId,
    time: [median(gaps.slice(0, WINDOW)), median(gaps.slice(-WINDOW))],
    memory: [mib(1, WINDOW), mib(LONG - WINDOW, LONG)],
    disk: [halfway, grown()],
  };
}

async function watchedRun() {
  const repo = bed.repo({ 'PLAN.md': plan(100) });
  const started = await succeed(
    repo.ralph('run', '--detach', '--json', '--name', 'watched', ...flags(`${AGENT}; sleep 0.5`)),
  );
  const delays = await timeToShow(bed, JSON.parse(started.stdout).workflowId, 'watched');
  await succeed(repo.ralph('stop', '--now'));
  return { repo, delays };
}

async function toFirstCall(cold) {
  if (cold) await bed.ralph('server', 'stop');
  const repo = bed.repo({ 'PLAN.md': plan(1) });
  const started = Date.now();
  await succeed(repo.ralph('run', ...flags(AGENT)));
  return Number(repo.noted('starts')[0]) - started;
}

async function toAgentGone() {
  const repo = bed.repo({ 'PLAN.md': plan(1) });
  await succeed(repo.ralph('run', '--detach', ...flags('echo $$ >> "$OUT/pid"; sleep 60')));
  await until(() => repo.noted('pid').length > 0);
  const started = performance.now();
  const stopping = repo.ralph('stop', '--now');
  await until(() => !isAlive(repo.noted('pid')[0]));
  const ms = performance.now() - started;
  await succeed(stopping);
  return ms;
}

/** The first agent ends while nothing watches it. Work is going on when the second one starts. */
async function toWorkGoingOn() {
  const repo = bed.repo({ 'PLAN.md': plan(2) });
  await succeed(repo.ralph('run', '--detach', ...flags(`${AGENT}; sleep 0.5`)));
  await until(() => repo.noted('starts').length > 0);
  kill([...bed.workerPids(), ...bed.serverPids()]);
  const started = Date.now();
  await succeed(repo.ralph('resume'));
  return Number(repo.noted('starts')[1]) - started;
}

try {
  await succeed(bed.ralph('server', 'start'));
  const { repo, delays } = await watchedRun();
  const [cold, warm] = [await repeat(() => toFirstCall(true)), await repeat(() => toFirstCall(false))];
  const quick = (...args) => repeat(async () => (await succeed(repo.ralph(...args))).ms);
  const [help, tasks, status] = [await quick('--help'), await quick('tasks'), await quick('status', 'watched')];
  const [gone, resumed] = [await repeat(toAgentGone), await repeat(toWorkGoingOn)];
  const long = await longRun();
  const s = (ms) => `${(ms / 1000).toFixed(2)} s`;
  const ratio = ([early, late], unit) =>
    `${(late / early).toFixed(2)}× (${Math.round(early)} → ${Math.round(late)} ${unit})`;
  const disk = (pick) => long.disk.map((sizes) => `${Math.round(pick(sizes))} MiB`).join(', ');
  console.log(`${machine}\n`);
  printTable([
    ['Measure', 'Measured', 'Goal'],
    ['Command to first agent call, server cold / warm', `${s(cold)} / ${s(warm)}`, '3 s / 1.5 s'],
    ['`ralph --help`, `ralph tasks` / `ralph status`', `${s(help)}, ${s(tasks)} / ${s(status)}`, '0.25 s / 0.6 s'],
    ['`stop --now` to agent gone', s(gone), '1 s'],
    ['`resume` after `kill -9` of worker and server, to the next agent call', s(resumed), '5 s'],
    ['An event to the dashboard: median, longest', delays.map(s).join(', '), '1 s'],
    [`A run of ${LONG} iterations opens in the dashboard`, s(await timeToOpen(bed, long.key, LONG)), '2 s'],
    [`Iteration ${LONG} against iteration 10`, ratio(long.time, 'ms'), '1.1×'],
    ["The worker's memory, likewise", ratio(long.memory, 'MiB'), '1.1×'],
    ['Disk halfway and at the end: `RALPH_HOME`', disk(([home]) => home), 'linear'],
    ['`.git`', disk(([, git]) => git), 'linear'],
    ['Logs, records and work', disk(([, git, all]) => all - git), 'linear'],
  ]);
} finally {
  await bed.close();
}
