import * as z from 'zod';
import { refsOf } from '../../store/definition.ts';
import { factsSchema } from '../../store/facts.ts';
import { agentsWork } from '../../store/touched.ts';
import { noteTouched, undoWork } from './agent-work.ts';
import type { PhaseContext } from './context.ts';

/** Takes the agents' uncommitted work out of the tree. What a person changed stays. */
export async function park(context: PhaseContext, key: string): Promise<void> {
  const { run, workspace, step, facts } = context;
  if (Object.keys(facts.touched).length > 0) {
    const parked = await step.once('parked', factsSchema.shape.parked.valueType, async () => {
      const head = (await workspace.repo.head()).sha;
      workspace.tree.syncWithHead(head, true);
      const tree = await workspace.tree.snapshot();
      const changes = agentsWork(facts.touched, await workspace.tree.changes(head, tree)).filter(
        ({ path }) => !facts.strays.includes(path),
      );
      const ref = `${refsOf(run.definition)}/parked-${step.serial}`;
      if (changes.length > 0) await workspace.repo.keepUnderRef(ref, tree, head, 'Parked work that is not verified');
      return { ref, changes };
    });
    await undoWork(context, parked.changes);
    if (parked.changes.length > 0) facts.parked[key] = parked;
  }
  Object.assign(facts, { touched: {}, manifest: null, lastWork: null, diagnosis: null, handoff: null });
}

/** Brings a task's parked work back, unless one of its files has changed since. */
export async function unpark(context: PhaseContext, key: string): Promise<void> {
  const { workspace, step, facts } = context;
  const parked = facts.parked[key];
  if (!parked) return;
  const fits = await step.once('unparked', z.boolean(), async () => {
    const since = await workspace.tree.changes(`${parked.ref}^`, await workspace.tree.snapshot());
    return !since.some(({ path }) => parked.changes.some((change) => change.path === path));
  });
  if (fits) {
    await workspace.tree.redo(parked.changes);
    noteTouched(facts, parked.changes);
  } else
    facts.remarks.push(
      `Earlier attempts at this task no longer apply to the tree. See them with \`git show ${parked.ref}\`.`,
    );
  delete facts.parked[key];
}
