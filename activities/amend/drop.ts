import { UsageError } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import { withoutEffects } from '../../core/tasks/commit-message.ts';
import type { TaskSummary } from '../../core/tasks/task.ts';
import { listSome, oneLine } from '../../core/text.ts';
import { type Commit, commitsOf, type History } from '../../project/commits/history.ts';
import type { CheckResult } from '../../store/attempt.ts';
import { refsOf } from '../../store/definition.ts';
import type { BranchChange } from '../../store/snapshot-sections.ts';
import { commitOwn } from '../land/records.ts';
import { choreCommit } from '../records/message.ts';
import { candidateOf } from '../step/candidates.ts';
import type { PhaseContext } from '../step/context.ts';
import { noteResults } from '../verify/evidence.ts';
import { describeRed, failedTests, failuresOn, tryOn } from './checks.ts';
import { Conflict, mayRewrite, remake, unticked, without } from './remake.ts';

/** The work cannot go, since something else rests on it. */
export class Needed extends UsageError {}

export interface Removal {
  task: TaskSummary;
  /** The task and its repairs, and the keys of what is to be open in the plan. */
  ids: string[];
  keys: string[];
  /** The tasks that stay. */
  others: TaskSummary[];
  history: History;
}

/** Takes a task's work out of the line, and checks what is left. It throws why that cannot land. */
export async function prepareRemoval(
  context: PhaseContext,
  removal: Removal,
): Promise<{ change: BranchChange; leavesRed: boolean }> {
  const { run, snapshot } = context;
  const { task, ids, others, history } = removal;
  const from = snapshot.line.tip;
  const commits = commitsOf(history, ids).map(({ sha }) => sha);
  const since = history.commits.slice(history.commits.findIndex(({ sha }) => sha === commits[0]));
  const later = since.filter(({ sha }) => !commits.includes(sha));
  const isRewrite = since.every(({ isOwn }) => isOwn) && (await mayRewrite(run, commits[0] ?? from));
  const making = isRewrite ? rebuilt(context, removal, commits) : reverted(context, removal, commits);
  const { tip: to, remade } = await making.catch(async (error: unknown) => {
    if (!(error instanceof Conflict)) throw error;
    const touching: Commit[] = [];
    for (const one of later)
      if ((await run.repo.changes(`${one.sha}^`, one.sha)).some(({ path }) => error.paths.includes(path)))
        touching.push(one);
    throw new Needed(`${nameOf(touching)} changed ${listSome(error.paths)} on top of the work of ${task.id}.`);
  });

  const { baseline } = snapshot.checks;
  const { failures, required } = await failuresOn(context, to, { tasks: others, before: from, withWhole: false });
  for (const red of failures) {
    const owners = others.filter(({ validation }) => validation === red.command).map(({ id }) => id);
    if (owners.length === 1)
      throw new Needed(`${owners[0]} needs ${task.id}: without it, ${describeRed(context, red)}.`);
    const known = failedTests(context, { tests: baseline?.suite ?? undefined });
    const broken = await brokenBy(context, red, commits, known);
    const isAsBefore =
      broken?.length === 0 && !required.includes(red.command) && (red.tests || !later.some((one) => one.task));
    if (isAsBefore) continue;
    const culprit = await firstToNeed(context, red, broken ?? [], commits, later);
    throw new Needed(
      `${culprit ? `${nameOf([culprit])} needs ${task.id}: without it` : `Without ${task.id}`}, ${describeRed(context, red)}.`,
    );
  }
  const suite = failures.find(({ command }) => command === baseline?.command);
  if (suite) noteResults(context, to, suite.command, [suite]);
  if (suite) snapshot.checks.suite.green = false;
  snapshot.checks.fresh = null;
  return { change: { ref: run.definition.start.ref, from, to, isRewrite, remade }, leavesRed: failures.length > 0 };
}

function nameOf(commits: readonly Commit[]): string {
  return listSome(distinct(commits.map(({ task, sha }) => task ?? `the commit ${sha.slice(0, 7)}`))) || 'Later work';
}

async function rebuilt(
  context: PhaseContext,
  { keys }: Removal,
  commits: readonly string[],
): ReturnType<typeof remake> {
  const { run, snapshot } = context;
  const onto = await run.repo.git(['rev-parse', `${commits[0]}^`]);
  const listed = await run.repo.git(['rev-list', '--reverse', '--first-parent', snapshot.line.tip, `^${onto}`]);
  const kept = listed.split('\n').filter((sha) => !commits.includes(sha));
  return remake(context, kept, onto, { winner: 'commit', settle: (tree) => unticked(run, tree, keys) });
}

async function reverted(
  context: PhaseContext,
  { task, ids, keys }: Removal,
  commits: readonly string[],
): ReturnType<typeof remake> {
  const { run, step, snapshot } = context;
  const { tip } = snapshot.line;
  const tree = await unticked(run, await without(context, commits, tip), keys);
  const ref = `${refsOf(run.definition)}/+reverted`;
  const title = `take out ${task.id}, ${withoutEffects(oneLine(task.title))}`;
  const facts = {
    ...choreCommit(task.id, title, { Undoes: ids.join(', '), Run: run.definition.key }),
    type: 'revert',
    body: commits.map((sha) => `This reverts commit ${sha}.`),
  };
  const made = await commitOwn(
    step,
    `revert-${tip.slice(0, 7)}`,
    await candidateOf(step, tip, tree, { ref }),
    facts,
    ref,
  );
  if ('why' in made) throw new UsageError(`The commit that reverts ${task.id} could not be made: ${made.why}.`);
  return { tip: made.sha, remade: {} };
}

/** The failing tests that are neither known failures nor mended by the task itself. Null if the check was green before it. */
async function brokenBy(
  context: PhaseContext,
  red: CheckResult,
  commits: readonly string[],
  known: readonly string[],
): Promise<string[] | null> {
  const { repo } = context.run;
  const before = await tryOn(context, await repo.git(['rev-parse', `${commits[0]}^`]), red);
  const failed = failedTests(context, red).filter((name) => !known.includes(name));
  if (before.green) return failed.length > 0 ? failed : null;
  const after = failed.length > 0 ? failedTests(context, await tryOn(context, commits.at(-1) ?? '', red)) : [];
  return failed.filter((name) => after.includes(name) || !failedTests(context, before).includes(name));
}

/** Bisects for the first later commit on which the check passes with the dropped work, and fails without it. */
async function firstToNeed(
  context: PhaseContext,
  red: CheckResult,
  tests: readonly string[],
  dropped: readonly string[],
  later: readonly Commit[],
): Promise<Commit | undefined> {
  const { repo } = context.run;
  const fails = async (commit: string): Promise<boolean> => {
    const result = await tryOn(context, commit, red);
    return tests.length > 0 ? failedTests(context, result).some((name) => tests.includes(name)) : !result.green;
  };
  const needs = async (commit: string): Promise<boolean> => {
    const inside: string[] = [];
    for (const one of dropped) if (await repo.contains(commit, one)) inside.push(one);
    const left = await without(context, inside, commit).catch((error: unknown) => {
      if (error instanceof Conflict) return null;
      throw error;
    });
    return left === null || ((await fails(left)) && !(await fails(commit)));
  };
  const suspects = later.filter(({ task, isOwn }) => task || !isOwn);
  let [low, high] = [0, suspects.length - 1];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (await needs(suspects[middle]?.sha ?? '')) high = middle;
    else low = middle + 1;
  }
  return suspects[low];
}
