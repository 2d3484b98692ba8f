import { basename, extname, join } from 'node:path';
import * as z from 'zod';
import { distinct } from '../../core/lists.ts';
import { parsePlan } from '../../plan/index.ts';
import { isDirectory, isFile, readBytes, sizeOf, stampOf } from '../../system/disk/files.ts';
import { displayPath } from '../../system/disk/paths.ts';
import { decode, MAX_FILE_BYTES } from '../../system/disk/user-text.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';
import type { BeforeCall } from './before-call.ts';
import { ruleOnPlan } from './plan.ts';
import { copyOf } from './protected-files.ts';

const MOST_FILES_TRIED = 20;
const moveSchema = z.object({ from: z.string(), to: z.string(), stamp: z.string().nullable(), text: z.string() });
type Move = z.infer<typeof moveSchema>;

/**
 * If an agent has moved the plan with all its tasks, as to an archive, the run goes on with it there. Gives its old
 * and its new path.
 */
export async function followMovedPlan(
  step: Step,
  workspace: Workspace,
  name: string,
  before: BeforeCall,
): Promise<Move | null> {
  const { run } = step;
  const index = before.files.findIndex(({ rule }) => rule === 'plan');
  const from = before.files[index]?.path;
  if (!from || isFile(from) || run.definition.child || isDirectory(run.files.plan ?? '')) return null;
  const original = readBytes(copyOf(step, index));
  const move =
    original &&
    (await step.once(`${name}.moved-plan`, moveSchema.nullable(), () => findMove(workspace, before, from, original)));
  if (!original || !move) return null;
  const bytes = decode(original).encode(move.text);
  if (stampOf(move.to) === move.stamp && !readBytes(move.to)?.equals(bytes))
    workspace.overwriter.replace(
      move.to,
      { bytes },
      { why: 'the agent had ticked the plan that it moved', notice: 'quiet' },
    );
  run.useFiles({ ...run.files, plan: move.to, vacated: distinct([...run.files.vacated, from]) });
  step.logDecision(
    `${name}/moved-plan`,
    `the plan has moved to ${displayPath(workspace.workdir, move.to)}, and the run follows it`,
  );
  return move;
}

async function findMove(
  { repo, tree }: Workspace,
  before: BeforeCall,
  from: string,
  original: Buffer,
): Promise<Move | null> {
  const plan = parsePlan(decode(original).text, from);
  const candidates = (await tree.changes(before.tree, await tree.snapshot()))
    .filter((change) => !change.before && extname(change.path) === extname(from))
    .map(({ path }) => join(repo.info.root, path))
    .filter((path) => sizeOf(path) <= MAX_FILE_BYTES)
    .sort((a, b) => Number(basename(b) === basename(from)) - Number(basename(a) === basename(from)));
  for (const to of candidates.slice(0, MOST_FILES_TRIED)) {
    const { text, refusals } = ruleOnPlan(plan, decode(readBytes(to) ?? Buffer.alloc(0)).text, to, []);
    if (refusals.length === 0) return { from, to, stamp: stampOf(to), text: text ?? plan.text };
  }
  return null;
}
