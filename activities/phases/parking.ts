import * as z from 'zod';
import { refsOf } from '../../store/definition.ts';
import { factsSchema } from '../../store/facts.ts';
import { agentsWork } from '../../store/touched.ts';
import { keepChanges } from '../../system/workspace.ts';
import { pathsWritten } from '../checks/aside.ts';
import { currentWork, followCommits, noteTouched, undoWork } from './agent-work.ts';
import type { PhaseContext } from './context.ts';

const PARKED = 'it is the unverified work on a task that was put aside';

/** Takes the agents' uncommitted work out of the tree. What a person changed stays. */
export async function park(context: PhaseContext, key: string): Promise<void> {
  const { run, workspace, step, facts } = context;
  await followCommits(context);
  if (Object.keys(facts.touched).length > 0) {
    const parked = await step.once('parked', factsSchema.shape.parked.valueType, async () => {
      const work = await currentWork(context);
      const changes = agentsWork(facts.touched, work.changes).filter(({ path }) => !facts.strays.includes(path));
      const ref = `${refsOf(run.definition)}/parked-${step.serial}`;
      if (changes.length > 0) await keepChanges(workspace, ref, work.head, changes, 'Parked work that is not verified');
      return { ref, changes, copy: workspace.overwriter.save(pathsWritten(changes), { why: PARKED })?.id };
    });
    await undoWork(context, parked.changes, PARKED);
    if (parked.changes.length > 0) facts.parked[key] = parked;
  }
  Object.assign(facts, {
    touched: {},
    manifest: null,
    lastWork: null,
    diagnosis: null,
    handoff: null,
    workWasCommitted: false,
  });
}

/** Brings a task's parked work back with its bytes and modes, unless one of its files has changed since. */
export async function unpark(context: PhaseContext, key: string): Promise<void> {
  const {
    workspace: { tree, overwriter },
    step,
    facts,
  } = context;
  const parked = facts.parked[key];
  if (!parked) return;
  const fits = await step.once('unparked', z.boolean(), async () => {
    const now = await tree.entries(parked.changes.map(({ path }) => path));
    return parked.changes.every(({ path, before }) => (now.get(path) ?? null) === before);
  });
  if (fits) {
    await overwriter.redo(tree, parked.changes, parked.copy ?? null, 'parked work came back in its place');
    noteTouched(facts, parked.changes);
  } else
    facts.remarks.push(
      `Earlier attempts at this task no longer apply to the tree. See them with \`git show ${parked.ref}\`.`,
    );
  delete facts.parked[key];
}
