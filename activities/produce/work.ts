import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { agentFor } from '../../agents/index.ts';
import type { Checkout } from '../../checkouts/checkout.ts';
import { Clone } from '../../checkouts/clone.ts';
import { spoil } from '../../checkouts/environment/index.ts';
import { InPlace } from '../../checkouts/in-place.ts';
import { distinct } from '../../core/lists.ts';
import type { Task } from '../../core/tasks/task.ts';
import { listSome } from '../../core/text.ts';
import type { Candidate } from '../../store/candidate.ts';
import { candidateSchema } from '../../store/candidate.ts';
import { isAllowedFile } from '../../store/paths.ts';
import { stateOf, updateTask } from '../../store/task-state.ts';
import { statOf } from '../../system/disk/files.ts';
import type { AddedSecret } from '../../system/git/added-secrets.ts';
import { describeAdded } from '../../system/git/added-secrets.ts';
import { orNull, splitZero } from '../../system/git/git.ts';
import type { Change, Repo } from '../../system/git/repo.ts';
import { OVERRIDE } from '../../system/git/withheld.ts';
import { readManifest } from '../calls/manifest.ts';
import { LOST_PLAN } from '../guards/plan.ts';
import { candidateOf, revise } from '../step/candidates.ts';
import { changesIn, secretsIn } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import type { Given } from './given-files.ts';
import { skippedPaths } from './given-files.ts';
import { asksFor, ignoredSource, ignoredWrittenSince, setAside } from './outputs.ts';
import { findMovedPlan, NO_RULING, ruleOnFiles, rulingSchema } from './ruling.ts';

// Makes a candidate of the files in the work checkout.

const effectsSchema = z.object({
  /** What the agent did that it may not do, each as a clause such as "it changed ralph.yml". None of it is in the candidate. */
  refusals: z.array(z.string()),
  remarks: z.array(z.string()),
});
export type Effects = z.infer<typeof effectsSchema>;
export const NO_EFFECTS: Effects = { refusals: [], remarks: [] };

export const workSchema = z.object({
  candidate: candidateSchema,
  effects: effectsSchema,
  ruling: rulingSchema,
  manifest: z.array(z.string()).nullable(),
  movedPlan: z.string().nullable(),
  /** Files that no commit will hold, and that the checks must not see. */
  hidden: z.array(z.string()),
  /** The other ignored files that were written, each with whether the task asks for it. */
  outputs: z.record(z.string(), z.boolean()),
});
export type Work = z.infer<typeof workSchema>;

const NOTHING = { ruling: NO_RULING, manifest: null, movedPlan: null, hidden: [], outputs: {} };

/** `from` is what the checkout had when it was handed over, and `given` what was put there besides. */
export async function takeWork(
  context: PhaseContext,
  checkout: Checkout,
  from: Candidate,
  { given, task, ref }: { given: Given; task: Task; ref?: string },
): Promise<Work> {
  const { run, step } = context;
  if (checkout instanceof Clone && !checkout.commit)
    return {
      ...NOTHING,
      candidate: from,
      effects: { refusals: ['its checkout was removed while it worked'], remarks: [] },
    };
  const ruling = ruleOnFiles(context, checkout, given);
  const isRewound = checkout instanceof Clone && (await wasRewound(checkout.repo, from.base));
  await (checkout instanceof Clone ? checkout.repair() : checkout.foldCommits(from.base));
  if (isRewound) {
    const refusals = ['it reset the branch or switched to another, so the whole attempt was undone'];
    return { ...NOTHING, candidate: from, effects: { refusals, remarks: [] } };
  }
  if (checkout instanceof Clone && ruling.hasTouchedTools) spoil(checkout);

  const { changes: all, withheld, tree } = await changesIn(run, checkout, from.commit, skippedPaths(checkout, given));
  const { isAccident } = agentFor(run.options, 'implement', { strong: false, model: null, fallback: false }).adapter;
  const copies = await personsIgnoredFiles(context, checkout, all);
  const meant = all.filter(({ path, before }) => before || !(copies.includes(path) || isAccident?.(path)));
  const secrets = await secretsIn(run, checkout.repo, from.base, meant);
  const isNew = ({ path }: AddedSecret): boolean => meant.some((one) => one.path === path && !one.before);
  const changes = meant.filter(({ path }) => !secrets.some((one) => one.path === path));
  const moved = await findMovedPlan(run, checkout, given, changes);
  const isAsCaptured = changes.length > 0 && changes.length === all.length && !moved;
  const candidate = isAsCaptured
    ? await candidateOf(step, from.base, tree, { checkout, ref })
    : await revise(step, from, [...changes, ...(moved?.changes ?? [])], { checkout, ref });

  const written = checkout instanceof Clone ? await ignoredWrittenSince(checkout, given.at) : [];
  const source = await ignoredSource(run, written, task, candidate.commit);
  for (const { path, why } of withheld) run.warnLeftOut(path, why);
  for (const one of secrets.filter(isNew))
    run.warnLeftOut(one.path, `it looks like a secret (${one.what}, on line ${one.line}). ${OVERRIDE}`);
  if (source.length > 0) run.warn(`written by the agent but ignored by git, so in no commit: ${listSome(source)}`);

  // A file that was brought back with its secret has failed an attempt already.
  const leaks = secrets.filter(({ path }) => !given.broughtBack.includes(path));
  const told = leaks.map(
    (one) =>
      `${describeAdded(one)}, so that ${isNew(one) ? 'new file stays out of the commit while it has any' : 'file was put back'}`,
  );
  const uncommitted = [...withheld, ...secrets.filter(isNew)].map(({ path }) => path);
  const submodules = await editedSubmodules(checkout.repo);
  const refusals = distinct([
    ...ruling.refusals.filter((one) => !moved || one !== LOST_PLAN),
    told.length > 0 ? `it wrote a secret: ${listSome(told, 20)}. ${ADVICE_ON_SECRETS}` : null,
    submodules.length > 0
      ? `it left uncommitted changes in the submodule ${listSome(submodules)}, which no commit here can hold`
      : null,
  ]);
  const remarks = distinct([
    ...ruling.remarks,
    uncommitted.length > 0
      ? `${listSome(uncommitted)} is not committed, since it holds or looks like a secret, is huge, or is another repository. The checks run without it.`
      : null,
    source.length > 0
      ? `Git ignores ${listSome(source)}, so the checks run without that, as they would in a fresh clone. If the work needs it, put it where git sees it, or change the ignore rule.`
      : null,
  ]);
  const outputs = written.filter((path) => !source.includes(path)).map((path) => [path, asksFor(task, path)]);
  return {
    candidate,
    effects: { refusals, remarks },
    ruling,
    manifest: readManifest(checkout),
    movedPlan: moved?.to ?? null,
    hidden: [...uncommitted, ...source],
    outputs: Object.fromEntries(outputs),
  };
}

