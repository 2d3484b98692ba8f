import { appendFileSync, rmSync } from 'node:fs';
import { basename, extname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { Checkout } from '../../checkouts/checkout.ts';
import { unlessRefused } from '../../core/errors.ts';
import type { HeldEdit } from '../../store/said.ts';
import { taskSchema } from '../../store/schemas.ts';
import { tasksToShow } from '../../store/tasks.ts';
import { isFile, readBytes, readText, stampOf } from '../../system/disk/files.ts';
import { displayPath } from '../../system/disk/paths.ts';
import { decode, MAX_FILE_BYTES } from '../../system/disk/user-text.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import type { Change } from '../../system/git/repo.ts';
import { gistOf } from '../guards/gist.ts';
import { parseOrNull, ruleOnPlan } from '../guards/plan.ts';
import { wasInstalled } from '../guards/tools.ts';
import { inPlaceOf } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { mayWrite } from '../step/folder.ts';
import type { Run } from '../step/run.ts';
import type { Given } from './given-files.ts';
import { bytesGiven } from './given-files.ts';

// What becomes of an agent's changes to the files that it was given.

export const rulingSchema = z.object({
  refusals: z.array(z.string()),
  remarks: z.array(z.string()),
  /** What stands, by the file's path in the checkout: the new text of a plan or of notes, or what a log has gained. */
  kept: z.record(z.string(), z.string()),
  hasTouchedTools: z.boolean(),
});
export type Ruling = z.infer<typeof rulingSchema>;
export const NO_RULING: Ruling = { refusals: [], remarks: [], kept: {}, hasTouchedTools: false };

/** It changes nothing. */
export function ruleOnFiles({ run, snapshot: { attempt } }: PhaseContext, checkout: Checkout, given: Given): Ruling {
  const ruling = structuredClone(NO_RULING);
  for (const file of given.files) {
    const { path, rule, size } = file;
    const now = readBytes(path);
    const before = bytesGiven(file);
    if (rule === 'plan' ? isDeepStrictEqual(before, now) : gistOf(now) === file.digest) continue;
    const name = displayPath(checkout.workdir, path);
    if (rule === 'fixed') ruling.refusals.push(`it changed ${name}, which only a person may change`);
    if (rule === 'uncommitted')
      ruling.refusals.push(
        `it changed ${name}, a file of the person's that is in no commit. If the task needs that, they must commit or remove it first`,
      );
    if (rule === 'holdout') ruling.refusals.push('it changed a holdout scenario');
    if (rule === 'tool' && !wasInstalled(checkout, path, given.at)) {
      ruling.refusals.push(`it changed what a check runs: ${name}`);
      ruling.hasTouchedTools = true;
    }
    if (rule !== 'plan' && rule !== 'log' && rule !== 'notes') continue;

    const old = before ? decode(before).text : '';
    const hasGrown = now && gistOf(now.subarray(0, size)) === (file.digest ?? gistOf(Buffer.alloc(0)));
    const whole = now && now.length <= MAX_FILE_BYTES ? decode(now).text : '';
    let text = rule === 'log' ? (hasGrown ? now.subarray(size).toString() : null) : whole;
    const [leak] = run.secrets.gained(old, text ?? '');
    if (rule === 'plan') {
      const earlier = file.source === run.plan?.path ? run.plan?.parse(old) : parseOrNull(old, path);
      const found = earlier && ruleOnPlan(earlier, whole, path, attempt ? [attempt.task.key, attempt.rootKey] : []);
      ruling.refusals.push(...(found?.refusals ?? ['it changed the plan']));
      ruling.remarks.push(...(found?.remarks ?? []));
      text = found?.text ?? null;
    }
    if (leak) ruling.remarks.push(`You wrote a secret (${leak.what}) into ${name}, so that file was put back.`);
    else if (text !== null && text !== old) ruling.kept[path] = text;
  }
  return ruling;
}

/** Brings what stands into the run's own files, and takes the copies out of the checkout, so that no check sees them. */
export async function takeFilesBack(context: PhaseContext, { at, files }: Given, { kept }: Ruling): Promise<void> {
  const { run } = context;
  const inPlace = inPlaceOf(run);
  for (const file of files) {
    const { path, source, rule } = file;
    if (!source) continue;
    const [before, text] = [bytesGiven(file), kept[path]];
    const wanted = text === undefined ? before : before ? decode(before).encode(text) : Buffer.from(text);
    if (inPlace) {
      const stays = rule === 'log' || (rule === 'tool' && wasInstalled(inPlace, path, at));
      const notice = rule === 'holdout' ? 'unnamed' : undefined;
      if (!stays && !isDeepStrictEqual(readBytes(path), wanted))
        run.overwriter.replace(path, wanted, { why: 'it changed during an agent call, and was put back', notice });
      continue;
    }
    rmSync(path, { force: true, recursive: true });
    if (text === undefined || !wanted) continue;
    const edit = { source, sourceStamp: file.sourceStamp, rule, text, bytes: wanted.toString('base64') };
    const { attempt } = context.snapshot;
    if (run.candidate && attempt) attempt.heldEdits = [...(attempt.heldEdits ?? []), edit];
    else await keepEdit(context, edit);
  }
}

export async function keepEdit(
  context: PhaseContext,
  { source, sourceStamp, rule, text, bytes }: HeldEdit,
): Promise<void> {
  const { run } = context;
  if (rule === 'log') {
    if (!readText(source).includes(text) && (await mayWrite(run, source))) appendFileSync(source, text);
  } else if (stampOf(source) === sourceStamp && (await mayWrite(run, source)))
    writeAtomically(source, Buffer.from(bytes, 'base64'));
  else if (rule === 'plan') adoptNewTasks(context, text, source);
}

/** Where the plan cannot take an agent's edit, the tasks that it has added live with the run. */
function adoptNewTasks(context: PhaseContext, text: string, file: string): void {
  const known = new Set(unlessRefused(() => context.run.plan?.read().tasks.map(({ key }) => key)));
  const ids = new Set(tasksToShow(context.run, context.snapshot)?.map(({ id }) => id));
  for (const task of parseOrNull(text, file)?.tasks ?? [])
    if (!known.has(task.key) && !ids.has(task.id)) context.snapshot.added.push(taskSchema.parse(task));
}

const MOST_FILES_TRIED = 20;

/**
 * If an agent has moved the plan with all its tasks, as to an archive, gives its new path from the root, and the
 * changes that make the move a part of the work.
 */
export async function findMovedPlan(
  run: Run,
  { repo }: Checkout,
  { files }: Given,
  changes: readonly Change[],
): Promise<{ to: string; changes: Change[] } | null> {
  const file = files.find(({ rule, source }) => rule === 'plan' && source === run.plan?.path);
  const before = file && bytesGiven(file);
  const plan = before && !isFile(file.path) && !run.definition.child && run.plan?.parse(decode(before).text);
  if (!file || !plan) return null;
  const added = changes
    .filter(({ path, before: old }) => !old && extname(path) === extname(file.path))
    .sort(
      (a, b) => Number(basename(b.path) === basename(file.path)) - Number(basename(a.path) === basename(file.path)),
    );
  for (const { path, after } of added.slice(0, MOST_FILES_TRIED)) {
    const { text, refusals } = ruleOnPlan(plan, await repo.content(after), path, []);
    if (refusals.length > 0) continue;
    const input = text === null ? plan.text : text.replace(/\n?$/, '\n');
    const blob = await repo.git(['hash-object', '-w', '--stdin'], { input });
    const removal = { path: repo.path(file.path), before: null, after: null };
    return { to: path, changes: [removal, { path, before: null, after: `100644 ${blob}` }] };
  }
  return null;
}
