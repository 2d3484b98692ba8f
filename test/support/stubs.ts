import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { afterAll, beforeAll } from 'vitest';
import { awaitLoop } from '../../activities/build/await-loop.ts';
import { TUNING } from '../../worker/server.ts';
import { ROOT } from './world.ts';

const LIMITS = { maxIterations: 0, maxFailures: 3, maxNoProgress: 3, sleep: 0, retryDelay: 0 };
export const FREE = { costUsd: null, sharedCostUsd: null };
export const ANSWERED = { kind: 'answered', ...FREE };

/** A point at which a stub waits: `reached` settles when it gets there, and `open()` lets it go on. */
export function gate() {
  const [arrived, opened] = [new AbortController(), new AbortController()];
  const [reached, passed] = [arrived, opened].map(({ signal }) => once(signal, 'abort'));
  return {
    reached,
    open: () => opened.abort(),
    pass() {
      arrived.abort();
      return passed;
    },
  };
}

/** Activities that take a plan of `tasks` tasks to its end. `green` says whether the iteration's checks pass. */
function stubActivities({ tasks = 1, parallel = 2, limits, green = () => true }) {
  let done = 0;
  const backlog = () => ({ tasks: { shape: '', statuses: '' }, remaining: tasks - done });
  return {
    open: (run) => {
      return {
        name: run,
        limits,
        parallel,
        isComponent: run.includes('/'),
        needsPlan: false,
        saved: null,
        ...backlog(),
      };
    },
    baseline: () => ({ ...backlog(), interrupted: false }),
    analyze: () => ({ kind: 'task', task: { key: `T${done + 1}`, id: `T${done + 1}`, title: '' }, ...backlog() }),
    implement: () => ANSWERED,
    wonder: () => ANSWERED,
    summarize: () => ANSWERED,
    validate: (step) => (green(step) ? { kind: 'green', judged: false, reviewed: false } : { kind: 'red' }),
    review: () => ANSWERED,
    record(step, interruption) {
      const result = interruption ? 'cut' : green(step) ? 'verified' : 'failed';
      if (result === 'verified') done++;
      return {
        result,
        why: '',
        signature: null,
        work: `${step.serial}`,
        changed: true,
        checked: true,
        invalidations: 0,
        ending: null,
        ...backlog(),
        ...FREE,
      };
    },
    block: () => ({ ...backlog(), stuck: { state: 'escalated', reason: 'blocked' } }),
    checkpoint: () => ({ kind: 'green', checked: true, tiers: [], ...backlog() }),
    awaitLoop,
    admit: () => ({ ok: true }),
    announce: () => undefined,
    interrupt: () => undefined,
    finish: () => ({ tasks: backlog().tasks, costUsd: null }),
  };
}

/** A real Temporal server for the tests of a file. Gives a function that runs a workflow on it with stub activities. */
export function stubbedWorkflows() {
  let server = null;
  Runtime.install({ logger: new DefaultLogger('ERROR'), telemetryOptions: { logging: { filter: 'off' } } });
  beforeAll(async () => {
    const executable = { type: 'existing-path', path: process.env.RALPH_TEMPORAL_BIN };
    const extraArgs = TUNING.flatMap((setting) => ['--dynamic-config-value', setting]);
    server = await TestWorkflowEnvironment.createLocal({
      server: { executable, extraArgs, log: { format: 'pretty', level: 'error' } },
    });
  });
  afterAll(() => server?.teardown());

  /** `stubs` replace the usual ones, and `edit` changes the workflow bundle. `play` gets the workflow and the calls so far. */
  return async function run(
    { type = 'ralphLoop', stubs, limits, edit = (code) => code, id = randomUUID(), ...plan },
    play,
  ) {
    const seen = [];
    const all = { ...stubActivities({ ...plan, limits: { ...LIMITS, ...limits } }), ...stubs };
    const noting = ([name, stub]) => [
      name,
      async (...args) => {
        seen.push({ name, args });
        return stub(...args);
      },
    ];
    const worker = await Worker.create({
      connection: server.nativeConnection,
      taskQueue: id,
      workflowBundle: { code: edit(readFileSync(join(ROOT, 'dist', 'workflows.js'), 'utf8')) },
      activities: Object.fromEntries(Object.entries(all).map(noting)),
      stickyQueueScheduleToStartTimeout: 500,
    });
    const options = {
      taskQueue: id,
      workflowId: id,
      args: [{ run: 'run' }],
      workflowIdConflictPolicy: 'USE_EXISTING',
      workflowTaskTimeout: 3000,
    };
    const workflow = await server.client.workflow.start(type, options);
    const calls = (name) => seen.filter((call) => call.name === name).map(({ args }) => args);
    return worker.runUntil(play(workflow, calls));
  };
}
