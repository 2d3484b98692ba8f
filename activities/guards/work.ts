import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import * as z from 'zod';
import { distinct } from '../../core/lists.ts';
import type { Options } from '../../core/options.ts';
import { rulesFor } from '../../core/origins.ts';
import type { Task } from '../../core/task.ts';
import { listSome } from '../../core/text.ts';
import { type Attempt, type ValidationReport, validationReportSchema } from '../../store/attempt.ts';
import type { Facts } from '../../store/facts.ts';
import type { RunFiles } from '../../store/files.ts';
import { agentsWork, personsChanges } from '../../store/touched.ts';
import { sizeOf } from '../../system/disk/files.ts';
import { type Change, changeSchema, isSubmodule, type Repo } from '../../system/git/repo.ts';
import { MAX_COMMITTED_BYTES } from '../../system/git/withheld.ts';
import type { Workspace } from '../../system/workspace.ts';
import { findDefinitionChanges } from './check-definition.ts';
import { findIgnoredWork } from './ignored.ts';
import { namesFile, proseOf } from './naming.ts';
import { findDrift, findUndeclared } from './scope.ts';
import { findLeaks } from './secrets.ts';
import { findTestChanges } from './tests.ts';

export const inspectionSchema = validationReportSchema
  .pick({ head: true, tree: true, changes: true, worked: true, testChanges: true, drift: true })
  .extend({
    refusals: z.array(z.string()),
    /** Changes that are refused, and must be undone. */
    undo: z.array(changeSchema),
    /** Changes that stay in the tree but are no part of the commit. */
    strays: z.array(changeSchema),
    /** A person's uncommitted changes, which are no part of the commit either. */
    persons: z.array(changeSchema).default([]),
    /** Source that the agents wrote and git ignores. */
    ignored: z.array(z.string()),
    /** New files of theirs that hold a secret, and so are in no snapshot. */
    withSecrets: z.array(z.string()).default([]),
    /** The task itself asks for an existing test to change. */
    editsTests: z.boolean(),
    /** Or for what the checks run to change. */
    changesSetup: z.boolean().default(false),
  });
export type Inspection = z.infer<typeof inspectionSchema>;

/** What the guards must know about the work, beside the files. */
export interface WorkInHand
  extends Readonly<Pick<Facts, 'touched' | 'strays' | 'manifest' | 'ignored' | 'handedOver'>> {
  attempt: Attempt;
  files: RunFiles;
  tasks: readonly Task[];
  /** Checks that belong to no task of the plan, such as those of the rest of a build. */
  otherChecks: readonly string[];
  options: Pick<Options, 'review' | 'requireManifest'>;
}

