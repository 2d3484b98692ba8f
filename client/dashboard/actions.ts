import * as z from 'zod';
import { UsageError } from '../../core/errors.ts';
import { isLive } from '../../core/status/status.ts';
import type { StoredRun } from '../../store/runs.ts';
import { drop, merge, redo } from '../amend.ts';
import { accept, skip } from '../decide.ts';
import { checkRoom, parseChanges } from '../reconfigure.ts';
import { resume } from '../resume.ts';
import { signal } from '../signal.ts';

// What the dashboard's buttons do. No value is a command or a path.

const cap = z.string().max(20).optional();
const note = z.string().trim().optional();
const task = z.string().min(1).max(200);

function action<T>(schema: z.ZodType<T>, work: (run: StoredRun, values: T) => Promise<string>) {
  return (run: StoredRun, sent: unknown): Promise<string> => {
    const { data, error } = schema.safeParse(sent);
    if (error) throw new UsageError(`That request cannot be used: ${z.prettifyError(error)}`);
    return work(run, data);
  };
}

export const ACTIONS = new Map(
  Object.entries({
    steer: action(
      z.object({ note: z.string().trim().min(1), always: z.unknown().optional() }),
      async (run, { note: text, always }) => {
        await signal(run.definition, 'steer', { note: text, always: Boolean(always) });
        return `${always ? 'Every further' : 'The next'} prompt will have it${run.state() === 'running' || run.state() === 'waiting' ? '' : ', once the run is resumed'}.`;
      },
    ),
    skip: action(
      z.object({ task, undo: z.boolean().optional() }),
      async ({ definition }, values) => (await skip(definition, values.task, values)).text,
    ),
    accept: action(z.object({ task }), async ({ definition }, values) => (await accept(definition, values.task)).text),
    stop: action(z.object({ now: z.boolean().optional() }), async (run, { now }) => {
      if (!isLive(run.state())) return `The run has already ended (${run.state()}).`;
      await signal(run.definition, 'stop', { now });
      return now ? 'The run stops now. Its work is kept.' : 'The run stops after this iteration.';
    }),
    resume: action(
      z.object({ note, maxIterations: cap, maxTotalCostUsd: cap, maxBudgetUsd: cap, maxDuration: cap }),
      async (run, { note: answer, ...caps }) => {
        if (run.state() === 'done') return 'The run is done.';
        if (run.state() === 'exhausted') checkRoom(run, parseChanges(caps));
        await resume(run.definition, { ...caps, note: answer || undefined });
        return `The run goes on${answer ? ', with your note' : ''}.`;
      },
    ),
    merge: action(z.object({}), async ({ definition }) => (await merge(definition)).text),
    drop: action(z.object({ task }), async ({ definition }, values) => (await drop(definition, values.task)).text),
    redo: action(
      z.object({ task, note }),
      async ({ definition }, values) => (await redo(definition, values.task, { note: values.note })).text,
    ),
  }),
);
