import { quote } from 'shell-quote';
import type { Doubt } from '../core/answers/doubts.ts';
import { UsageError } from '../core/errors.ts';
import { distinct } from '../core/lists.ts';
import { type AttentionKind, type Briefing, groupAttention, type PlacedAttention } from '../core/status/attention.ts';
import type { Warning } from '../core/status/events.ts';
import { isActive, type RunState, type RunStatus } from '../core/status/status.ts';
import type { RunView } from '../core/status/view.ts';
import { EVIDENCE_MEANS } from '../core/tasks/evidence.ts';
import { isOpen, type Task, type TaskSummary, withoutFollowUps } from '../core/tasks/task.ts';
import { clip, count, listSome, oneLine } from '../core/text.ts';
import { requestIn } from '../plan/intent.ts';
import { unlessDamaged } from '../system/disk/json.ts';
import { redact } from '../system/secrets.ts';
import { keptBranchOf, landingBranch, loopsOf, parkedRef } from './definition.ts';
import { knownFailuresOfRun } from './known-failures.ts';
import { describeNotes, describePending, type Loops } from './pending.ts';
import { troubleAhead } from './queue.ts';
import type { Snapshot } from './snapshot.ts';
import { loadSnapshot } from './snapshot.ts';
import type { Line } from './snapshot-sections.ts';
import { stateOf, tasksWith } from './task-state.ts';
import type { RunWithPlan } from './tasks.ts';

// The closing summary, the pages and the JSON all begin with this.

const MOST_OF_A_KIND = 200;

export interface Situation {
  snapshot: Readonly<Snapshot>;
  status: Pick<RunStatus, 'state' | 'reason' | 'tasks' | 'components'>;
  /** The tasks with their keys, as the plan has them now. */
  tasks: readonly Task[];
  view: Pick<RunView, 'warnings' | 'notesGiven' | 'startedAt'>;
}

type Run = RunWithPlan & { home: string };

