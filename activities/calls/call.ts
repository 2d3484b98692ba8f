import { statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Access, ObjectSchema, Permissions } from '../../agents/adapter.ts';
import { type Agent, agentFor } from '../../agents/index.ts';
import { OutputMonitor } from '../../agents/monitor.ts';
import type { Services } from '../../checkouts/services.ts';
import { costCap } from '../../core/policy/policy.ts';
import type { LedgerEntry } from '../../core/status/events.ts';
import type { CallEnd, CallOptions, Role } from '../../core/status/outcomes.ts';
import { oneLine } from '../../core/text.ts';
import { callEndSchema, ledgerEntrySchema } from '../../store/schemas.ts';
import type { Place } from '../../system/confinement.ts';
import { listDirectory, readTail } from '../../system/disk/files.ts';
import { FORMAT_VERSION } from '../../system/disk/json.ts';
import { flushToDisk, makeIgnoredFolder } from '../../system/disk/write.ts';
import { type Launch, runDurably, wasLaunched } from '../../system/process/durable.ts';
import { trimOutput } from '../../system/process/output.ts';
import { redact } from '../../system/secrets.ts';
import type { Step } from '../step/step.ts';
import { callEndOf } from './ending.ts';
import { launchOf } from './launch.ts';
import { CallMeter } from './meter.ts';
import { type Share, sharesOf } from './shares.ts';
import { CallWatch } from './watch.ts';

const PRIORITIES = { high: 1, normal: 0, low: -1 };

export interface Call {
  role: Role;
  order: CallOptions;
  access: Access;
  /** The id of the task in hand. */
  taskId: string | null;
  /** The model that the task asks for. */
  taskModel?: string;
  /** The task's own check, for a CLI that can hand a red one back to its agent. */
  ownCheck?: string | null;
  /** They have their ports only once its checkout is ready. */
  services?: Services | null;
  /** Without any, it may run no command. */
  permissions?: Permissions;
  prompt(): string | Promise<string>;
  /** The call is about a holdout scenario, so nothing of it goes into the run's logs. */
  secret?: boolean;
  /** The form of the final message, for a CLI that can enforce one. */
  schema?: ObjectSchema;
  /** Says why a final message cannot be used, as when it lacks the verdict. Null if it can. */
  whyUnusable?(message: string): string | null;
}

const answerSchema = z.object({
  end: callEndSchema,
  message: z.string(),
  denied: z.array(z.string()),
});
export type Answer = z.infer<typeof answerSchema>;

const unanswered = (end: CallEnd): Answer => ({ end, message: '', denied: [] });

export function callName({ order, role }: Pick<Call, 'order' | 'role'>): string {
  return `${order.number}-${role}`;
}

/** The name of one launch of a call. A call is launched again only if it was lost: in a crash, or at the end of a partial share of the cap. */
export function launchName(call: Call, launch: number): string {
  return `${callName(call)}.${launch}`;
}

/**
 * Launches an agent, or finds the process that an earlier worker launched. `prepare` runs right before a new launch,
 * and prevents it by giving a reason.
 */
export async function callAgent(
  step: Step,
  place: Place,
  call: Call,
  name: string,
  prepare: () => Promise<string | null>,
): Promise<Answer & { lost?: boolean }> {
  const { run } = step;
  const agent = agentFor(run.options, call.role, call.order, call.taskModel);
  const request = {
    priority: PRIORITIES[run.options.priority],
    givesUp: (): boolean => run.isAbandoned || (!wasLaunched(step.path(name)) && step.isInterrupted()),
    onWait: (): void => step.logDecision(`${name}/queued`, 'waiting for a free agent slot'),
  };
  const directory = step.path(name);
  const claimant = {
    id: ledgerId(step, name),
    directory,
    role: call.role,
    order: call.order,
    taskModel: call.taskModel,
  };
  const shares = sharesOf(run);
  try {
    // The share comes before the slot, since the calls that hold the money may need slots to end.
    const share = await shares.take(run, claimant, {
      needsAll: ![1, 2].some((launch) => name === launchName(call, launch)),
      givesUp: request.givesUp,
      onWait: () =>
        step.logDecision(
          `${name}/share`,
          'waiting for other calls to end, since they hold what is left of the cost cap',
        ),
    });
    if (share === 'spent')
      return unanswered({ kind: 'capped', why: costCap(Number.POSITIVE_INFINITY, run.options)?.reason ?? '' });
    const answer =
      share === 'gave up'
        ? null
        : await step.slots(request, async () => {
            if (!wasLaunched(directory)) {
              const capped = costCap(run.spending.sharedCostUsd, run.options);
              if (capped) return unanswered({ kind: 'capped', why: capped.reason });
              const obstacle = await prepare();
              if (request.givesUp()) return null;
              if (obstacle) return unanswered({ kind: 'fatal', why: obstacle });
            }
            return launchAndWait(step, place, call, { agent, name, share });
          });
    run.throwIfAbandoned();
    return answer ?? unanswered({ kind: 'interrupted', why: 'interrupted' });
  } finally {
    shares.release(claimant);
  }
}

