import { rmSync } from 'node:fs';
import { basename } from 'node:path';
import { callAgent } from '../../activities/calls/call.ts';
import type { WorkerHost } from '../../activities/host.ts';
import type { OpenRuns } from '../../activities/open-runs.ts';
import { Step } from '../../activities/step/step.ts';
import { agentFor } from '../../agents/index.ts';
import { EventReader } from '../../store/events.ts';
import { placeOf } from '../../store/paths.ts';
import { isFile } from '../../system/disk/files.ts';
import { endAllUnder, runDurably } from '../../system/process/durable.ts';
import { finishMigration, isMigrating } from './index.ts';
import { type OldLoop, oldLoopsOf } from './old-loop.ts';
import { processesOf } from './steps.ts';

/** A worker's part of the migration, before it opens a run. The processes of an old worker outlive it, so it waits for those. */
export async function awaitMigration(host: WorkerHost, runs: OpenRuns, key: string): Promise<void> {
  if (key.includes('/') || !isMigrating(host.home, key)) return;
  const loops = oldLoopsOf(host.home, key);
  await Promise.all(loops.map((loop) => awaitProcesses(host, runs, loop)));
  await finishMigration(host.home, key);
}

/** Lets calls and commits finish, and books the calls' cost. A check is ended, since it will run again in a checkout. */
async function awaitProcesses({ home, slots }: WorkerHost, runs: OpenRuns, loop: OldLoop): Promise<void> {
  const run = runs.get(loop.definition.key);
  for (const { serial, folder, call } of processesOf(loop.directory, loop.facts)) {
    const name = basename(folder);
    const iteration = Number(loop.facts.state?.iterations ?? -1) + 1;
    const step = new Step(run, { run: run.definition.key, serial, iteration, shape: '' }, slots);
    if (!call && /^(commit|land)/.test(name)) {
      const watch = {
        timeoutMs: run.options.checkTimeout,
        poll: () => (step.isInterrupted() ? ('halt' as const) : null),
      };
      await runDurably(folder, notAgain, watch);
    }
    if (!call) continue;
    const usual = { number: call.number, strong: false, model: null, fallback: false };
    const key = `${run.definition.child ? `${basename(loop.directory)}/` : ''}${serial}/${name}/start`;
    const [started] = [
      ...new EventReader(runs.get(run.definition.child?.build ?? run.definition.key).directory).read(),
    ].flatMap((event) => (event.key === key && event.type === 'calling' ? event : []));
    const fallback = started !== undefined && started.agent !== agentFor(run.options, call.role, usual).adapter.name;
    const order = { ...usual, fallback, strong: Boolean(started?.model), model: started?.model ?? null };
    const access = call.role === 'implement' || call.role === 'reflect' ? 'edit' : 'read';
    const taskId = Object(loop.facts.attempt?.task).id ?? null;
    const hadResult = isFile(`${folder}.result.json`);
    const spec = { ...call, order, access, taskId, prompt: notAgain, secret: call.role === 'judge' } as const;
    await run.withSecrets(() => callAgent(step, placeOf(home, run.definition), spec, name, notAgain));
    // Only the phase that made the call knows whether its answer can be used.
    if (!hadResult) rmSync(`${folder}.result.json`, { force: true });
  }
  await endAllUnder(`${loop.directory}/steps`);
}

function notAgain(): never {
  throw new Error('A process of an earlier release cannot be started again.');
}