export function briefingOf(run: Run, situation: Situation): Briefing & { placed: PlacedAttention[] } {
  const { home, definition } = run;
  const { snapshot, status, tasks, view } = situation;
  const isDone = status.state === 'done';
  const loops = loopsOf(home, definition.key).flatMap((loop) => {
    const own = unlessDamaged(() => loadSnapshot(home, loop));
    return own ? [{ name: loop.child?.component ?? '', definition: loop, snapshot: own }] : [];
  });
  const all = [{ definition, snapshot }, ...loops];
  const roots = isDone ? [] : tasks.filter(({ followUpOf }) => !followUpOf);
  const listed = withoutFollowUps(status.tasks);
  const label = ({ id, title }: Pick<Task, 'id' | 'title'>): string => `${id} ${oneLine(title, 80)}`;
  const of = (kind: AttentionKind, texts: readonly (string | null | undefined)[], task?: string): PlacedAttention[] =>
    texts.flatMap((text) => (text ? { kind, text, task } : []));
  const attention = [
    ...of('ending', isDone || isActive(status.state) ? [] : [`${status.state}: ${status.reason}`]),
    ...of('not-landed', [describeWaiting(run, snapshot.line, status.reason) ?? describeUnlandedBuild(run, status)]),
    ...roots.filter(isOpen).flatMap(({ id, key }) => {
      const { question } = stateOf(snapshot.tasks, key);
      return of('question', [question && `${id}: ${question}`], id);
    }),
    ...loops.flatMap(({ name, snapshot: own }) =>
      tasksWith(own.tasks, 'question').flatMap(([, text]) => of('question', [`${name}: ${text}`], name)),
    ),
    ...of('blocked', [isActive(status.state) ? troubleAhead(home, definition) : null]),
    ...roots
      .filter((task) => task.status === 'blocked')
      .flatMap((task) => of('blocked', [`${label(task)}: ${whyBlocked(run, task, situation)}`], task.id)),
    ...of(
      'scenario',
      all
        .flatMap((loop) => Object.values(loop.snapshot.judging.scores))
        .filter(({ score, name }) => name && !isDone && score < definition.options.threshold)
        .map(({ name, score, why }) => `${name} scores ${score}: ${why}`),
    ),
    ...listed.flatMap((task) => of('skipped', [task.status === 'skipped' ? label(task) : null], task.id)),
    ...listed.flatMap((task) => {
      const isMeasured =
        snapshot.metric?.lastKept && task.commit === snapshot.metric.lastKept.commit && task.evidence === 'checked';
      const weakness = isMeasured ? null : describeWeakness(task);
      return of('weak-evidence', [weakness && `${label(task)} ${weakness}`], task.id);
    }),
    ...[...doubtsByTask(snapshot, listed)].flatMap(([id, doubts]) =>
      doubts.flatMap(({ by, text }) => of('doubt', [`${id}, its ${by}: ${text}`], id)),
    ),
    ...of('known-failure', knownFailuresOfRun(run, snapshot.checks)),
    ...of('note', describeNotes(home, all, view)),
    ...view.warnings.flatMap((warning) => {
      const { kind = 'warning', text, task } = warning;
      const isPlain = kind === 'iteration-cap' || kind === 'red-suite';
      return isOutdated(run, warning, status.state, all) ? [] : of(isPlain ? 'warning' : kind, [text], task);
    }),
  ];
  const acceptable = [
    ...roots.filter((task) => isOpen(task) && stateOf(snapshot.tasks, task.key).refused).map(({ id }) => id),
    ...loops.filter((loop) => !isDone && tasksWith(loop.snapshot.tasks, 'refused').length > 0).map(({ name }) => name),
  ];
  const placed = groupAttention(attention).flatMap(({ items }) =>
    items.slice(0, MOST_OF_A_KIND).map((item) => ({ ...item, text: redact(oneLine(item.text, 1200)) })),
  );
  return {
    request: redact(clip(requestOf(run), 4000)),
    attention: placed.map(({ kind, text }) => ({ kind, text })),
    placed,
    acceptable,
    commands: commandsFor(run, situation, acceptable),
    pending: describePending(home, all, view, status.state),
  };
}

/** What the agents of each finished task could not check, by the task's id. */
export function doubtsByTask(
  { tasks: states }: Readonly<Snapshot>,
  tasks: readonly TaskSummary[],
): Map<string, Doubt[]> {
  const byCommit = new Map(
    tasksWith(states, 'done').flatMap(([, { commit, doubts }]) => (doubts ? [[commit, doubts]] : [])),
  );
  return new Map(tasks.map(({ id, commit }) => [id, (commit && byCommit.get(commit)) || []]));
}

function isOutdated({ definition }: Run, { kind, text }: Warning, state: RunState, loops: Loops): boolean {
  if (kind === 'red-suite') return state === 'done' || loops.some(({ snapshot }) => snapshot.checks.suite.green);
  const cap = count(definition.options.maxIterations, 'iteration');
  return kind === 'iteration-cap' && (state === 'done' || !text.includes(`the cap is ${cap}`));
}

function describeUnlandedBuild({ definition }: Run, { state, components }: Situation['status']): string | null {
  if (!definition.job.build || state === 'done' || isActive(state)) return null;
  const finished = components.filter((one) => one.state === 'done').map(({ name }) => name);
  const waiting = finished.length > 0 ? ` Finished so far: ${listSome(finished)}` : '';
  return `nothing has landed on ${landingBranch(definition) ?? 'your HEAD'}, since a build lands as a whole.${waiting}`;
}

function describeWeakness({ evidence, proof }: RunStatus['tasks'][number]): string | null {
  const names = proof?.untested.join(', ');
  const untested = names && `test fails when these changed functions are emptied: ${names}`;
  if (!evidence) return null;
  if (evidence === 'proven') return untested ? `is proven, but no ${untested}` : null;
  return `is ${evidence}: ${EVIDENCE_MEANS[evidence]}${untested ? `. No ${untested}` : ''}`;
}

