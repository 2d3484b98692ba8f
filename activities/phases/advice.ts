import { join } from 'node:path';
import { z } from 'zod';
import { readPick } from '../../core/answers/answers.ts';
import type { CallOptions, CallOutcome, Stall } from '../../core/status/outcomes.ts';
import { readyTasks } from '../../core/tasks/task.ts';
import { clip, fenced, listSome, oneLine, plainText } from '../../core/text.ts';
import { commandsOf } from '../../project/checks/commands.ts';
import { readMemories } from '../../project/prompts/memory.ts';
import { render } from '../../project/prompts/render.ts';
import { attemptView, projectView } from '../../project/prompts/views.ts';
import { updateTask } from '../../store/task-state.ts';
import { currentTasks } from '../../store/tasks.ts';
import { readTail } from '../../system/disk/files.ts';
import type { Answered } from '../produce/call.ts';
import { consult } from '../produce/call.ts';
import { currentNotes } from '../produce/notes.ts';
import { workDiff } from '../records/diff.ts';
import { surveyOfWork } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { attemptOf, candidateInHand } from '../step/context.ts';
import type { Run } from '../step/run.ts';

// Calls that only read and advise: a diagnosis, a handoff, the choice of a task.

const ADVICE_LIMIT = 6000;
const CHOICES_SHOWN = 40;

function askForAdvice(
  context: PhaseContext,
  role: 'wonder' | 'summarize' | 'pick',
  order: CallOptions,
  view: () => Promise<object>,
): Promise<Answered> {
  const { run } = context;
  const prompt = async (): Promise<string> => render(run.files.templates, role, await view());
  return consult(context, { role, order, access: 'read', prompt }, candidateInHand(context));
}

function adviceIn({ end, message }: Answered): string | null {
  return (end.kind === 'answered' && clip(plainText(message).trim(), ADVICE_LIMIT)) || null;
}

export async function wonder(
  context: PhaseContext,
  order: CallOptions,
  { stall, isAsked, timeLeftMs }: Stall,
): Promise<CallOutcome> {
  const { run, step, snapshot } = context;
  const { rootKey } = attemptOf(context);
  const { base, work } = candidateInHand(context);
  const subject = [rootKey, base, work, currentNotes(context)];
  const earlier = isAsked ? null : run.findings.find('diagnosis', subject, z.string());
  if (earlier) updateTask(snapshot.tasks, rootKey, { diagnosis: earlier });
  // A call that is under way when the worker comes back must be seen through.
  const isSpared =
    earlier || (await step.once(`${order.number}-spared`, z.boolean(), () => !hasRoomForTwoCalls(run, timeLeftMs)));
  if (isSpared) {
    const why = earlier
      ? 'this very work has one already'
      : 'the cap leaves room for one call only, which goes to an attempt';
    step.logDecision('no-diagnosis', `no diagnosis is paid for: ${why}`);
    return { kind: 'answered', ...run.spending };
  }
  const view = async (): Promise<object> => ({
    ...attemptView(run, snapshot, attemptOf(context)),
    stall,
    diff: await workDiff(run, candidateInHand(context)),
  });
  const call = await askForAdvice(context, 'wonder', order, view);
  const diagnosis = adviceIn(call);
  if (!diagnosis) return call.outcome;
  updateTask(snapshot.tasks, rootKey, { diagnosis });
  run.findings.store('diagnosis', subject, diagnosis);
  step.logDecision('diagnosis', `diagnosis: ${oneLine(call.message, 400)}`);
  return call.outcome;
}

/** Goes by what the latest attempts have taken. */
function hasRoomForTwoCalls({ journal, options, spending }: Run, timeLeftMs: number): boolean {
  const latest = journal.calls.filter(({ role, outcome }) => role === 'implement' && outcome === 'answered').slice(-2);
  const usdLeft = (options.maxTotalCostUsd ?? Number.POSITIVE_INFINITY) - (spending.sharedCostUsd ?? 0);
  return latest.every(
    ({ costUsd, durationMs }) => 2 * (costUsd ?? 0) <= usdLeft + 1e-6 && 2 * durationMs <= timeLeftMs,
  );
}

/**
 * Has the handoff written after a rotation. If no agent gives one, it is the list of changed files and the last
 * message.
 */
export async function summarize(context: PhaseContext, order: CallOptions): Promise<CallOutcome> {
  const { run, step, snapshot } = context;
  const attempt = attemptOf(context);
  const lastWords = attempt.said?.text ?? '';
  const log = readTail(join(run.files.logs, 'run.log'), 20_000)
    .split('\n')
    .filter((text) => text.includes(run.definition.child ? `[${run.definition.child.component}]   · ` : '  · '));
  const transcript = [...log.slice(-40).map((text) => text.slice(text.indexOf('· '))), lastWords].join('\n').trim();
  const view = async (): Promise<object> => ({
    ...attemptView(run, snapshot, attempt),
    transcript: transcript && fenced(transcript),
    diff: await workDiff(run, candidateInHand(context)),
  });
  const call = await askForAdvice(context, 'summarize', order, view);
  const { base, commit } = candidateInHand(context);
  const paths = (await run.repo.changes(base, commit)).map(({ path }) => path);
  const own = `Changed so far: ${listSome(paths, 30) || 'nothing'}.${lastWords && `\n\nIts last words: ${clip(lastWords, 1000)}`}`;
  const handoff = [adviceIn(call), own].filter(Boolean).join('\n\n');
  updateTask(snapshot.tasks, attempt.rootKey, { handoff });
  step.writeLog(`${order.number}-handoff.txt`, handoff);
  return call.outcome;
}

export async function pick(context: PhaseContext, order: CallOptions): Promise<CallOutcome> {
  const { run, step, snapshot } = context;
  const ready = readyTasks(currentTasks(context)).slice(0, CHOICES_SHOWN);
  const { gates, suite } = commandsOf(run.definition, snapshot.checks, surveyOfWork(run));
  const choices = ready.map(({ id, title }) => `- ${id}: ${oneLine(title)}`).join('\n');
  const call = await askForAdvice(context, 'pick', order, async () => ({
    ...projectView(run, gates, suite),
    memories: readMemories(run),
    choices,
  }));
  snapshot.planning.picked = readPick(
    call.message,
    ready.map(({ id }) => id),
  );
  if (call.end.kind === 'answered')
    step.logDecision(
      'picked',
      snapshot.planning.picked
        ? `the agent chose ${snapshot.planning.picked}`
        : 'the agent chose no task that can start, so the first one is taken',
    );
  return call.outcome;
}
