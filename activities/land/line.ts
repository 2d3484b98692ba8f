import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { distinct } from '../../core/lists.ts';
import { listSome, oneLine } from '../../core/text.ts';
import { commitFolder } from '../../project/commits/shadow.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { componentsOf, keptBranchOf, trackerFiles } from '../../store/definition.ts';
import { recordFiles } from '../../store/files.ts';
import type { Line } from '../../store/snapshot-sections.ts';
import { tasksWith } from '../../store/task-state.ts';
import { currentTasks } from '../../store/tasks.ts';
import { digest } from '../../system/disk/digest.ts';
import { isFile } from '../../system/disk/files.ts';
import { displayPath, isInside } from '../../system/disk/paths.ts';
import { removeIfEmpty } from '../../system/disk/remove.ts';
import { moveFile } from '../../system/disk/write.ts';
import type { Landed, Landing } from '../../system/git/landing/land.ts';
import { land, recoverLanding } from '../../system/git/landing/land.ts';
import { hasReached, isCheckedOut, tipOf } from '../../system/git/landing/refs.ts';
import { branchName } from '../../system/git/repo.ts';
import { copiesIn, fatesOf } from '../../system/git/rewritten.ts';
import { reopen, writeTicks } from '../records/backlog.ts';
import { captureRules } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';
import { checkCommit } from '../verify/final-checks.ts';
import { awaitsResolution } from './conflict.ts';
import { replay } from './replay.ts';

// A run's verified commits form a line, which lands on its branch whenever it can.

/** How long a person may keep git busy, as with a commit message open in an editor. */
const PATIENCE_MS = 30 * 60_000;

/** Where the run's branch is. Null if it is gone. */
export async function branchTip({ repo, definition }: Run): Promise<string | null> {
  await recoverLanding(repo);
  if (repo.info.kind === 'shadow' && !definition.options.inPlace) await commitFolder(definition);
  return tipOf(repo, definition.start.ref);
}

export function hasLanded({ tip, landed }: Line): boolean {
  return tip === landed;
}

/**
 * Takes up the commits that others have made on the branch, and lands what is waiting. With `checks`, that is first put
 * on top of such commits and checked again. With `waits`, it outwaits a person's git command.
 */
export async function advance(context: PhaseContext, { checks = false, waits = false } = {}): Promise<void> {
  const { run, step, snapshot } = context;
  const { line } = snapshot;
  if (awaitsResolution(context)) return;
  // A repeated activity must land the very commits that it made before.
  const replayed = step.cached('replayed', replayedSchema)?.value;
  if (replayed) await adopt(context, replayed);
  const now = await branchTip(run);
  const { ref } = run.definition.start;
  if (now && now !== line.landed) {
    // A kill may have come between a landing and its record.
    if (hasLanded(line) || (await hasReached(run.repo, ref ?? 'HEAD', now, line.tip))) await follow(context, now);
    else if (checks && !replayed && line.obstacle?.at !== now)
      await adopt(context, await step.once('replayed', replayedSchema, () => replayAndCheck(context, now)));
  }
  if (!hasLanded(line) && !now && !ref)
    holdUp(
      context,
      'the run began on a detached HEAD. Leave your branch with `git switch --detach`. Then resume',
      null,
    );
  else if (!hasLanded(line) && (now ?? line.landed) === line.landed) {
    const landed = await landCommit(step, line.landed, line.tip, { waits });
    if (landed.kind === 'landed') Object.assign(line, { landed: line.tip, obstacle: null });
    if (landed.kind === 'blocked') holdUp(context, `${landed.why}. Then resume`, null);
  }
  if (hasLanded(line)) await afterLanding(context);
}

/** Moves the run's branch, or another, from one commit to a later one. The person's plan and records stay as they are. */
export async function landCommit(
  step: Step,
  expected: string,
  commit: string,
  { waits = false, ref = step.run.definition.start.ref } = {},
): Promise<Landed> {
  const { repo, definition, directory, overwriter } = step.run;
  const landing: Landing = {
    repo,
    ref,
    expected,
    commit,
    kept: definition.child
      ? []
      : ownFiles(definition).flatMap((file) => (isInside(repo.info.root, file) ? repo.path(file) : [])),
    folder: directory,
    save: (paths, why) => void overwriter.save(paths, { why }),
  };
  for (const started = performance.now(); ; await sleep(200)) {
    const landed = await land(landing);
    const isOver = !waits || step.isInterrupted() || performance.now() - started > PATIENCE_MS;
    if (landed.kind !== 'blocked' || !landed.isBrief || isOver) return landed;
    step.run.throwIfAbandoned();
    if (performance.now() - started > 1000) step.logDecision('git-is-busy', `waiting to land: ${landed.why}`);
  }
}

/** The files that a run writes in the person's folder, and may commit. */
export function ownFiles(definition: RunDefinition): string[] {
  const plans = componentsOf(definition).map(({ plan }) => plan);
  return distinct([...recordFiles(definition.files), ...plans, ...trackerFiles(definition)]);
}

function holdUp({ run, step, snapshot: { line } }: PhaseContext, cause: string, at: string | null): void {
  const target = branchName(run.definition.start.ref);
  const why = `finished work cannot land${target && run.repo.info.kind !== 'shadow' ? ` on ${target}` : ''}: ${cause}`;
  if (line.obstacle?.why !== why) step.logDecision(`held-up/${digest(why)}`, why.replace(/\. Then resume$/, ''));
  line.obstacle = { why, at };
}

