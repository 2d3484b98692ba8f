import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { messageOf, UsageError } from '../core/errors.ts';
import { type GivenOptions, mergeOptions } from '../core/options/options.ts';
import { parseEnvironment, parseGiven, parseRemote } from '../core/options/sources.ts';
import { isLive } from '../core/status/status.ts';
import type { RemoteInput } from '../core/temporal/input.ts';
import { SHARED_QUEUE } from '../core/temporal/names.ts';
import { resolveGivenPaths } from '../project/settings/locate.ts';
import { createRun } from '../project/starting/create.ts';
import { type Draft, draftRun, type RunRequest } from '../project/starting/draft.ts';
import { checkWritable } from '../project/starting/preflight.ts';
import { makeHome, ralphHome, runDirectory } from '../store/home.ts';
import { lastOwner } from '../store/ownership.ts';
import { clusterAddress } from '../system/temporal-profile.ts';
import {
  endWorker,
  ensureWorker,
  externalCluster,
  inputFor,
  launchServer,
  privacyOfNewRuns,
  WORKFLOW_TASK_TIMEOUT_MS,
} from '../worker/index.ts';
import { releaseIdleCheckouts } from './clean.ts';
import { migrateWithWork } from './migrate.ts';
import { findLocal, type RunRef, refOf } from './runs.ts';
import { stopAndWait } from './signal.ts';

/** The options of `ralph run`, in camelCase, and what to work on. With none of these, the plan that is found. */
export interface StartOptions extends GivenOptions {
  /** As in `ralph run "TASK"`. */
  task?: string;
  /** The compose file, as in `ralph compose FILE`. */
  compose?: string;
  /** Only write a plan, from `task` or the spec, as `ralph plan` does. */
  planOnly?: boolean;
  /** Only review the branch since this commit, as `ralph review` does. An empty string means the main branch. */
  reviewSince?: string;
}

/** Works out what a run would be. It starts nothing and writes nothing. */
export function draft({ task = '', compose, planOnly, reviewSince, ...flags }: StartOptions = {}): Promise<Draft> {
  const given = resolveGivenPaths(mergeOptions(parseEnvironment(process.env), parseGiven(flags)));
  if (reviewSince !== undefined) return draftRun(ralphHome(), { kind: 'review', argument: reviewSince, given });
  const kind: RunRequest['kind'] = compose ? 'compose' : planOnly ? 'plan' : 'run';
  return draftRun(ralphHome(), { kind, argument: compose ?? task, given });
}

/** Starts a run on this machine, with a background worker of its own that has this process's environment. */
export async function start(options: StartOptions = {}): Promise<RunRef> {
  const drafted = await draft(options);
  if (drafted.definition.options.dryRun) throw new UsageError('dryRun is set, so nothing may start.');
  return launch(drafted, () => undefined);
}

export async function launch(drafted: Draft, say: (text: string) => void): Promise<RunRef> {
  const home = ralphHome();
  const { name, options, cluster, job, after } = drafted.definition;
  const owner = job.planOnly || after ? null : lastOwner(home, drafted.definition);
  if (options.force && owner && isLive(owner.state())) {
    if (owner.home !== home)
      throw new UsageError(
        `The run ${owner.definition.name} of another installation owns this workspace. Stop it with RALPH_HOME=${owner.home} ralph stop ${owner.definition.name}.`,
      );
    say(`Stopping ${owner.definition.name}, which owns this workspace.`);
    await stopAndWait(owner);
  }
  // The new run takes over the work that the last one left.
  if (owner?.home === home && !isLive(owner.state()) && owner.state() !== 'done')
    await migrateWithWork(owner).catch((error: unknown) =>
      say(`The work of ${owner.definition.name} is not taken over: ${messageOf(error)}`),
    );
  const namesake = options.name ? findLocal(name) : null;
  if (namesake && isLive(namesake.state())) {
    throw new UsageError(
      `A run named ${name} has not ended. Continue it with \`ralph resume ${name}\`, stop it, or choose another --name.`,
    );
  }
  externalCluster();
  if (cluster !== null) await (await import('./temporal.ts')).withClient(cluster, async () => undefined);
  checkWritable(home);
  makeHome(home);
  await releaseIdleCheckouts(home);
  // The worker loads the SDK while the run is checked and the server starts. It does nothing until the run is on disk.
  await ensureWorker(home, drafted.definition);
  try {
    const definition = await createRun(home, drafted, async () => {
      if (cluster === null) await launchServer(home, say);
    });
    await ensureWorker(home, definition);
    return refOf(definition);
  } catch (error) {
    await endWorker(home, drafted.definition.queue);
    rmSync(runDirectory(home, drafted.definition.key), { recursive: true, force: true });
    throw error;
  }
}

/** Hands a run to whichever `ralph worker` serves its directory. The input can name no command. */
export async function submit(input: RemoteInput & { compose?: boolean }): Promise<RunRef> {
  const { compose, ...rest } = input;
  parseRemote(input.options ?? {});
  const workflowId = `${input.name ?? 'ralph'}-${randomBytes(3).toString('hex')}`;
  const name = input.name ?? workflowId;
  const type = compose ? 'composedBuild' : 'ralphLoop';
  const options = {
    workflowId,
    taskQueue: SHARED_QUEUE,
    args: [inputFor(privacyOfNewRuns(ralphHome(), clusterAddress()), type, workflowId, { ...rest, name })],
    workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT_MS,
    staticSummary: `${name} in ${input.workdir}`.slice(0, 180),
  };
  const { withClient } = await import('./temporal.ts');
  await withClient(clusterAddress(), (client) => client.workflow.start(type, options));
  return { name, workflowId };
}
