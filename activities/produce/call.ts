import { join } from 'node:path';
import { z } from 'zod';
import { agentFor } from '../../agents/index.ts';
import type { Checkout } from '../../checkouts/checkout.ts';
import type { ServiceFailure } from '../../checkouts/services.ts';
import { describeFailure } from '../../checkouts/services.ts';
import type { Picture } from '../../core/status/events.ts';
import type { CallOutcome } from '../../core/status/outcomes.ts';
import { SERVICES_COMMAND } from '../../project/checks/permissions.ts';
import { PLAN_PLACES } from '../../project/settings/locate.ts';
import type { Candidate } from '../../store/candidate.ts';
import { SCRATCH } from '../../store/files.ts';
import { ARTIFACTS, storeArtifacts } from '../../store/pictures.ts';
import { pictureSchema } from '../../store/schemas.ts';
import { noWorkOn } from '../../store/task-state.ts';
import type { Secrets } from '../../system/secrets/known.ts';
import type { Answer, Call } from '../calls/call.ts';
import { callAgent, callName, launchName } from '../calls/call.ts';
import { describeFailedSetup } from '../checks/command.ts';
import type { Lease } from '../checks/lease.ts';
import { leaseWork } from '../checks/lease.ts';
import { servicesFor } from '../checks/services.ts';
import { turnsOf } from '../checks/turns.ts';
import { changesIn, workClone } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { attemptOf, candidateInHand } from '../step/context.ts';
import { findObstacle, namesPersonsFolder, settle } from '../step/folder.ts';
import type { Run } from '../step/run.ts';
import type { Given } from './given-files.ts';
import { emptyScratch, giveFiles, givenSchema, planAsLeft, skippedPaths } from './given-files.ts';
import { promptWithNotes, recordGivenNotes } from './notes.ts';
import { copyOutputs } from './outputs.ts';
import { NO_RULING, takeFilesBack } from './ruling.ts';
import { describeServices, serveDuring, startForAgent } from './services.ts';
import type { Effects } from './work.ts';
import { keepWork, NO_EFFECTS, takeWork, workSchema } from './work.ts';

// Calls an agent in a checkout. What an implementer leaves there becomes a candidate, and all else is thrown away.

const MAX_LAUNCHES = 4;

export type CallSpec = Omit<Call, 'taskId' | 'taskModel'>;
export type Answered = Answer & { outcome: CallOutcome };

/** Has an agent go on with the task in hand. */
export async function produce(
  context: PhaseContext,
  spec: CallSpec,
): Promise<Answered & Effects & { pictures?: Picture[] }> {
  const { run, step } = context;
  const { rootKey, task } = attemptOf(context);
  const from = candidateInHand(context);
  const lease = await leaseWork(step, 'work', callName(spec), from);
  const { answer, given } = await callIn(context, lease, spec);
  if (!given) return { ...answer, ...NO_EFFECTS };

  // The agent, or a person meanwhile, may have written a .env file.
  if (await run.learnSecrets(workClone(run)?.repo)) step.redactLogs();
  const pictures = await step.once(`${callName(spec)}.pictures`, z.array(pictureSchema), () =>
    storeArtifacts(run, join(lease.checkout.workdir, SCRATCH, ARTIFACTS)),
  );
  const work = await step.once(`${callName(spec)}.work`, workSchema, () =>
    takeWork(context, lease.checkout, from, { given, task }),
  );
  keepWork(context, rootKey, lease.checkout, work);
  await takeFilesBack(context, given, work.ruling);
  emptyScratch(run, lease.checkout);
  await settle(context);
  const end =
    answer.end.kind === 'rotated' ? { ...answer.end, changed: work.candidate.work !== from.work } : answer.end;
  return { ...answer, ...work.effects, pictures, end, outcome: { ...end, ...run.spending } };
}

export interface Looking {
  /** Also gives what the agent changed, and the plan as it left it. */
  looks?: boolean;
  /** Is called before each launch, with the variables of the running services. A reason that it gives prevents the call. */
  setUp?(checkout: Checkout, variables: Record<string, string>): Promise<string | null>;
  /** Is called with the agent's final message, while its checkout is as it left it. */
  beforeReset?(checkout: Checkout, message: string): Promise<void>;
}

/** Calls an agent about some work. */
export async function consult(
  context: PhaseContext,
  spec: CallSpec,
  about: Candidate,
  { looks, setUp, beforeReset }: Looking = {},
): Promise<Answered & Left> {
  const { run, step } = context;
  const lease = await leaseWork(step, 'trial', callName(spec), about);
  const { answer, given } = await callIn(context, lease, spec, setUp);
  if (!given) return { ...answer, edited: [], plan: null };
  const left = looks
    ? await step.once(`${callName(spec)}.left`, leftSchema, () => lookAt(run, lease.checkout, about, given))
    : { edited: [], plan: null };
  if (answer.end.kind === 'answered') await beforeReset?.(lease.checkout, answer.message);
  await takeFilesBack(context, given, NO_RULING);
  emptyScratch(run, lease.checkout);
  await settle(context);
  return { ...answer, ...left };
}