/** Goes on from a commit that others have put the branch at. */
export async function follow(context: PhaseContext, now: string): Promise<void> {
  const { line } = context.snapshot;
  if (now !== line.tip) {
    context.step.logDecision(
      `head/${now}`,
      `the branch has moved to ${now.slice(0, 7)}, and the run goes on from there`,
    );
    await followTasks(context, line.tip, now);
  }
  Object.assign(line, { tip: now, landed: now, obstacle: null });
}

/** Finds each finished task's commit again after the branch has moved. A task whose work was taken out is open again. */
async function followTasks(context: PhaseContext, old: string, now: string): Promise<void> {
  const { run, step, snapshot } = context;
  const finished = tasksWith(snapshot.tasks, 'done');
  const commits = distinct(finished.map(([, { commit }]) => commit));
  const fates = await fatesOf(run.repo, commits, { old, now, skips: captureRules(run, []).skips });
  for (const [key, done] of finished) {
    const fate = fates.get(done.commit ?? '');
    if (fate) done.commit = fate;
    if (fate !== null) continue;
    step.logDecision(`dropped/${done.commit}`, `${done.commit?.slice(0, 7)} was taken out, so its task is open again`);
    await reopen(context, [key]);
  }
}

const replayedSchema = z.object({
  from: z.string(),
  onto: z.string(),
  /** `commits` maps each old one to its new one. */
  result: z.union([
    z.object({ tip: z.string(), commits: z.record(z.string(), z.string()) }),
    z.object({ cause: z.string() }),
    z.null(),
  ]),
});
type Replayed = z.infer<typeof replayedSchema>;

/** The result is null if it was interrupted. */
async function replayAndCheck(context: PhaseContext, onto: string): Promise<Replayed> {
  const { run, step, snapshot } = context;
  const { tip: from, landed } = snapshot.line;
  const kept = keptBranchOf(run.definition);
  // A merge would bring back the commits that the person has dropped or rewritten.
  const merge = (await run.repo.contains(onto, landed))
    ? `Merge it yourself with \`git merge ${kept}\``
    : `Add it yourself with \`git cherry-pick ${landed.slice(0, 12)}..${kept}\``;
  const advice = run.repo.info.kind === 'shadow' ? 'Take your edit back, or compare it with `ralph open`' : merge;
  step.logDecision(
    'replay',
    'the branch has new commits, so the finished work is put on top of them and checked again',
  );
  const result = await replay(step, landed, from, onto, await copiesIn(run.repo, onto, from));
  if ('conflicts' in result)
    return {
      from,
      onto,
      result: { cause: `it conflicts with your changes to ${listSome(result.conflicts)}. ${advice}. Then resume` },
    };

  const own = currentTasks(context).filter(({ commit }) => commit && commit in result.commits);
  const required = distinct(own.map(({ validation }) => validation));
  const { failures, interrupted } = await checkCommit(context, 'replayed', result.tip, { required, measuredOn: onto });
  const [red] = failures;
  const cause =
    red && `on top of your changes, \`${oneLine(red.command, 100)}\` is red (${red.summary}). ${advice}. Then resume`;
  return { from, onto, result: interrupted ? null : cause ? { cause } : result };
}

async function adopt(context: PhaseContext, { from, onto, result }: Replayed): Promise<void> {
  const { line, tasks, tracker } = context.snapshot;
  if (!result || line.tip !== from) return;
  if ('cause' in result) {
    holdUp(context, result.cause, onto);
    return;
  }
  for (const [, done] of tasksWith(tasks, 'done')) done.commit = result.commits[done.commit ?? ''] ?? done.commit;
  for (const write of tracker.owed) write.sha = result.commits[write.sha] ?? write.sha;
  await followTasks(context, line.landed, onto);
  Object.assign(line, { tip: result.tip, landed: onto, obstacle: null });
}

/** Brings the person's plan up to date with what has landed. */
async function afterLanding(context: PhaseContext): Promise<void> {
  const { run, step, snapshot } = context;
  const { movedPlan } = snapshot.line;
  const old = run.files.plan;
  if (movedPlan && old && (await isCheckedOut(run.repo, run.definition.start.ref))) {
    const plan = join(run.repo.info.root, movedPlan);
    if (old !== plan && isFile(old)) {
      // The person's copy is the one that counts, so it is that which moves.
      moveFile(old, plan);
      removeIfEmpty(dirname(old));
    }
    run.movePlan(plan);
    step.logDecision(
      'moved-plan',
      `the plan has moved to ${displayPath(run.definition.workdir, plan)}, and the run follows it`,
    );
    snapshot.line.movedPlan = null;
  }
  await writeTicks(context);
}

/** At an ending, puts what has not landed on a branch. That branch goes again once all has landed, unless a person uses it. */
export async function keepUnlanded({
  run: { repo, definition },
  snapshot: { line, following },
}: PhaseContext): Promise<void> {
  const ref = `refs/heads/${keptBranchOf(definition)}`;
  if ((hasLanded(line) && !line.keptAt) || following?.conflict) return;
  const at = await repo.resolve(ref);
  const isOwn = !at || at === line.keptAt || (await repo.contains(line.tip, at));
  if (!isOwn || (await isCheckedOut(repo, ref))) return;
  await repo.git(['update-ref', ...(hasLanded(line) ? ['-d', ref] : [ref, line.tip])]);
  line.keptAt = hasLanded(line) ? null : line.tip;
}
