// Measures the engine's own time beside a shell loop that makes the same agent call, check and commit. Linux only.
// Usage: node bench/speed.mjs [iterations of the long run]
import { execFileSync } from 'node:child_process';
import { Bed, isAlive, kill, machine, median, plan, printTable, residentMiB, succeed, until } from './bed.mjs';

const LONG = Number(process.argv[2] ?? 1000);
const SHORT = 40;
const REPEATS = 5;
const WINDOW = 20;

/** Notes when it starts, in milliseconds, and does its task. */
const AGENT = 'date +%s%3N >> "$OUT/starts"; cat > /dev/null; mkdir -p work; echo done > "work/$RALPH_TASK_ID"';
const flags = (agent) => ['--agent-cmd', agent, '--review', 'off', '--max-iterations', '0'];

const bed = new Bed();
const gapsOf = (repo) =>
  repo
    .noted('starts')
    .map(Number)
    .map((at, index, all) => all[index + 1] - at)
    .slice(0, -1);
const repeat = async (measure) => {
  const values = [];
  for (let index = 0; index < REPEATS; index++) values.push(await measure());
  return median(values);
};

function shellLoop() {
  const repo = bed.repo({ 'PLAN.md': plan(SHORT) });
  const loop = `for n in $(seq ${SHORT}); do RALPH_TASK_ID=T$n sh -c "$0" < PLAN.md && sh -c "test -f work/T$n" && git add -A && git commit -qm "feat: T$n"; done`;
  execFileSync('sh', ['-c', loop, AGENT], { cwd: repo.dir, env: repo.env });
  return median(gapsOf(repo));
}

async function engineLoop(tasks) {
  const repo = bed.repo({ 'PLAN.md': plan(tasks) });
  const running = repo.ralph('run', ...flags(AGENT));
  const memory = [];
  const sampler = setInterval(
    () => memory.push({ iteration: repo.noted('starts').length, mib: residentMiB(bed.workerPids()[0]) }),
    500,
  );
  await succeed(running).finally(() => clearInterval(sampler));
  const mib = (from, to) =>
    median(memory.filter(({ iteration }) => iteration >= from && iteration < to).map((sample) => sample.mib));
  const gaps = gapsOf(repo);
  return {
    repo,
    gap: median(gaps),
    early: median(gaps.slice(0, WINDOW)),
    late: median(gaps.slice(-WINDOW)),
    earlyMiB: mib(1, WINDOW),
    lateMiB: mib(tasks - WINDOW, tasks),
  };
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
  const shell = shellLoop();
  const short = await engineLoop(SHORT);
  const [cold, warm] = [await repeat(() => toFirstCall(true)), await repeat(() => toFirstCall(false))];
  const quick = (...args) => repeat(async () => (await succeed(short.repo.ralph(...args))).ms);
  const name = JSON.parse((await bed.ralph('status', '--json')).stdout).at(-1).name;
  const [help, tasks, status] = [await quick('--help'), await quick('tasks'), await quick('status', name)];
  const [gone, resumed] = [await repeat(toAgentGone), await repeat(toWorkGoingOn)];
  const long = await engineLoop(LONG);
  const s = (ms) => `${(ms / 1000).toFixed(2)} s`;
  const ratio = (late, early, unit) =>
    `${(late / early).toFixed(2)}× (${Math.round(early)} → ${Math.round(late)} ${unit})`;
  console.log(`${machine}\n`);
  printTable([
    ['Measure', 'Measured', 'Goal'],
    ['One iteration of the shell loop', `${shell} ms`, ''],
    ['Engine time added to an iteration', `${short.gap - shell} ms`, '200 ms'],
    [
      `Engine time at iteration ${LONG}, against iteration 10`,
      ratio(long.late - shell, long.early - shell, 'ms'),
      '1.2×',
    ],
    ['Worker memory, likewise', ratio(long.lateMiB, long.earlyMiB, 'MiB'), '1.2×'],
    ['Command to first agent call, server cold / warm', `${s(cold)} / ${s(warm)}`, '3 s / 1.5 s'],
    ['`ralph --help`, `ralph tasks` / `ralph status`', `${s(help)}, ${s(tasks)} / ${s(status)}`, '0.25 s / 0.6 s'],
    ['`stop --now` to agent gone', s(gone), '1 s'],
    ['`resume` after `kill -9` of worker and server, to the next agent call', s(resumed), '5 s'],
  ]);
} finally {
  await bed.close();
}