/** Runs the guards over the uncommitted work. It changes nothing. */
export async function inspectWork(workspace: Workspace, inHand: WorkInHand): Promise<Inspection> {
  const { repo } = workspace;
  const { attempt, tasks, options } = inHand;
  const { task, gates, suite } = attempt;
  const head = (await repo.head()).sha;
  const tree = await workspace.tree.snapshot();
  const all = await workspace.tree.changes(head, tree);
  const persons = personsChanges(workspace, inHand.files, inHand, all);
  const everything = agentsWork(inHand.touched, all);
  const candidates = [...inHand.strays, ...everything.map(({ path }) => path)];
  const strayPaths = new Set(inHand.manifest ? findUndeclared(workspace, inHand.manifest, candidates) : inHand.strays);
  const work = everything.filter(({ path }) => !strayPaths.has(path));
  const refusals: string[] = [];
  const undo: Change[] = [];
  const refuse = (change: Change, why: string): void => {
    undo.push(change);
    refusals.push(why);
  };
  const root = tasks.find(({ id }) => id === task.followUpOf) ?? task;
  const named = ({ path }: Change): boolean => namesFile(root, relative(workspace.workdir, join(repo.info.root, path)));

  const checks = [...tasks.map(({ validation }) => validation), ...inHand.otherChecks];
  const workdir = repo.path(workspace.workdir);
  const testChanges: ValidationReport['testChanges'] = [];
  const hasReviewer = options.review === 'agent' && rulesFor(task).reviewed;
  /** What is sometimes right goes to the reviewer, if there is one. */
  const appeal = (change: Change, what: string, isFinal: boolean, refusal = `it ${what}`): void => {
    if (hasReviewer && !isFinal && !strayPaths.has(change.path)) testChanges.push({ change, what });
    else refuse(change, refusal);
  };
  const definitions = await findDefinitionChanges(
    repo,
    head,
    workdir,
    { fixed: distinct([...gates, ...checks]), suite },
    everything,
  );
  for (const { change, what, isFinal } of definitions) {
    // A task names package.json for a dependency as often as for its scripts.
    const meant =
      !change.path.endsWith('package.json') ||
      /\b(vi|py|unit)?test|\bscript|\brunner|lint/i.test(proseOf(root).join('\n'));
    if (!named(change) || !meant) appeal(change, `changed what a check runs: ${what}`, isFinal);
  }
  const specs = inHand.files.specs.map((path) => repo.path(path));
  for (const change of everything.filter((one) => specs.includes(one.path) && !named(one)))
    appeal(change, `changed the spec ${change.path}`, false);
  const tests = (await findTestChanges(repo, everything)).filter(
    ({ change }) => !undo.includes(change) && !testChanges.some((one) => one.change === change),
  );
  for (const { change, what } of tests.filter((one) => !one.change.before || !named(one.change))) {
    const description = `${what} ${change.before ? 'the existing test' : 'other tests with the new file'} ${change.path}`;
    const refusal = `it ${description}${change.before ? ', which the task does not name as a file to change' : ''}`;
    appeal(change, description, what === 'emptied', refusal);
  }
  for (const change of work)
    if (await becameHuge(workspace, change)) refuse(change, `it put more than 10 MiB into ${change.path}`);
  // Each call's own secrets are already undone. A value may have become known as one only since.
  const leaks = await findLeaks(workspace, work);
  undo.push(...leaks.undo.filter((change) => !undo.includes(change)));
  refusals.push(...leaks.refusals);

  if (options.requireManifest && !inHand.manifest && work.length > 0) {
    refusals.push(
      'it wrote no manifest. List each path that you changed, one a line, in the file that $RALPH_MANIFEST names',
    );
  }
  const drift = findDrift(workspace, task.files, work);
  if (drift.length > 0 && drift.length === work.length && !task.validation) {
    refusals.push(`it changed only ${listSome(drift)}, outside the task's files/areas (${listSome(task.files)})`);
  }
  const submodules = await editedSubmodules(repo);
  if (submodules.length > 0)
    refusals.push(
      `it left uncommitted changes in the submodule ${listSome(submodules)}, which no commit here can hold. Undo them`,
    );

  return {
    head,
    tree,
    changes: all.filter((change) => !strayPaths.has(change.path) && !persons.includes(change)),
    persons,
    worked: work.length > 0,
    testChanges,
    drift,
    refusals,
    undo,
    strays: all.filter(({ path }) => strayPaths.has(path) && !undo.some((one) => one.path === path)),
    ignored: await findIgnoredWork(workspace, inHand.ignored, root, tree),
    withSecrets: (await workspace.tree.withSecrets())
      .map(({ path }) => path)
      .filter((path) => inHand.ignored.includes(path)),
    changesSetup: definitions.length > 0,
    editsTests: tests.some(({ change }) => named(change)),
  };
}

/** Whether a tracked file has grown huge. A new one of that size never enters a snapshot. */
async function becameHuge({ repo, tree }: Workspace, { path, before, after }: Change): Promise<boolean> {
  if (!before || !after || isSubmodule(before) || tree.rules.allows(path)) return false;
  return (
    sizeOf(join(repo.info.root, path)) > MAX_COMMITTED_BYTES &&
    Number(await repo.git(['cat-file', '-s', before.slice(7)])) <= MAX_COMMITTED_BYTES / 2
  );
}

async function editedSubmodules(repo: Repo): Promise<string[]> {
  if (!existsSync(join(repo.info.root, '.gitmodules'))) return [];
  const status = await repo.git([
    '--no-optional-locks',
    'status',
    '--porcelain=v2',
    '-z',
    '--ignore-submodules=none',
    '--untracked-files=normal',
  ]);
  return [...status.matchAll(/(?:^|\0)1 .. S.(?:M.|.U)(?: \S+){5} ([^\0]+)/g)].map(([, path = '']) => path);
}
