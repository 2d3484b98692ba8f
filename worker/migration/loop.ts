import { cpSync, existsSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import * as z from 'zod';
import { isApproval } from '../../core/answers/answers.ts';
import { initialState, type LoopState } from '../../core/policy/state.ts';
import { rootOf } from '../../core/tasks/task.ts';
import { PlanFile } from '../../plan/index.ts';
import type { Candidate } from '../../store/candidate.ts';
import { changeDefinition, parkedRef, readDefinition } from '../../store/definition.ts';
import { type RunFiles, runFilesSchema } from '../../store/files.ts';
import { Findings } from '../../store/findings.ts';
import { snapshotFrom } from '../../store/migration/convert.ts';
import { pathsOutsideWork } from '../../store/paths.ts';
import { reviewSchema } from '../../store/schemas.ts';
import { type Snapshot, snapshotSchema, writeSnapshot } from '../../store/snapshot.ts';
import { stateOf, tasksWith, updateTask } from '../../store/task-state.ts';
import { tasksToShow } from '../../store/tasks.ts';
import type { Judged } from '../../store/verdicts.ts';
import { subjectOfReview } from '../../store/verdicts.ts';
import { digest } from '../../system/disk/digest.ts';
import { isInside, movePath } from '../../system/disk/paths.ts';
import { orNull } from '../../system/git/git.ts';
import { type Change, fingerprint } from '../../system/git/repo.ts';
import { convertBuild } from './build.ts';
import { candidateFrom, keptCandidate, refusedCandidate } from './candidates.ts';
import { notesHeard } from './decisions.ts';
import type { OldLoop } from './old-loop.ts';
import { processesOf, turnedAway } from './steps.ts';
import { rereadTasks, tasksIn } from './tasks.ts';
import { commitInHand } from './work.ts';

/**
 * Writes a loop's snapshot and definition from its old files. `findWork` is null while an agent may still be at work.
 * Gives the work that has become the candidate of the task in hand.
 */
export async function convertLoop(loop: OldLoop, findWork: (() => Promise<Change[]>) | null): Promise<Change[]> {
  const { home, definition, facts } = loop;
  const made = findWork && (await commitInHand(loop));
  const work = (facts.current && !made && (await findWork?.())) || [];
  const tip = await loop.tip();
  const snapshot = snapshotSchema.parse(snapshotFrom({ added: definition.job.tasks, ...facts }, tip));
  const { tasks, attempt } = snapshot;
  Object.assign(snapshot.heard, notesHeard(loop));
  for (const [key, { ref, changes }] of Object.entries(facts.parked))
    updateTask(tasks, key, { candidate: await keptCandidate(loop, ref, changes, parkedRef(definition, key)) });
  for (const [key, { changes, ...refused }] of Object.entries(facts.refused))
    updateTask(tasks, key, {
      refused: { ...refused, candidate: await refusedCandidate(loop, refused.iteration, changes) },
    });
  if (facts.current && work.length > 0) {
    const making = candidateFrom(loop, tip, work, parkedRef(definition, facts.current));
    // Work that only an old note tells of may be gone from git. Work that is about to leave the folder must not be.
    const candidate = (await (loop.hasWorkspace ? making : orNull(making))) ?? undefined;
    updateTask(tasks, facts.current, { candidate });
  }
  if (attempt) keepApproval(loop, snapshot, work);
  if (made) passCommittedTask(snapshot, made);
  if (findWork && !definition.job.build) chooseNextSteps(loop, snapshot);

  const build = definition.child && readDefinition(home, definition.child.build);
  const files = loop.isInWorktree ? filesOutOfWorktree(loop) : definition.files;
  // The person's plan lacks the ticks that were made in a worktree.
  if (loop.isInWorktree && !build && files.plan && !files.standsFor[files.plan])
    for (const [, done] of tasksWith(tasks, 'done')) done.isTickDue = true;
  // A build ticks a component's plan by what that loop has done.
  for (const { key, status } of build ? tasksIn(files.plan) : [])
    if (status === 'done')
      updateTask(tasks, key, { done: { commit: null, evidence: null, isTickDue: false, ...stateOf(tasks, key).done } });
  rereadTasks({ ...definition, files }, snapshot, build?.files.plan ?? null);
  if (definition.job.build) await convertBuild(loop, snapshot);
  writeSnapshot(home, definition, snapshot);
  changeDefinition(home, definition.key, ({ start, excludedPaths }) => ({
    files,
    job: definition.job,
    start: { ...start, ref: loop.branch },
    excludedPaths: build ? pathsOutsideWork(build) : excludedPaths,
    // The terminal that could answer belongs to the old release.
    canAsk: false,
    asker: null,
  }));
  return work;
}

/** An approval holds if it was given for all of this work. */
function keepApproval({ facts, directory, definition }: OldLoop, snapshot: Snapshot, work: readonly Change[]): void {
  const { attempt, tasks } = snapshot;
  const candidate: Candidate | undefined = stateOf(tasks, attempt?.rootKey ?? '').candidate;
  if (!attempt || !candidate) return;
  const subject = [attempt.task.key, attempt.task.description, attempt.notes];
  const reviewed = facts.attempt?.findings?.changes ?? work;
  const earlier = z.object({ of: z.string(), review: reviewSchema }).safeParse(facts.approval).data;
  const isEarlier = earlier?.of === digest(JSON.stringify([...subject, fingerprint(reviewed)]));
  const review = isEarlier ? earlier?.review : reviewSchema.safeParse(facts.attempt?.review).data;
  const isCovered = work.every(({ path, after }) => reviewed.some((one) => one.path === path && one.after === after));
  if (!review || !isApproval(review) || !isCovered) return;
  const run = { definition, plan: definition.files.plan ? new PlanFile(definition.files.plan) : null };
  const root = rootOf(attempt.task, tasksToShow(run, snapshot) ?? []);
  const judged: Judged = { review, by: '', tests: null, again: 'no' };
  new Findings(directory).store('review', subjectOfReview(root, attempt.notes, candidate.work), judged);
}

/** The old worker did not live to note that the task in hand was committed. */
function passCommittedTask(snapshot: Snapshot, commit: string): void {
  const { attempt, added } = snapshot;
  const state = snapshot.workflow as LoopState;
  if (!attempt) return;
  const rootId = attempt.task.followUpOf ?? attempt.task.id;
  const done = { commit, evidence: null, isTickDue: true };
  for (const key of [attempt.rootKey, ...added.filter(({ followUpOf }) => followUpOf === rootId).map(({ key }) => key)])
    snapshot.tasks[key] = { done };
  const workflow = {
    ...state,
    serial: state.serial + 1,
    iterations: state.iterations + 1,
    trouble: null,
    workDone: false,
  };
  Object.assign(snapshot, { workflow, results: {}, current: null, attempt: null });
  snapshot.heard.notesOver = snapshot.heard.notesSeen;
}

function chooseNextSteps({ directory, facts, definition }: OldLoop, snapshot: Snapshot): void {
  const processes = processesOf(directory, facts);
  for (const { serial, call } of turnedAway(processes))
    for (const key of Object.keys(snapshot.results))
      if (new RegExp(`^${serial}/(?!score|adoptPlan)\\w+/${call?.number}$`).test(key)) delete snapshot.results[key];
  // Release 0.1.0 had the plan written before it rehearsed.
  if (!snapshot.workflow && processes.some(({ serial, call }) => serial === 1 && call?.role === 'plan'))
    snapshot.workflow = initialState([{ kind: 'plan', why: null }, { kind: 'baseline' }]);
  // Nothing has shown yet that the checks work in a checkout. The step before is over, so its number is free.
  const state = snapshot.workflow as LoopState | null;
  if (!state || definition.child || state.serial < 2 || state.due.some(({ kind }) => kind === 'baseline')) return;
  const serial = state.serial - 1;
  snapshot.workflow = { ...state, serial, due: [{ kind: 'baseline' }, ...state.due] };
  delete snapshot.results[`${serial}/baseline/0`];
}

/** The person's own inputs take the place of a worktree's copies. Its plan and its records move to the run's folder. */
function filesOutOfWorktree({ old, directory, definition }: OldLoop): RunFiles {
  const files = runFilesSchema.parse(old.files);
  const { root } = old.repo;
  const standsFor: Record<string, string> = {};
  const input = (path: string): string => movePath(path, root, definition.repo.root);
  const record = (path: string): string => {
    if (!isInside(root, path)) return path;
    const own = join(directory, 'records', basename(path));
    if (existsSync(path)) cpSync(path, own, { recursive: true });
    standsFor[own] = relative(root, path);
    return own;
  };
  // The worktree of a run that is done has been removed, so it goes by the person's plan, as a new run does.
  const isGone = (path: string): boolean =>
    !definition.child && ![path, join(directory, 'records', basename(path))].some(existsSync);
  const plan = files.plan && (isGone(files.plan) && existsSync(input(files.plan)) ? input : record)(files.plan);
  const [stop, ...moreStops] = [...new Set(files.stop.map(input))];
  return {
    ...files,
    plan,
    progress: record(files.progress),
    ledger: record(files.ledger),
    costs: record(files.costs),
    memories: record(files.memories),
    reviews: record(files.reviews),
    agentLog: files.agentLog && !definition.child ? record(files.agentLog) : null,
    stop: [stop ?? '', ...moreStops],
    prompt: input(files.prompt),
    specs: files.specs.map(input),
    configs: files.configs.map(input),
    templates: input(files.templates),
    standsFor,
  };
}
