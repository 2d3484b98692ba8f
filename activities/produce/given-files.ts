import { mkdirSync, rmSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { Checkout } from '../../checkouts/checkout.ts';
import { Clone } from '../../checkouts/clone.ts';
import { readState } from '../../checkouts/environment/state.ts';
import { unlessRefused } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import { filesOfPlan } from '../../plan/folder.ts';
import { TEMPLATES } from '../../project/prompts/render.ts';
import { Folder } from '../../project/survey/folder.ts';
import { hookManagersIn } from '../../project/survey/hooks.ts';
import { SCRATCH } from '../../store/files.ts';
import { pathForAgent, pathInRepo } from '../../store/paths.ts';
import { ticksDue } from '../../store/task-state.ts';
import type { Place } from '../../system/confinement.ts';
import { filesUnder, isFile, listDirectory, readBytes, sizeOf, stampOf } from '../../system/disk/files.ts';
import { isReal, isUnder } from '../../system/disk/paths.ts';
import { decode, MAX_FILE_BYTES } from '../../system/disk/user-text.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { gistOf } from '../guards/gist.ts';
import { namesFile } from '../guards/naming.ts';
import { toolsOf } from '../guards/tools.ts';
import type { PhaseContext } from '../step/context.ts';
import { candidateInHand } from '../step/context.ts';
import type { Run } from '../step/run.ts';
import { bringBack } from './outputs.ts';

// The files that an agent is given beside the commit, and those that it may not change. None of them is part of its work.

/** `fixed` and `uncommitted` may not change, a `log` may only grow, `notes` are the agent's own, and a `tool` may only be installed. */
const ruleSchema = z.enum(['plan', 'fixed', 'uncommitted', 'holdout', 'log', 'notes', 'tool']);
type Rule = z.infer<typeof ruleSchema>;

export const givenSchema = z.object({
  at: z.number(),
  /** The files from earlier calls on the task that no commit holds. */
  broughtBack: z.array(z.string()),
  files: z.array(
    z.object({
      /** In the checkout. */
      path: z.string(),
      /** The run's own file, if this is a copy of one. Under `--in-place` it is the same path. */
      source: z.string().nullable(),
      rule: ruleSchema,
      /** Null for a file that is not there. */
      digest: z.string().nullable(),
      size: z.number(),
      /** Of the source as it was copied. The copy of a plan may have more ticks. */
      sourceStamp: z.string().nullable(),
      /** In Base64, where more than its digest is needed. */
      bytes: z.string().optional(),
    }),
  ),
});
export type Given = z.infer<typeof givenSchema>;
export type GivenFile = Given['files'][number];

export function bytesGiven({ bytes }: GivenFile): Buffer | null {
  return bytes === undefined ? null : Buffer.from(bytes, 'base64');
}

/** Where one of the run's files is in a checkout. */
export function placeIn({ definition }: Run, { workdir }: Place, file: string): string {
  return resolve(workdir, pathForAgent(definition, file));
}

/** The paths from the root that a capture leaves out. */
export function skippedPaths({ repo }: Checkout, { files }: Given): string[] {
  return files.map(({ path }) => repo.path(path));
}

/** Copies the plan, the records and the uncommitted inputs into a checkout, and notes what an agent must leave as it is. */
export async function giveFiles(context: PhaseContext, checkout: Checkout, edits: boolean): Promise<Given> {
  const { run, snapshot } = context;
  const { files, definition, repo } = run;
  const at = Date.now();
  const isClone = checkout instanceof Clone;
  const broughtBack = edits && isClone ? bringBack(run, checkout) : [];
  const task = edits ? snapshot.attempt?.task : undefined;
  const here = (file: string): string => placeIn(run, checkout, file);
  const inRepo = (...all: (string | null)[]): string[] => distinct(all).filter((file) => pathInRepo(definition, file));
  const isNamed = (file: string): boolean =>
    Boolean(task?.files.length && namesFile({ ...task, title: '', description: '' }, pathForAgent(definition, file)));

  const templates = TEMPLATES.map((name) => join(files.templates, `${name}.md`));
  const fixed = inRepo(...files.configs, ...templates, isNamed(files.prompt) ? null : files.prompt);
  const specs = inRepo(...files.specs).filter((file) => !isNamed(file));
  const differing = [...fixed, ...specs].filter(
    (file) => !isClone || !isDeepStrictEqual(readBytes(file), readBytes(here(file))),
  );
  const present = differing.filter(isFile).map((file) => repo.path(file));
  const listed = present.length > 0 ? await repo.uncommitted('--ignored', '--', ...present) : [];
  const uncommitted = differing.filter((file) =>
    isUnder(new Set(listed.map((one) => one.replace(/\/$/, ''))), repo.path(file)),
  );
  const copied: [Rule, string[]][] = [
    ['plan', files.plan ? filesOfPlan(files.plan) : []],
    ['fixed', uncommitted],
    ['log', inRepo(files.progress, files.memories)],
    ['notes', inRepo(files.agentLog)],
  ];
  for (const file of isClone ? copied.flatMap(([, some]) => some) : []) {
    const bytes = readBytes(file);
    rmSync(here(file), { force: true });
    if (bytes) writeAtomically(here(file), bytes, { flush: false });
  }
  // An agent is told to write to these places, whose folder may be in no commit.
  for (const file of isClone ? inRepo(files.plan, files.agentLog, files.stop[0]) : [])
    mkdirSync(dirname(here(file)), { recursive: true });
  const due = ticksDue(snapshot.tasks);
  if (isClone && due.length > 0) unlessRefused(() => run.plan?.copyAt(here(run.plan.path)).setDone(due, true));

  const hooks = [
    ...checkout.repo.hooks,
    ...hookManagersIn(new Folder(checkout.repo.info.root)).flatMap((one) => one.files),
  ];
  const watched: [Rule, string[]][] = [
    ['fixed', fixed.filter((file) => !uncommitted.includes(file)).map(here)],
    // A filter that is set here can show git another file than the checks see.
    ['fixed', [join(checkout.repo.info.commonDir, 'info', 'attributes')]],
    ['fixed', hooks.filter((path) => !task || !namesFile(task, relative(checkout.workdir, path)))],
    ['uncommitted', edits && isClone ? readState(checkout).scripts : []],
    ['holdout', inRepo(...(files.scenarios ? filesUnder(files.scenarios) : [])).map(here)],
    ['tool', edits && snapshot.attempt ? await toolsOf(checkout, candidateInHand(context).base, snapshot.attempt) : []],
  ];
  const note = (rule: Rule, path: string, source: string | null): GivenFile => {
    const bytes = readBytes(path);
    const isNeeded = rule === 'plan' || rule === 'notes' || (!isClone && rule !== 'log');
    const copy = isNeeded ? bytes?.toString('base64') : undefined;
    return {
      path,
      source: isClone ? source : path,
      rule,
      digest: gistOf(bytes),
      size: bytes?.length ?? 0,
      sourceStamp: source && stampOf(source),
      bytes: copy,
    };
  };
  return {
    at,
    broughtBack,
    files: [
      ...copied.flatMap(([rule, some]) => some.map((file) => note(rule, here(file), file))),
      ...watched.flatMap(([rule, some]) => some.map((path) => note(rule, path, null))),
    ],
  };
}

/** Removes what a call has left in the scratch folder, since not every linter skips what git ignores. A STOP file is read later. */
export function emptyScratch(run: Run, checkout: Checkout): void {
  const scratch = join(checkout.workdir, SCRATCH);
  // An agent may have put a link there.
  if (!isReal(scratch)) return;
  const stop = placeIn(run, checkout, run.files.stop[0]);
  for (const name of listDirectory(scratch))
    if (!name.startsWith('.') && join(scratch, name) !== stop)
      rmSync(join(scratch, name), { recursive: true, force: true });
}

/** The text of a plan that is one file, if the agent has changed it. */
export function planAsLeft({ files }: Given): string | null {
  const file = files.find(({ rule }) => rule === 'plan');
  const now = file && sizeOf(file.path) <= MAX_FILE_BYTES ? readBytes(file.path) : null;
  return file && now && !isDeepStrictEqual(now, bytesGiven(file)) ? decode(now).text : null;
}
