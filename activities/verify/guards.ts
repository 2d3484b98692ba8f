import { join, relative } from 'node:path';
import { distinct } from '../../core/lists.ts';
import { rulesFor } from '../../core/tasks/origins.ts';
import type { Task } from '../../core/tasks/task.ts';
import { rootOf } from '../../core/tasks/task.ts';
import { listSome } from '../../core/text.ts';
import type { Attempt, ValidationReport } from '../../store/attempt.ts';
import type { Candidate } from '../../store/candidate.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { goalOf } from '../../store/metric.ts';
import { isAllowedFile } from '../../store/paths.ts';
import type { Change } from '../../system/git/repo.ts';
import { isSubmodule, Repo } from '../../system/git/repo.ts';
import { MAX_COMMITTED_BYTES } from '../../system/git/withheld.ts';
import { findDefinitionChanges } from '../guards/check-definition.ts';
import { gistOf } from '../guards/gist.ts';
import { namesFile, proseOf } from '../guards/naming.ts';
import { findDrift, findUndeclared } from '../guards/scope.ts';
import { findTestChanges } from '../guards/tests.ts';

/** What the guards make of a candidate. */
export interface Inspection extends Pick<ValidationReport, 'appeals' | 'drift' | 'askedFor'> {
  /** The work that a commit would hold, and the changes that its manifest leaves out. */
  changes: Change[];
  undeclared: Change[];
  refusals: string[];
  /** The changes that are refused. */
  undo: Change[];
  /** The task itself asks for an existing test to change. */
  editsTests: boolean;
  /** The work changes what the checks run. */
  changesSetup: boolean;
}

/** What the guards must know beside the commit. */
export interface Rules {
  definition: RunDefinition;
  attempt: Pick<Attempt, 'task' | 'gates' | 'suite'>;
  tasks: readonly Task[];
  manifest: readonly string[] | undefined;
}

/** Runs the guards over `base..commit`. It reads only git's objects, and changes nothing. */
export async function inspect(
  { base, commit }: Candidate,
  { definition, attempt, tasks, manifest }: Rules,
): Promise<Inspection> {
  const { options, job, files, workdir } = definition;
  const { task, gates, suite } = attempt;
  const repo = new Repo(definition.repo);
  const place = { repo, workdir };
  const everything = await repo.changes(base, commit);
  const left = new Set(
    manifest &&
      findUndeclared(
        place,
        manifest,
        everything.map(({ path }) => path),
      ),
  );
  const changes = everything.filter(({ path }) => !left.has(path));

  const refusals: string[] = [];
  const undo: Change[] = [];
  const appeals: Inspection['appeals'] = [];
  const askedFor: string[] = [];
  const refuse = (change: Change, why: string): void => {
    undo.push(change);
    refusals.push(why);
  };
  const hasReviewer = options.review === 'agent' && rulesFor(task).reviewed;
  /** What is sometimes right goes to the reviewer, if there is one. */
  const appeal = (change: Change, what: string, isFinal: boolean, refusal = `it ${what}`): void => {
    if (hasReviewer && !isFinal && !left.has(change.path)) appeals.push({ change, what });
    else refuse(change, refusal);
  };
  const root = rootOf(task, tasks);
  const named = ({ path }: Change): boolean => namesFile(root, relative(workdir, join(repo.info.root, path)));

  const fixed = distinct([
    ...gates,
    ...tasks.map(({ validation }) => validation),
    ...job.checks,
    ...job.otherChecks,
    goalOf(definition)?.command,
  ]);
  const definitions = await findDefinitionChanges(repo, base, repo.path(workdir), { fixed, suite }, everything);
  for (const { change, what, isFinal } of definitions) {
    // A task names package.json for a dependency as often as for its scripts.
    const meant =
      !change.path.endsWith('package.json') ||
      /\b(vi|py|unit)?test|\bscript|\brunner|lint/i.test(proseOf(root).join('\n'));
    if (!named(change) || !meant) appeal(change, `changed what a check runs: ${what}`, isFinal);
    else askedFor.push(`changed what a check runs: ${what}`);
  }
  const specs = files.specs.map((path) => repo.path(path));
  for (const change of everything.filter((one) => specs.includes(one.path) && !named(one))) {
    const [old, now] = [await repo.content(change.before), await repo.content(change.after)];
    if (gistOf(old) !== gistOf(now)) appeal(change, `changed the spec ${change.path}`, false);
  }

  const tests = (await findTestChanges(repo, everything)).filter(
    ({ change }) => !undo.includes(change) && !appeals.some((one) => one.change === change),
  );
  for (const { change, what } of tests.filter((one) => !one.change.before || !named(one.change))) {
    const description = `${what} ${change.before ? 'the existing test' : 'other tests with the new file'} ${change.path}`;
    const refusal = `it ${description}${change.before ? ', which the task does not name as a file to change' : ''}`;
    appeal(change, description, what === 'emptied', refusal);
  }
  for (const { change, what } of tests.filter((one) => one.change.before && named(one.change)))
    askedFor.push(`${what} the existing test ${change.path}`);
  for (const change of await grownHuge(
    repo,
    changes.filter(({ path }) => !isAllowedFile(definition, path)),
  ))
    refuse(change, `it put more than 10 MiB into ${change.path}`);

  if (options.requireManifest && !manifest && changes.length > 0)
    refusals.push(
      'it wrote no manifest. List each path that you changed, one a line, in the file that $RALPH_MANIFEST names',
    );
  const drift = findDrift(place, task.files, changes);
  if (drift.length > 0 && drift.length === changes.length && !task.validation)
    refusals.push(`it changed only ${listSome(drift)}, outside the task's files/areas (${listSome(task.files)})`);
  return {
    changes,
    undeclared: everything.filter(({ path }) => left.has(path)),
    appeals,
    drift,
    refusals,
    undo,
    changesSetup: definitions.length > 0,
    editsTests: tests.some(({ change }) => named(change)),
    askedFor,
  };
}

/** A new file of that size never enters a candidate. */
async function grownHuge(repo: Repo, changes: readonly Change[]): Promise<Change[]> {
  const edits = changes.filter(({ before, after }) => before && after && !isSubmodule(before) && !isSubmodule(after));
  if (edits.length === 0) return [];
  const input = edits.map(({ before, after }) => `${before?.slice(7)}\n${after?.slice(7)}\n`).join('');
  const sizes = (await repo.git(['cat-file', '--batch-check=%(objectsize)'], { input })).split('\n').map(Number);
  return edits.filter(
    (_, index) =>
      (sizes[2 * index] ?? 0) <= MAX_COMMITTED_BYTES / 2 && (sizes[2 * index + 1] ?? 0) > MAX_COMMITTED_BYTES,
  );
}
