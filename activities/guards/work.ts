import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { distinct } from '../../core/lists.ts';
import { listSome } from '../../core/text.ts';
import type { Attempt, ValidationReport } from '../../store/facts.ts';
import { currentTasks } from '../../store/tasks.ts';
import { sizeOf } from '../../system/disk/files.ts';
import { type Change, isSubmodule } from '../../system/git/repo.ts';
import { holdsSecret, MAX_COMMITTED_BYTES, reasonToWithhold } from '../../system/git/withheld.ts';
import type { Stage } from '../step/step.ts';
import { agentsWork } from './call.ts';
import { findDefinitionChanges } from './check-definition.ts';
import { findIgnoredWork } from './ignored.ts';
import { namesFile, proseOf } from './naming.ts';
import { findDrift, findUndeclared } from './scope.ts';
import { findTestChanges } from './tests.ts';

export interface Inspection
  extends Pick<ValidationReport, 'head' | 'tree' | 'changes' | 'worked' | 'testChanges' | 'drift'> {
  refusals: string[];
  /** Changes that are refused, and must be undone. */
  undo: Change[];
  /** Changes that stay in the tree but are no part of the commit. */
  strays: Change[];
  /** Source that the agents wrote and git ignores. */
  ignored: string[];
  /** The task itself asks for an existing test to change. */
  editsTests: boolean;
}

/** Runs the guards over the uncommitted work. It changes nothing. */
export async function inspectWork(stage: Stage, { task, gates, suite }: Attempt): Promise<Inspection> {
  const { run, facts } = stage;
  const { repo, options } = run;
  const head = (await repo.head()).sha;
  run.tree.follow(head);
  const tree = await run.tree.snapshot();
  const all = await run.tree.changes(head, tree);
  const everything = agentsWork(stage, all);
  const candidates = [...facts.strays, ...everything.map(({ path }) => path)];
  const strayPaths = new Set(facts.manifest ? findUndeclared(run, facts.manifest, candidates) : facts.strays);
  const work = everything.filter(({ path }) => !strayPaths.has(path));
  const refusals: string[] = [];
  const undo: Change[] = [];
  const refuse = (change: Change, why: string): void => {
    undo.push(change);
    refusals.push(why);
  };
  const tasks = currentTasks(stage);
  const root = tasks.find(({ id }) => id === task.followUpOf) ?? task;
  const named = ({ path }: Change): boolean =>
    namesFile(root, relative(run.definition.workdir, join(repo.info.root, path)));

  const checks = [
    ...tasks.map(({ validation }) => validation),
    ...run.definition.job.checks,
    ...run.definition.job.otherChecks,
  ];
  const workdir = repo.path(run.definition.workdir);
  for (const { change, what } of await findDefinitionChanges(
    repo,
    head,
    workdir,
    distinct([suite, ...gates, ...checks]),
    everything,
  )) {
    // A task names package.json for a dependency as often as for its scripts.
    const meant = !change.path.endsWith('package.json') || /test|script|runner|lint/i.test(proseOf(root).join('\n'));
    if (!named(change) || !meant) refuse(change, `it changed what a check runs: ${what}`);
  }
  const tests = (await findTestChanges(repo, everything)).filter(({ change }) => !undo.includes(change));
  const testChanges: ValidationReport['testChanges'] = [];
  for (const { change, what } of tests.filter((one) => !one.change.before || !named(one.change))) {
    const description = `${what} ${change.before ? 'the existing test' : 'other tests with the new file'} ${change.path}`;
    const reviewable = options.review === 'agent' && what !== 'emptied' && !strayPaths.has(change.path);
    if (reviewable) testChanges.push({ change, what: description });
    else
      refuse(change, `it ${description}${change.before ? ', which the task does not name as a file to change' : ''}`);
  }
  for (const change of work.filter(({ before, after }) => before && after)) {
    if (await becameUnsafe(stage, change)) refuse(change, `it put a secret or more than 10 MiB into ${change.path}`);
  }

  if (options.requireManifest && !facts.manifest && work.length > 0) {
    refusals.push(
      'it wrote no manifest. List each path that you changed, one a line, in the file that $RALPH_MANIFEST names',
    );
  }
  const drift = findDrift(run, task.files, work);
  if (drift.length > 0 && drift.length === work.length && !task.validation) {
    refusals.push(`it changed only ${listSome(drift)}, outside the task's files/areas (${listSome(task.files)})`);
  }
  const submodules = await editedSubmodules(stage);
  if (submodules.length > 0)
    refusals.push(
      `it left uncommitted changes in the submodule ${listSome(submodules)}, which no commit here can hold. Undo them`,
    );

  return {
    head,
    tree,
    changes: all.filter(({ path }) => !strayPaths.has(path)),
    worked: work.length > 0,
    testChanges,
    drift,
    refusals,
    undo,
    strays: all.filter(({ path }) => strayPaths.has(path) && !undo.some((one) => one.path === path)),
    ignored: await findIgnoredWork(stage, root, tree),
    editsTests: tests.some(({ change }) => named(change)),
  };
}

/** A new file of this kind never enters a snapshot. This is for a tracked file that has become one. */
async function becameUnsafe({ run }: Stage, { path, before, after }: Change): Promise<boolean> {
  const absolute = join(run.repo.info.root, path);
  if (!before || isSubmodule(before) || run.allowsFile(path) || !reasonToWithhold(absolute)) return false;
  if (sizeOf(absolute) > MAX_COMMITTED_BYTES)
    return Number(await run.repo.git(['cat-file', '-s', before.slice(7)])) <= MAX_COMMITTED_BYTES / 2;
  return holdsSecret(await run.repo.content(after)) && !holdsSecret(await run.repo.content(before));
}

async function editedSubmodules({ run: { repo } }: Stage): Promise<string[]> {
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