const ADVICE_ON_SECRETS =
  'Read secrets from the environment or an ignored file, and use placeholders in samples and tests';

/** Makes what was taken from a checkout a task's latest work. */
export function keepWork({ run, snapshot }: PhaseContext, key: string, checkout: Checkout, work: Work): void {
  const earlier = stateOf(snapshot.tasks, key);
  updateTask(snapshot.tasks, key, {
    candidate: work.candidate,
    manifest: work.manifest ? distinct([...(earlier.manifest ?? []), ...work.manifest]) : earlier.manifest,
    movedPlan: work.movedPlan ?? earlier.movedPlan,
  });
  Object.assign(snapshot.outputs, work.outputs);
  if (checkout instanceof Clone) setAside(run, checkout, work.hidden);
}

/** Whether HEAD no longer rests on the base. Its files would then undo earlier commits. An amended base does no harm. */
async function wasRewound(repo: Repo, base: string): Promise<boolean> {
  const { sha } = await repo.head();
  if (!sha || (await repo.contains(sha, base))) return false;
  // An amended commit keeps its parents and its author date.
  const [theirs, ours] = (await repo.git(['show', '-s', '--format=%P %at', sha, base])).split('\n').filter(Boolean);
  return theirs !== ours;
}

/** The copies of the person's ignored files that have come into view, since the work changes what git ignores. */
async function personsIgnoredFiles(
  { run, snapshot }: PhaseContext,
  checkout: Checkout,
  changes: readonly Change[],
): Promise<string[]> {
  const { repo, definition } = run;
  const theirs = changes
    .filter(({ path, before }) => !before && statOf(join(repo.info.root, path)))
    .map(({ path }) => path)
    .filter((path) => !Object.hasOwn(snapshot.outputs, path) && !isAllowedFile(definition, path));
  if (theirs.length === 0 || checkout instanceof InPlace) return [];
  const call = { input: `${theirs.join('\0')}\0`, env: { GIT_LITERAL_PATHSPECS: '0' } };
  const ignored = splitZero((await orNull(repo.git(['check-ignore', '-z', '--stdin'], call))) ?? '');
  checkout.exclude(ignored);
  if (ignored.length > 0)
    run.warn(`no longer ignored by git after this work, and not committed: ${listSome(ignored)}. ${OVERRIDE}`);
  return ignored;
}

async function editedSubmodules(repo: Repo): Promise<string[]> {
  if (!existsSync(join(repo.info.root, '.gitmodules'))) return [];
  const flags = ['--porcelain=v2', '-z', '--ignore-submodules=none', '--untracked-files=normal'];
  const status = await repo.git(['--no-optional-locks', 'status', ...flags]);
  return [...status.matchAll(/(?:^|\0)1 .. S.(?:M.|.U)(?: \S+){5} ([^\0]+)/g)].map(([, path = '']) => path);
}