/** Where finished work waits, and why, unless the ending says that already. */
function describeWaiting({ definition }: Run, { obstacle, keptAt, tip }: Line, reason: string): string | null {
  if (!obstacle) return null;
  const isKept = keptAt === tip && definition.repo.kind !== 'shadow';
  const where = `the commits up to ${tip.slice(0, 7)} wait on the branch ${keptBranchOf(definition)}`;
  return isKept ? (reason === obstacle.why ? where : `${where}, since ${obstacle.why}`) : obstacle.why;
}

function requestOf({ definition: { job }, plan }: Run): string {
  const [own] = job.tasks;
  try {
    return job.request || own?.description || own?.title || job.goal || (plan ? requestIn(plan) : '');
  } catch (error) {
    if (error instanceof UsageError) return '';
    throw error;
  }
}

function whyBlocked({ definition }: Run, { id, key }: Task, { snapshot, status }: Situation): string {
  const { blocked, candidate } = stateOf(snapshot.tasks, key);
  const why = blocked ?? status.components.find(({ name }) => name === id)?.reason ?? 'the plan says so';
  const parked = candidate && candidate.commit !== candidate.base && parkedRef(definition, key);
  return `blocked (${oneLine(why, 400)})${parked ? `; its work is parked at ${parked}` : ''}`;
}

/** Up to three commands, each of which would change what has stopped this run. */
function commandsFor(
  { definition: { name, options, job } }: Run,
  { snapshot, status, tasks }: Situation,
  acceptable: readonly string[],
): string[] {
  const { state, reason } = status;
  if (state === 'done' || isActive(state)) return [];
  const ralph = (command: string, ...words: string[]): string => `ralph ${command} ${quote([name, ...words])}`;
  const cap = state === 'exhausted' && /\((--[a-z-]+)/.exec(reason)?.[1];
  if (state !== 'escalated') return [`${ralph('resume')}${cap ? ` ${cap} <a higher cap>` : ''}`];
  const open = tasks.filter((task) => isOpen(task) && !task.followUpOf);
  const skipped = tasks.filter((task) => task.status === 'skipped').map(({ id }) => id);
  const blocked = open.filter((task) => task.status === 'blocked');
  const givenUp = blocked.find(({ key }) => job.build || stateOf(snapshot.tasks, key).blocked);
  const inHand = open.find(({ key }) => key === snapshot.current);
  const waiting =
    givenUp || inHand ? undefined : open.find(({ dependsOn }) => dependsOn.some((id) => skipped.includes(id)));
  if (waiting)
    return [
      ralph('skip', waiting.id),
      ralph('skip', waiting.dependsOn.find((id) => skipped.includes(id)) ?? '', '--undo'),
    ];
  const allowance = /Allow it with: ralph resume \S+( .*)$/.exec(reason)?.[1];
  // A note helps only where an agent is stuck or has asked. Otherwise the reason says what to put right.
  const isAgents =
    givenUp !== undefined || (inHand !== undefined && Boolean(stateOf(snapshot.tasks, inHand.key).question));
  const stuck = allowance || isAgents ? (inHand ?? givenUp) : inHand ? undefined : blocked[0];
  const accepted = acceptable.find((id) => id === (inHand ?? stuck)?.id) ?? (inHand ? undefined : acceptable[0]);
  return distinct([
    `${ralph('resume')}${allowance ?? (isAgents ? ' --note "what it should know"' : '')}`,
    accepted && ralph('accept', accepted),
    stuck && (options.target === undefined ? ralph('skip', stuck.id) : `${ralph('resume')} --target <another target>`),
    givenUp && !options.strongModel ? `${ralph('escalate')} --model <a stronger model>` : null,
    ralph('stop'),
  ]).slice(0, 3);
}