const leftSchema = z.object({
  /** The existing files that it changed. */
  edited: z.array(z.string()),
  plan: z.string().nullable(),
});
type Left = z.infer<typeof leftSchema>;

async function lookAt(run: Run, checkout: Checkout, about: Candidate, given: Given): Promise<Left> {
  const { changes } = await changesIn(run, checkout, about.commit, skippedPaths(checkout, given));
  // A project's own notes may tell a planner to write to another of the usual places.
  const places = PLAN_PLACES.filter((place) => place.endsWith('.md')).map((place) => join(checkout.workdir, place));
  const misplaced = changes.find(({ path, before }) => !before && places.includes(join(checkout.repo.info.root, path)));
  const plan = planAsLeft(given) || (await checkout.repo.content(misplaced?.after ?? null));
  return {
    edited: changes.flatMap(({ path, before }) => (before ? path : [])),
    plan: run.secrets.redact(plan) || null,
  };
}

/** A call that was lost in a crash is launched again, on what it had done. `given` is null if it never started. */
async function callIn(
  context: PhaseContext,
  lease: Lease,
  spec: CallSpec,
  setUp?: Looking['setUp'],
): Promise<{ answer: Answered; given: Given | null }> {
  const { run, step, snapshot } = context;
  const { checkout } = lease;
  const task = snapshot.attempt?.task;
  const edits = spec.role === 'implement' || spec.role === 'reflect';
  const runsCommands = spec.permissions && !agentFor(run.options, spec.role, spec.order).adapter.onlyEdits;
  const services = runsCommands && spec.role !== 'plan' ? servicesFor(step, checkout, callName(spec)) : null;
  let unstarted = null as ServiceFailure | null;
  const call: Call = {
    ...spec,
    services,
    ownCheck: spec.ownCheck && (services ? `${SERVICES_COMMAND} restart && ${spec.ownCheck}` : spec.ownCheck),
    async prompt() {
      const text = `${await promptWithNotes(context, spec)}${services ? `\n${describeServices(run, services, unstarted, edits)}` : ''}`;
      return withoutSecrets(run.secrets, withOwnPlace(run, checkout, text));
    },
    taskId: task?.id ?? null,
    taskModel: edits ? task?.model : undefined,
  };
  const cache = `${callName(call)}.given`;
  const prepare = async (): Promise<string | null> => {
    const obstacle = await findObstacle(context);
    if (obstacle) return obstacle;
    // What an earlier launch was given is gone with its checkout.
    if (!lease.isShown()) step.forget(cache);
    const failure = await lease.ready();
    // Where the work may have broken the set-up, its agent is the one to mend that.
    const { base, commit } = candidateInHand(context);
    if (failure && !failure.interrupted && edits && commit === base) return `the ${describeFailedSetup(failure)}`;
    if (edits && run.candidate) copyOutputs(context, checkout);
    if (edits) await run.learnSecrets(workClone(run)?.repo);
    unstarted = services && (await startForAgent(services));
    if (unstarted && spec.role === 'judge') return describeFailure(unstarted);
    await step.once(cache, givenSchema, () => giveFiles(context, checkout, edits));
    return (await setUp?.(checkout, services?.env ?? {})) ?? null;
  };
  for (let launch = 1; ; launch++) {
    const name = launchName(call, launch);
    const { lost, ...answer } = await turnsOf(run).agents.take(step, false, () =>
      serveDuring(services, step.path(name), () => callAgent(step, checkout, call, name, prepare)),
    );
    if (lost && launch < MAX_LAUNCHES) continue;
    recordGivenNotes(context, spec);
    const given = step.cached(cache, givenSchema)?.value ?? null;
    return { answer: { ...run.secrets.redactAll(answer), outcome: { ...answer.end, ...run.spending } }, given };
  }
}

/** Plans often give whole paths, which lead to the person's folder and not to the checkout. */
function withOwnPlace(run: Run, { repo }: Checkout, prompt: string): string {
  if (!namesPersonsFolder(run, prompt)) return prompt;
  const [theirs, own] = [run.repo.info.root, repo.info.root];
  return `${prompt}\n${theirs} is the person's own folder. Do not read or change it. You have a copy in ${own}, so take any path into their folder to mean the same place in your copy.\n`;
}

/** An agent that is not told why a prompt says `[redacted]` takes it for a fault in the files. */
function withoutSecrets(secrets: Secrets, prompt: string): string {
  const redacted = secrets.redact(prompt);
  return redacted === prompt
    ? prompt
    : `${redacted}\nThe engine has put \`[redacted]\` in the place of each secret in this prompt. The files have the real values.\n`;
}

/** What an agent sees whose call is about no task. For `ralph plan` and `ralph review`, that has the person's uncommitted edits. */
export async function wholeProject({ run, step, snapshot: { line } }: PhaseContext): Promise<Candidate> {
  const hasEdits = run.definition.job.planOnly && run.repo.info.kind === 'user';
  const edited = hasEdits && (await step.once('edited', z.string(), () => run.repo.git(['stash', 'create'])));
  return { ...noWorkOn(line.tip), commit: edited || line.tip };
}
