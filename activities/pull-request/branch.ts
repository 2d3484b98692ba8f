import { z } from 'zod';
import { UsageError } from '../../core/errors.ts';
import { isOpen } from '../../core/tasks/task.ts';
import { listSome, oneLine } from '../../core/text.ts';
import { setSkipped } from '../../store/decisions.ts';
import { branchOf, refsOf } from '../../store/definition.ts';
import { placeOf } from '../../store/paths.ts';
import type { Following } from '../../store/snapshot-sections.ts';
import { stateOf } from '../../store/task-state.ts';
import { currentTasks } from '../../store/tasks.ts';
import { unconfined } from '../../system/confinement.ts';
import { digest } from '../../system/disk/digest.ts';
import { withoutHooks } from '../../system/git/hooks.ts';
import { isCheckedOut, otherWorktreeOf } from '../../system/git/landing/refs.ts';
import { describeEnd, runCommand } from '../checks/command.ts';
import { resolutionOf } from '../land/conflict.ts';
import { advance, follow, landCommit } from '../land/line.ts';
import { applyDifference, writeCommit } from '../land/replay.ts';
import { addTask } from '../records/backlog.ts';
import { push, pushTarget } from '../records/github.ts';
import { choreCommit, currentMessage } from '../records/message.ts';
import type { PhaseContext } from '../step/context.ts';

// Keeps the run's branch and the pull request's the same. The pull request's only ever gains commits.

/** Takes up what people have pushed, and pushes what is new. Gives false if there is first something to resolve or check. */
export async function synchronize(context: PhaseContext, head: string): Promise<boolean> {
  const { run, step, snapshot } = context;
  const { line, pullRequest } = snapshot;
  if (!pullRequest || (head === pullRequest.pushed && line.tip === head)) return true;
  const branch = branchOf(run.definition);
  const { remote } = await pushTarget(run);
  // GitHub's answer lags behind a push, so git is asked.
  const theirs = await fetchBranch(context, remote, branch);
  const { pushed } = pullRequest;
  const isOwn =
    theirs === pushed || ((await run.repo.contains(line.tip, theirs)) && (await run.repo.contains(theirs, pushed)));
  if (!isOwn) {
    step.logDecision(
      `theirs/${theirs}`,
      `someone has pushed to the pull request, and the run builds on ${theirs.slice(0, 7)}`,
    );
    const isSettled = await takeUp(context, pushed, theirs);
    pullRequest.pushed = theirs;
    return isSettled;
  }
  if (theirs !== line.tip) await push(step, line.tip, remote, branch);
  if (pushed !== line.tip) step.logDecision(`pushed/${line.tip}`, `pushed ${line.tip.slice(0, 7)} to the pull request`);
  pullRequest.pushed = line.tip;
  return true;
}

/** Gives whether the run has nothing that `theirs` lacks. */
async function takeUp(context: PhaseContext, pushed: string, theirs: string): Promise<boolean> {
  const { run, step, snapshot } = context;
  const { repo, definition } = run;
  const ref = definition.start.ref as string;
  const ours = await step.once('ours', z.string(), async () => (await repo.resolve(ref)) ?? snapshot.line.tip);
  const isRewritten = !(await repo.contains(theirs, pushed));
  const hasOwn = ours !== pushed && !(await repo.contains(theirs, ours));
  if (hasOwn && !isRewritten) {
    await combine(context, 'what was pushed', { from: pushed, to: theirs }, ours, [ours, theirs]);
    return false;
  }
  if (await repo.contains(theirs, ours)) {
    const landed = await landCommit(step, ours, theirs, { waits: true });
    if (landed.kind === 'blocked')
      throw new UsageError(`what was pushed cannot land on ${branchOf(definition)}: ${landed.why}. Then resume`);
  } else {
    if ((await isCheckedOut(repo, ref)) || (await otherWorktreeOf(repo, ref)))
      throw new UsageError(
        `the pull request has been rewritten, and ${branchOf(definition)} is checked out. Switch to another branch, then resume`,
      );
    await repo.git(['update-ref', `${refsOf(definition)}/superseded-${step.serial}`, ours]);
    await repo.git(['update-ref', ref, theirs]);
  }
  Object.assign(snapshot.line, { tip: pushed, landed: pushed });
  await follow(context, theirs);
  // What a person has taken out of the pull request is not put back.
  for (const task of currentTasks(context).filter((one) => isOpen(one) && stateOf(snapshot.tasks, one.key).isReopened))
    await setSkipped(run.home, definition.key, task, true);
  if (hasOwn) await combine(context, 'the work that was not pushed yet', { from: pushed, to: ours }, theirs, [theirs]);
  return !hasOwn;
}