function ledgerId(step: Step, name: string): string {
  return `${step.run.definition.key}/${step.serial}/${step.named(name)}`;
}

async function launchAndWait(
  step: Step,
  place: Place,
  call: Call,
  { agent, name, share }: { agent: Agent; name: string; share: Share | null },
): Promise<Answer & { lost: boolean }> {
  const { run } = step;
  const directory = step.path(name);
  const prompt = wasLaunched(directory) ? '' : await call.prompt();
  const log = (suffix: string, text: string): unknown =>
    call.secret || step.writeLog(`${name.replace(/\.1$/, '')}.${suffix}`, text);
  const monitor = new OutputMonitor(agent.adapter, directory, (key, text) => {
    if (!call.secret) step.emit(`${name}/${key}`, { type: 'activity', text: text.replaceAll(`${place.workdir}/`, '') });
  });
  const { output } = monitor;
  const meter = new CallMeter(run, agent, output, directory);
  const watch = new CallWatch(step, call, agent, monitor, meter, share);
  step.emit(`${name}/start`, { type: 'calling', role: call.role, agent: agent.adapter.name, model: agent.model });
  if (prompt) log('prompt.txt', prompt);
  const launch = (): Launch => launchOf(step, place, call, agent, { prompt, share });
  const finished = await runDurably(directory, launch, watch);
  ignoreCaches(agent, place);
  const { answer, entry, usedUpShare } = await step.once(
    `${name}.result`,
    z.object({ entry: ledgerEntrySchema, answer: answerSchema, usedUpShare: z.boolean().default(false) }),
    async () => {
      // The call has been paid for, so a power cut must not make it look lost.
      for (const file of ['pid', 'exit', 'cause', 'stdout', '.']) flushToDisk(join(directory, file));
      await monitor.readToEnd(finished.exitCode);
      output.message = redact(output.message);
      output.denied = output.denied.map(redact);
      for (const warning of output.warnings) run.warn(redact(warning));
      meter.rememberWindow();
      const { costUsd, estimated } = meter.charge(finished);
      const stderr = oneLine(redact(complaintsIn(join(directory, 'stderr'))).slice(-400), 400);
      const end = callEndOf(step, call, { agent, finished, output, costUsd, stderr });
      const isWithinOwnCap = (costUsd ?? 0) < (run.options.maxBudgetUsd ?? Number.POSITIVE_INFINITY);
      const usedUpShare = end.kind === 'capped' && Boolean(share?.isPartial) && isWithinOwnCap;
      const entry: LedgerEntry = {
        version: FORMAT_VERSION,
        id: ledgerId(step, name),
        time: new Date(statSync(join(directory, 'pid')).mtimeMs).toISOString(),
        run: run.definition.key,
        component: run.definition.child?.component ?? null,
        iteration: step.iteration,
        task: call.taskId,
        candidate: call.order.candidate,
        role: call.role,
        agent: agent.adapter.name,
        model: output.model ?? agent.model,
        outcome: end.kind,
        exitCode: finished.exitCode,
        durationMs: finished.durationMs,
        tokens: output.tokens,
        costUsd,
        estimated,
      };
      return {
        entry,
        usedUpShare,
        answer: { end, message: output.message, denied: output.denied.slice(0, 10) },
      };
    },
  );
  const why = 'why' in answer.end && !call.secret ? answer.end.why : '';
  step.emit(name, { type: 'called', call: entry, why });
  if (usedUpShare)
    step.logDecision(`${name}/again`, 'the call had only a share of the cost cap, so it goes on if any is left');
  meter.warnIfCapIsPassed();
  log('log', `${trimOutput(join(directory, 'stdout'))}${trimOutput(join(directory, 'stderr'))}`);
  return { ...answer, lost: finished.end === 'lost' || usedUpShare };
}

/** The end of what a CLI wrote to stderr, without the lines in which Codex logs its requests. */
function complaintsIn(file: string): string {
  return readTail(file, 16_000).replace(/^.* (codex_otel\.|app\.version=).*\n/gm, '');
}

/** Keeps a CLI's own cache out of the commits and out of `git status`. */
function ignoreCaches({ adapter: { caches } }: Agent, { repo: { info } }: Place): void {
  for (const name of caches ? listDirectory(info.root) : []) {
    if (caches?.test(name)) makeIgnoredFolder(join(info.root, name));
  }
}
