import { join } from 'node:path';
import type { Checkout } from '../../checkouts/checkout.ts';
import { Clone } from '../../checkouts/clone.ts';
import { InPlace } from '../../checkouts/in-place.ts';
import type { Holder } from '../../checkouts/pool.ts';
import { lease, leased, release } from '../../checkouts/pool.ts';
import type { Project } from '../../checkouts/project.ts';
import { projectOf } from '../../checkouts/project.ts';
import { unlessRefused } from '../../core/errors.ts';
import { surveyOf } from '../../project/checks/commands.ts';
import { readGates } from '../../project/settings/config.ts';
import type { Survey } from '../../project/survey/index.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { refsOf } from '../../store/definition.ts';
import { isAllowedFile, pathsOutsideWork, placeOf } from '../../store/paths.ts';
import { isUnder } from '../../system/disk/paths.ts';
import type { AddedSecret } from '../../system/git/added-secrets.ts';
import { secretsAddedBy } from '../../system/git/added-secrets.ts';
import type { Captured, CaptureRules } from '../../system/git/capture.ts';
import { capture } from '../../system/git/capture.ts';
import type { Change, Repo } from '../../system/git/repo.ts';
import { LOCKFILE } from '../../system/git/withheld.ts';
import type { Run } from './run.ts';

// Which checkout a run uses for what.

export type Purpose = Holder['purpose'];

/** With `--in-place` there is no other checkout, and a devcontainer is started for only one. */
export function hasOneCheckout({ options }: Run): boolean {
  return Boolean(options.inPlace || options.devcontainer);
}

export async function checkoutFor(run: Run, purpose: Purpose): Promise<Checkout> {
  return inPlaceOf(run) ?? cloneFor(run, purpose);
}

/** Also under `--in-place`, for work in which only git runs. */
export function cloneFor(run: Run, purpose: Purpose): Promise<Clone> {
  const own = run.options.devcontainer && !run.options.inPlace ? 'work' : purpose;
  return lease(projectFor(run), holderOf(run, own));
}

/** The clone in which the run's agents work, if it has one. */
export function workClone(run: Run): Clone | null {
  return leased(projectOf(run.home, run.definition), holderOf(run, 'work'));
}

export async function releaseClones(run: Run, purposes: readonly Purpose[]): Promise<void> {
  for (const purpose of purposes) await release(projectOf(run.home, run.definition), holderOf(run, purpose));
}

function holderOf({ definition, candidate }: Run, purpose: Purpose): Holder {
  return { run: definition.key, purpose, candidate: candidate ?? undefined };
}

/** The project as the work in hand has it, which may be ahead of the person's folder. */
export function surveyOfWork(run: Run): Survey {
  const clone = workClone(run);
  return surveyOf(clone?.commit ? { workdir: clone.workdir, repo: clone.repo.info } : run.definition);
}

/** What an agent that runs in one of the run's checkouts is allowed. */
export async function placeOfAgent(run: Run, purpose: Purpose): Promise<Pick<RunDefinition, 'workdir' | 'repo'>> {
  const { repo } = await checkoutFor(run, purpose);
  const { workdir, repo: surveyed } = workClone(run) ?? { workdir: run.definition.workdir, repo: run.repo };
  return { workdir, repo: { ...surveyed.info, gitDir: repo.info.gitDir } };
}

function projectFor({ home, definition, plan }: Run): Project {
  const { job, workdir, given } = definition;
  const tasks = [...job.tasks, ...(job.build?.components ?? []), ...(unlessRefused(() => plan?.read().tasks) ?? [])];
  const gates = unlessRefused(() => readGates(workdir, given)) ?? [];
  return projectOf(home, definition, [...gates, job.build?.validation ?? null, ...tasks.map((one) => one.validation)]);
}

export function inPlaceOf(run: Run): InPlace | null {
  if (!run.options.inPlace) return null;
  const { home, definition, repo } = run;
  const { skips, allows } = captureRules(run, []);
  const workdir = new Set([repo.path(definition.workdir)]);
  // A package manager rewrites a lockfile above the workdir for a change inside it.
  const isOutside = (path: string): boolean => !workdir.has('') && !isUnder(workdir, path) && !LOCKFILE.test(path);
  const place = {
    ...placeOf(home, definition),
    env: definition.options.devcontainer ? {} : surveyOf(definition).activation,
  };
  return new InPlace(place, {
    folder: join(run.directory, 'in-place'),
    keptRef: `${refsOf(definition)}/before-reset`,
    skips: (path) => skips(path) || isOutside(path),
    allows,
    async saveUnfit(changes) {
      const paths = (await secretsIn(run, repo, (await repo.head()).sha, changes)).map(({ path }) => path);
      run.overwriter.save(paths, { why: 'it holds a secret, and was reset' });
      return changes.filter(({ path }) => !paths.includes(path));
    },
  });
}

/** What of a checkout is work. `skipped` are more paths that are not. */
export function captureRules({ definition }: Run, skipped: readonly string[]): CaptureRules {
  const paths = new Set([...pathsOutsideWork(definition), ...skipped]);
  return { skips: (path) => isUnder(paths, path), allows: (path) => isAllowedFile(definition, path) };
}

/** The files of a checkout, as changes to a commit. */
export async function changesIn(
  run: Run,
  checkout: Checkout,
  from: string,
  skipped: readonly string[] = [],
): Promise<Captured & { changes: Change[] }> {
  const { skips, allows } = captureRules(run, [...checkout.excluded, ...skipped]);
  const isSkipped = (path: string): boolean => skips(path) || (checkout instanceof InPlace && checkout.skips(path));
  const captured = await capture(checkout, from, { skips: isSkipped, allows });
  if (checkout instanceof Clone) checkout.exclude(captured.caches);
  return { ...captured, changes: await checkout.repo.changes(from, captured.tree) };
}

/** The secrets that changes add to a commit, outside the files that the user has allowed. */
export function secretsIn(run: Run, repo: Repo, commit: string, changes: readonly Change[]): Promise<AddedSecret[]> {
  const guarded = changes.filter(({ path }) => !isAllowedFile(run.definition, path));
  return secretsAddedBy(repo, run.secrets, commit, guarded);
}