/** GitHub says that the base conflicts. Gives whether there is anything to merge. */
export async function mergeBase(context: PhaseContext, base: string): Promise<boolean> {
  const { run, snapshot } = context;
  const { repo } = run;
  const theirs = await fetchBranch(context, await remoteOfBase(context), base);
  const { tip } = snapshot.line;
  const { seen } = snapshot.following as Following;
  const key = `conflict ${tip} ${theirs}`;
  if (seen.includes(key) || (await repo.contains(tip, theirs))) return false;
  seen.push(key);
  await combine(context, base, { from: await repo.git(['merge-base', tip, theirs]), to: theirs }, tip, [tip, theirs]);
  return true;
}

/** Puts a difference on the line as one commit, or where it conflicts adds the task that will make that commit. */
async function combine(
  context: PhaseContext,
  what: string,
  difference: { from: string; to: string },
  onto: string,
  parents: string[],
): Promise<void> {
  const { run, step, snapshot } = context;
  const key = `conflict ${digest(parents.join() + difference.to)}`;
  const schema = z.object({ commit: z.string(), conflicts: z.array(z.string()) });
  const { commit, conflicts } = await step.once(key.replace(' ', '-'), schema, async () => {
    const applied = await applyDifference(step, { ...difference, name: what }, onto);
    if (applied.conflicts.length > 0) return applied;
    const text = currentMessage(run, choreCommit('merge', `merge ${what}`, { Run: run.definition.key }));
    return { ...applied, commit: await writeCommit(run.repo, applied.commit, parents, { text }) };
  });
  await run.repo.git(['update-ref', `${refsOf(run.definition)}/+combined`, commit]);
  Object.assign(snapshot.line, { tip: commit, landed: onto });
  if (conflicts.length === 0) return advance(context);
  const resolution = resolutionOf(run, conflicts);
  const log = `git log ${difference.from.slice(0, 12)}..${difference.to.slice(0, 12)}`;
  resolution.description += `\n\nThe merge is committed as it is, so \`git status\` shows nothing. HEAD's side is the pull request. The other is ${what}, and \`${log}\` shows what it meant.`;
  addTask(context, {
    origin: 'conflict',
    key,
    title: oneLine(`Merge ${what}, which conflicts in ${listSome(resolution.files, 4)}`),
    ...resolution,
  });
  (snapshot.following as Following).conflict = { key, parents };
}

/** The remote of the repository that the pull request goes to. From a fork, that is another than the run pushes to. */
async function remoteOfBase({ run, snapshot }: PhaseContext): Promise<string> {
  const repository = /\/([^/]+\/[^/]+)\/pull\//.exec(snapshot.pullRequest?.url ?? '')?.[1]?.toLowerCase();
  for (const remote of (await run.repo.git(['remote'])).split('\n')) {
    const url = await run.repo.git(['config', `remote.${remote}.url`]);
    if (/[:/]([^:/]+\/[^/]+?)(\.git)?\/?$/.exec(url)?.[1]?.toLowerCase() === repository) return remote;
  }
  return (await pushTarget(run)).remote;
}

/** Fetches from where a push would go, into a ref of the run's. The person's remote branches stay as they are. */
async function fetchBranch({ run, step }: PhaseContext, remote: string, branch: string): Promise<string> {
  const { repo, definition } = run;
  const id = `fetch-${digest(branch)}`;
  const ref = `${refsOf(definition)}/+${id}`;
  const url = await repo.git(['remote', 'get-url', '--push', remote]);
  const flags = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--no-auto-gc'];
  const argv = [
    'git',
    ...withoutHooks(repo.info.root),
    '-C',
    repo.info.root,
    'fetch',
    ...flags,
    '--',
    url,
    `+refs/heads/${branch}:${ref}`,
  ];
  const place = unconfined(placeOf(run.home, definition));
  const { finished, output } = await runCommand(step, place, id, { argv, env: { GIT_TERMINAL_PROMPT: '0' } });
  if (finished.end === 'exited' && finished.exitCode === 0) return repo.git(['rev-parse', ref]);
  throw new Error(`git fetch failed: ${oneLine(output, 1000) || describeEnd(finished, run.options.checkTimeout)}`);
}
