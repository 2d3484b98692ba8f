// Measures the commands that a person waits for, and what a long run costs in time, memory and disk. Linux only.
// Usage: node bench/speed.mjs [commands] [long]
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { Bed, isAlive, kill, machine, median, plan, printTable, residentMiB, succeed, until, wanted } from './bed.mjs';
import { timeToOpen, timeToShow } from './dashboard.mjs';
import { AGENT, flags, gapsOf } from './loops.mjs';

const LONG = 1000;
const REPEATS = 5;
const WINDOW = 20;

const bed = new Bed();
const s = (ms) => `${(ms / 1000).toFixed(2)} s`;
const repeat = async (measure) => {
  const values = [];
  for (let index = 0; index < REPEATS; index++) values.push(await measure());
  return median(values);
};

const DISK = ["The server's database", 'The rest of `RALPH_HOME`', '`.git`', 'Logs', 'Records and work'];

/** `du` counts a file for the first folder that holds it. Files come and go while it counts, and it fails for those. */
function diskMiB(repo) {
  const folders = [join(bed.home, 'server'), bed.home, join(repo.dir, '.git'), join(repo.dir, 'iterations'), repo.dir];
  const lines = execFileSync('sh', ['-c', 'du -sk "$@" 2>/dev/null; true', 'sh', ...folders], { encoding: 'utf8' });
  return folders.map(
    (folder) => Number.parseInt(lines.split('\n').find((line) => line.endsWith(`\t${folder}`)) ?? '0', 10) / 1024,
  );
}

async function longRun() {
  const repo = bed.repo({ 'PLAN.md': plan(LONG) });
  const empty = diskMiB(repo);
  const grown = () => diskMiB(repo).map((mib, index) => mib - empty[index]);
  const running = repo.ralph('run', '--json', ...flags(AGENT, { reviews: true }));
  const memory = [];
  const disk = [];
  const sampler = setInterval(() => {
    const iteration = repo.noted('starts').length;
    memory.push({ iteration, mib: residentMiB(bed.workerPids()[0]) });
    // Commits are packed at every 50th iteration.
    if (iteration > ((disk.length + 1) * LONG) / 4 + 2) disk.push(grown());
  }, 500);
  const { stdout } = await succeed(running).finally(() => clearInterval(sampler));
  disk.push(grown());
  const gaps = gapsOf(repo);
  const report = (await succeed(repo.ralph('report'))).stdout.trim();
  const opens = await timeToOpen(bed, JSON.parse(stdout).workflowId, LONG, report);
  const row = (last, sizes) => [
    String(last),
    `${median(gaps.slice(last - WINDOW, last))} ms`,
    `${Math.round(median(memory.filter(({ iteration }) => iteration > last - WINDOW && iteration < last).map(({ mib }) => mib)))} MiB`,
    ...DISK.map((_, index) => (sizes ? `${Math.round(sizes[index])} MiB` : '')),
  ];
  printTable([
    ['Iteration', 'Time', "The worker's memory", ...DISK],
    row(WINDOW),
    ...disk.map((sizes, index) => row(((index + 1) * LONG) / 4, sizes)),
  ]);
  console.log(`\nThat run opens in the dashboard in ${s(opens[0])}, and as a report in ${s(opens[1])}.`);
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

async function commands() {
  const { repo, delays } = await watchedRun();
  const [cold, warm] = [await repeat(() => toFirstCall(true)), await repeat(() => toFirstCall(false))];
  const quick = (...args) => repeat(async () => (await succeed(repo.ralph(...args))).ms);
  const [help, tasks, status] = [await quick('--help'), await quick('tasks'), await quick('status', 'watched')];
  const [gone, resumed] = [await repeat(toAgentGone), await repeat(toWorkGoingOn)];
  printTable([
    ['Measure', 'Measured', 'Goal'],
    ['Command to first agent call, server cold / warm', `${s(cold)} / ${s(warm)}`, '3 s / 1.5 s'],
    ['`ralph --help`, `ralph tasks` / `ralph status`', `${s(help)}, ${s(tasks)} / ${s(status)}`, '0.25 s / 0.6 s'],
    ['`stop --now` to agent gone', s(gone), '1 s'],
    ['`resume` after `kill -9` of worker and server, to the next agent call', s(resumed), '5 s'],
    ['An event to the dashboard: median, longest', delays.map(s).join(', '), '1 s'],
  ]);
}

try {
  await succeed(bed.ralph('server', 'start'));
  console.log(`${machine}\n`);
  if (wanted('commands')) await commands();
  if (wanted('long')) await longRun();
} finally {
  await bed.close();
}
