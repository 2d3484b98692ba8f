import { join } from 'node:path';
import { readPick } from '../../core/answers.ts';
import type { CallOptions, CallOutcome } from '../../core/outcomes.ts';
import { readyTasks } from '../../core/task.ts';
import { clip, fenced, listSome, oneLine, plainText } from '../../core/text.ts';
import { commandsOf } from '../../project/commands.ts';
import { readMemories } from '../../project/prompts/memory.ts';
import { render } from '../../project/prompts/render.ts';
import { attemptView, projectView } from '../../project/prompts/views.ts';
import { currentTasks } from '../../store/tasks.ts';
import { readTail } from '../../system/disk/files.ts';
import { type GuardedCall, guardedCall } from '../guards/call.ts';
import { workDiff } from '../records/diff.ts';
import type { Stage } from '../step/step.ts';
import { attemptOf } from './implement.ts';

// Calls that only read and advise: a diagnosis, a handoff, the choice of a task.

const ADVICE_LIMIT = 6000;
const CHOICES_SHOWN = 40;

function askForAdvice(
  stage: Stage,
  role: 'wonder' | 'summarize' | 'pick',
  order: CallOptions,
  view: () => Promise<object>,
): Promise<GuardedCall> {
  const prompt = async (): Promise<string> => render(stage.run.files.templates, role, await view());
  return guardedCall(stage, { role, order, access: 'read', commands: [], prompt });
}

function adviceIn({ end, message }: GuardedCall): string | null {
  return (end.kind === 'answered' && clip(plainText(message).trim(), ADVICE_LIMIT)) || null;
}

export async function wonder(stage: Stage, order: CallOptions, stall: string): Promise<CallOutcome> {
  const { run, facts } = stage;
  const view = async (): Promise<object> => ({
    ...attemptView(run, facts, attemptOf(stage)),
    stall,
    diff: await workDiff(stage),
  });
  const call = await askForAdvice(stage, 'wonder', order, view);
  facts.diagnosis = adviceIn(call) ?? facts.diagnosis;
  if (adviceIn(call)) stage.logDecision('diagnosis', `diagnosis: ${oneLine(call.message, 400)}`);
  return call.outcome;
}

/** Has the handoff written after a rotation. If no agent gives one, the engine's own account stands. */
export async function summarize(stage: Stage, order: CallOptions): Promise<CallOutcome> {
  const { run, facts } = stage;
  const attempt = attemptOf(stage);
  const lastWords = attempt.said?.text ?? '';
  const log = readTail(join(run.files.logs, 'run.log'), 20_000)
    .split('\n')
    .filter((text) => text.includes(run.definition.child ? `[${run.definition.child.component}]   · ` : '  · '));
  const transcript = [...log.slice(-40).map((text) => text.slice(text.indexOf('· '))), lastWords].join('\n').trim();
  const view = async (): Promise<object> => ({
    ...attemptView(run, facts, attempt),
    transcript: transcript && fenced(transcript),
    diff: await workDiff(stage),
  });
  const call = await askForAdvice(stage, 'summarize', order, view);
  const own = `Changed so far: ${listSome(Object.keys(facts.touched), 30) || 'nothing'}.${lastWords && `\n\nIts last words: ${clip(lastWords, 1000)}`}`;
  facts.handoff = [adviceIn(call), own].filter(Boolean).join('\n\n');
  stage.writeLog(`${order.number}-handoff.md`, facts.handoff);
  return call.outcome;
}

export async function pick(stage: Stage, order: CallOptions): Promise<CallOutcome> {
  const { run, facts } = stage;
  const ready = readyTasks(currentTasks(stage)).slice(0, CHOICES_SHOWN);
  const { gates, suite } = commandsOf(run.definition, facts);
  const choices = ready.map(({ id, title }) => `- ${id}: ${oneLine(title)}`).join('\n');
  const call = await askForAdvice(stage, 'pick', order, async () => ({
    ...projectView(run, gates, suite),
    memories: readMemories(run),
    choices,
  }));
  facts.picked = readPick(
    call.message,
    ready.map(({ id }) => id),
  );
  if (call.end.kind === 'answered')
    stage.logDecision(
      'picked',
      facts.picked
        ? `the agent chose ${facts.picked}`
        : 'the agent chose no task that can start, so the first one is taken',
    );
  return call.outcome;
}
