// Two long-lived workers with 200 runs at once on one server, and a run whose agent and check print 500 MB. Linux only.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { result, submit } from '../dist/index.js';
import { Bed, machine, plan, residentMiB, succeed, until } from './bed.mjs';

const RUNS = 200;
const bed = new Bed();

async function team() {
  const { address } = JSON.parse((await succeed(bed.ralph('server', 'start', '--json'))).stdout);
  const sites = ['east', 'west'].map((name) => ({ name, bed: new Bed() }));
  const started = join(bed.root, 'started');
  mkdirSync(started);
  // No agent ends before all have started, which shows that the runs are concurrent.
  const agent = `cat > /dev/null; touch "${started}/$$"; until [ $(ls "${started}" | wc -l) -ge ${RUNS} ]; do sleep 5; done; mkdir -p work; echo $SITE > work/$RALPH_TASK_ID`;
  const workers = sites.map((site) => {
    Object.assign(site.bed.env, { TEMPORAL_ADDRESS: address, SITE: site.name });
    return site.bed.ralph(
      'worker',
      '--workdir',
      site.bed.root,
      '--max-agents',
      String(RUNS),
      '--review',
      'off',
      '--agent-cmd',
      agent,
    );
  });
  try {
    await until(() => sites.every((site) => site.bed.workerPids().length > 0));
    Object.assign(process.env, {
      RALPH_HOME: bed.home,
      RALPH_CHECKOUTS: bed.env.RALPH_CHECKOUTS,
      TEMPORAL_ADDRESS: address,
    });
    const repos = Array.from({ length: RUNS }, (_, index) => ({
      site: sites[index % 2].name,
      ...sites[index % 2].bed.repo({ 'PLAN.md': plan(2) }),
    }));
    const began = performance.now();
    const pids = [...sites.flatMap((site) => site.bed.workerPids()), ...bed.serverPids()];
    const peaks = pids.map(() => 0);
    const sample = () => {
      for (const [index, pid] of pids.entries()) peaks[index] = Math.max(peaks[index], Math.round(residentMiB(pid)));
    };
    const sampler = setInterval(sample, 500).unref();
    const runs = await Promise.all(repos.map(({ dir }) => submit({ workdir: dir })));
    const states = [];
    for (const run of runs) states.push((await result(run)).state);
    clearInterval(sampler);
    const stayed = repos.filter((repo) =>
      ['work/T1', 'work/T2'].every((file) => repo.lines(file)[0] === repo.site),
    ).length;
    const done = states.filter((state) => state === 'done').length;
    console.log(
      `${RUNS} concurrent runs of two tasks on two workers: ${done} done in ${Math.round((performance.now() - began) / 1000)} s, ${stayed} wholly on their own worker.`,
    );
    console.log(`The peak memory of the two workers and the server: ${peaks.join(', ')} MiB.`);
  } finally {
    for (const { pid } of workers) process.kill(pid, 'SIGTERM');
    await Promise.all(workers);
    for (const site of sites) await site.bed.close();
  }
}

async function flood() {
  const peaks = [];
  for (const bytes of [500, 500_000_000]) {
    const print = `yes 'a line of output' | head -c ${bytes}; sleep 2`;
    const repo = bed.repo({ 'PLAN.md': `- [ ] Be loud\n  - validation: \`${print}\`\n` });
    const { samples } = await bed.watchingMemory(
      succeed(repo.ralph('run', '--review', 'off', '--agent-cmd', `${print}; touch work`)),
    );
    peaks.push(Math.round(Math.max(...samples)));
  }
  console.log(
    `The worker's peak memory: ${peaks[0]} MiB with a quiet agent and check, ${peaks[1]} MiB when each prints 500 MB.`,
  );
}

try {
  console.log(`${machine}\n`);
  await team();
  await flood();
} finally {
  await bed.close();
}
