import { quote } from 'shell-quote';
import { type Attention, type AttentionKind, type Briefing, groupAttention } from '../core/attention.ts';
import { UsageError } from '../core/errors.ts';
import type { Warning } from '../core/events.ts';
import { EVIDENCE_MEANS } from '../core/evidence.ts';
import { distinct } from '../core/lists.ts';
import { isActive, type RunStatus } from '../core/status.ts';
import { isOpen, type Task } from '../core/task.ts';
import { clip, oneLine } from '../core/text.ts';
import { requestIn } from '../plan/intent.ts';
import { unlessDamaged } from '../system/disk/json.ts';
import { redact } from '../system/secrets.ts';
import { decisionsOf } from './decisions.ts';
import { keptBranchOf, loopsOf, parkedRef } from './definition.ts';
import type { Snapshot } from './snapshot.ts';
import { loadSnapshot } from './snapshot.ts';
import type { Line } from './snapshot-sections.ts';
import { stateOf, tasksWith } from './task-state.ts';
import type { RunWithPlan } from './tasks.ts';
import { knownFailuresOf } from './tests.ts';

// The closing summary, the pages and the JSON all begin with this.

const MOST_OF_A_KIND = 200;

export interface Situation {
  snapshot: Readonly<Snapshot>;
  status: Pick<RunStatus, 'state' | 'reason' | 'tasks' | 'components'>;
  /** The tasks with their keys, as the plan has them now. */
  tasks: readonly Task[];
  warnings: readonly Warning[];
}

type Run = RunWithPlan & { home: string };

export function briefingOf(run: Run, situation: Situation): Briefing {
  const { snapshot, status, tasks, warnings } = situation;
  const { line } = snapshot;
  const isDone = status.state === 'done';
  const loops = loopsOf(run.home, run.definition.key).flatMap((loop) => {
    const own = unlessDamaged(() => loadSnapshot(run.home, loop));
    return own ? [{ name: loop.child?.component ?? '', snapshot: own }] : [];
  });
  const roots = isDone ? [] : tasks.filter(({ followUpOf }) => !followUpOf);
  const label = ({ id, title }: Pick<Task, 'id' | 'title'>): string => `${id} ${oneLine(title, 80)}`;
  const of = (kind: AttentionKind, texts: readonly string[]): Attention[] => texts.map((text) => ({ kind, text }));
  const attention = [
    ...of('ending', isDone || isActive(status.state) ? [] : [`${status.state}: ${status.reason}`]),
    ...of('not-landed', describeWaiting(run, line, status.reason)),
    ...of('question', [
      ...roots
        .filter((task) => isOpen(task) && stateOf(snapshot.tasks, task.key).question)
        .map((task) => `${task.id}: ${stateOf(snapshot.tasks, task.key).question}`),
      ...loops.flatMap(({ name, snapshot: own }) =>
        tasksWith(own.tasks, 'question').map(([, text]) => `${name}: ${text}`),
      ),
    ]),
    ...of(
      'blocked',
      roots
        .filter((task) => task.status === 'blocked')
        .map((task) => `${label(task)}: ${whyBlocked(run, task, situation)}`),
    ),
    ...of(
      'scenario',
      [snapshot, ...loops.map((loop) => loop.snapshot)]
        .flatMap(({ judging }) => Object.values(judging.scores))
        .filter(({ score, name }) => name && !isDone && score < run.definition.options.threshold)
        .map(({ name, score, why }) => `${name} scores ${score}: ${why}`),
    ),
    ...of('skipped', status.tasks.filter((task) => task.status === 'skipped' && !/-F\d+$/.test(task.id)).map(label)),
    ...of(
      'weak-evidence',
      status.tasks.flatMap((task) => {
        const isMeasured =
          snapshot.metric?.lastKept && task.commit === snapshot.metric.lastKept.commit && task.evidence === 'checked';
        const weakness = /-F\d+$/.test(task.id) || isMeasured ? null : describeWeakness(task);
        return weakness ? [`${label(task)} ${weakness}`] : [];
      }),
    ),
    ...of('known-failure', knownFailuresOf(run, snapshot.checks)),
    ...of('note', describeNotes(run, [snapshot, ...loops.map((loop) => loop.snapshot)])),
    ...warnings.flatMap(({ kind, text }): Attention[] =>
      kind === 'iteration-cap' || kind === 'red-suite'
        ? of('warning', isDone || (kind === 'red-suite' && snapshot.checks.suite.green) ? [] : [text])
        : [{ kind: kind ?? 'warning', text }],
    ),
  ];
  const acceptable = [
    ...roots.filter((task) => isOpen(task) && stateOf(snapshot.tasks, task.key).refused).map(({ id }) => id),
    ...loops.filter((loop) => !isDone && tasksWith(loop.snapshot.tasks, 'refused').length > 0).map(({ name }) => name),
  ];
  return {
    request: redact(clip(requestOf(run), 4000)),
    attention: groupAttention(attention).flatMap(({ kind, texts }) =>
      of(
        kind,
        texts.slice(0, MOST_OF_A_KIND).map((text) => redact(oneLine(text, 1200))),
      ),
    ),
    acceptable,
    commands: commandsFor(run, situation, acceptable),
  };
}

function describeWeakness({ evidence, proof }: RunStatus['tasks'][number]): string | null {
  const names = proof?.untested.join(', ');
  const untested = names && `test fails when these changed functions are emptied: ${names}`;
  if (!evidence) return null;
  if (evidence === 'proven') return untested ? `is proven, but no ${untested}` : null;
  return `is ${evidence}: ${EVIDENCE_MEANS[evidence]}${untested ? `. No ${untested}` : ''}`;
}

/** Where finished work waits, and why, unless the ending says that already. */
function describeWaiting({ definition }: Run, { obstacle, keptAt, tip }: Line, reason: string): string[] {
  if (!obstacle) return [];
  const isKept = keptAt === tip && definition.repo.kind !== 'shadow';
  const where = `the commits up to ${tip.slice(0, 7)} wait on the branch ${keptBranchOf(definition)}`;
  return [isKept ? (reason === obstacle.why ? where : `${where}, since ${obstacle.why}`) : obstacle.why];
}

function requestOf({ definition: { job }, plan }: Run): string {
  const [own] = job.tasks;
  try {
    return job.request || own?.description || own?.title || (plan ? requestIn(plan) : '');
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

function describeNotes({ home, definition }: Run, all: readonly Readonly<Snapshot>[]): string[] {
  const outcomes = new Map(all.flatMap(({ heard }) => heard.noteOutcomes).map(({ note, outcome }) => [note, outcome]));
  const waiting = decisionsOf(home, definition.key).flatMap((one) => (one.kind === 'note' ? [one.note] : []));
  for (const note of waiting) if (!outcomes.has(note)) outcomes.set(note, 'no implementing agent has had it');
  return [...outcomes].map(([note, outcome]) => `"${oneLine(note, 120)}": ${outcome}`);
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
