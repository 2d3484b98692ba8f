import { dirname, join } from 'node:path';
import { quote } from 'shell-quote';
import type { AttentionKind } from '../../core/status/attention.ts';
import { groupAttention } from '../../core/status/attention.ts';
import type { RunStatus } from '../../core/status/status.ts';
import { describeMetric } from '../../core/tasks/metric.ts';
import { placeIn } from '../../core/tasks/plan.ts';
import { isOpen, type Task } from '../../core/tasks/task.ts';
import { count, listSome, oneLine } from '../../core/text.ts';
import { ROUTINE } from '../../project/prompts/memory.ts';
import { briefingOf } from '../../store/briefing.ts';
import { copiesOf } from '../../store/copies.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { isQueued, separateBranch } from '../../store/definition.ts';
import { WORK_IS_ON } from '../../store/merged.ts';
import { metricStatus } from '../../store/metric.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { stateOf, tasksWith } from '../../store/task-state.ts';
import { isUnchosen } from '../../store/tasks.ts';
import { viewOf } from '../../store/view.ts';
import { isFile, readTail, sizeOf } from '../../system/disk/files.ts';
import { displayPath, isInside } from '../../system/disk/paths.ts';
import { orNull } from '../../system/git/git.ts';
import type { Repo } from '../../system/git/repo.ts';
import { describeCopy } from '../../system/saved.ts';
import type { PhaseContext } from '../step/context.ts';
import type { Run } from '../step/run.ts';
import { branchesOfBuild } from './branches.ts';

/** The summary is written into the workspace, so it has nothing of a scenario. */
const TOLD_ELSEWHERE: AttentionKind[] = ['ending', 'warning', 'saved-copy', 'scenario'];
const LISTED = 12;
const BLOATED_BYTES = 8000;
const BRANCHES_SEARCHED = 50;

/** The closing summary: the request, what a person should look at, what is left, and how to go on. */
export async function handoffFor(
  { run, snapshot }: PhaseContext,
  status: RunStatus,
  known: readonly Task[] | null,
): Promise<string[]> {
  const { definition, files } = run;
  const tasks = known ?? [];
  const plan = known && (snapshot.planning.isPlanned || definition.job.request === null) ? run.plan?.read() : null;
  const briefing = briefingOf(run, { snapshot, status, tasks, view: viewOf(run.home, definition) });
  const isDone = status.state === 'done';
  const branch = separateBranch(definition);
  const feedback = stateOf(
    snapshot.tasks,
    snapshot.current ?? tasksWith(snapshot.tasks, 'blocked').at(-1)?.[0] ?? '',
  ).feedback;
  const unfinished = status.components.filter(({ state }) => state !== 'done');
  const notesSize = sizeOf(join(definition.workdir, 'AGENTS.md'));
  const warnings = [
    ...briefing.attention.filter(({ kind }) => kind === 'warning').map(({ text }) => text),
    ...(notesSize > BLOATED_BYTES
      ? [
          `AGENTS.md is bloated at about ${Math.round(notesSize / 4)} tokens, and goes into every prompt. Keep it to how to build, run and check.`,
        ]
      : []),
    ...snapshot.tracker.owed.map(
      ({ reference, sha }) =>
        `${reference} has not been told of commit ${sha.slice(0, 7)} yet. The next run or resume tells it.`,
    ),
    ...(await workflowsElsewhere(run.repo)),
  ];
  const copies = copiesOf(run.home, definition.key).map((copy) => describeCopy(copy).replace(/^saved /, ''));
  const attention = groupAttention([
    ...briefing.attention.filter(({ kind }) => !TOLD_ELSEWHERE.includes(kind)),
    ...copies.map((text) => ({ kind: 'saved-copy' as const, text })),
  ]);
  const [first, ...others] = briefing.commands;
  const metric = metricStatus(definition, snapshot.metric);
  return [
    ...(snapshot.pullRequest ? [`Pull request: ${snapshot.pullRequest.url}`] : []),
    ...(briefing.request ? [`The request: ${oneLine(briefing.request, 500)}`] : []),
    ...(metric ? [`The metric: ${describeMetric(metric)}`] : []),
    ...attention.flatMap(({ title, items }) =>
      section(
        title,
        items.map(({ text }) => text),
      ),
    ),
    ...section(
      'Left',
      definition.job.planOnly
        ? []
        : definition.job.build
          ? unfinished.map(({ name, state, reason }) => `${name}: ${state}${reason ? `, ${reason}` : ''}`)
          : tasks
              .filter((task) => isOpen(task) && task.status !== 'blocked')
              .map((task) => whyOpen(task, tasks, definition)),
    ),
    ...section(
      'The last failure',
      isDone || !feedback
        ? []
        : feedback
            .split('\n')
            .filter((text) => text.trim() && !text.startsWith('```'))
            .slice(-LISTED),
      '',
    ),
    ...section(
      'Not worked on',
      (plan?.leftOut ?? []).map((one) => `${one.text} (${placeIn(one)}, ${one.why})`),
    ),
    ...section('Kept branches', definition.job.build && !isDone ? await branchesOfBuild(run) : []),
    ...section(
      'Earlier commitments',
      snapshot.memory.commitments.map((commitment) => checkCommitment(commitment, run, snapshot)),
    ),
    ...section(
      'Lessons worth keeping',
      snapshot.memory.lessons.filter((lesson) => !lesson.endsWith(ROUTINE)).slice(-6),
    ),
    ...section('Warnings', warnings),
    ...(branch && !isQueued(definition)
      ? [`${WORK_IS_ON}${branch}${isDone ? `. Take it with: ralph merge ${quote([definition.name])}` : ''}`]
      : []),
    ...(!isDone && snapshot.paused && snapshot.paused.candidate.commit !== snapshot.paused.candidate.base
      ? [`To see the unfinished work, or to help: cd "$(ralph open ${quote([definition.name])})"`]
      : []),
    ...(first ? [`Continue with: ${first}`, ...others.map((command) => `           or: ${command}`)] : []),
    ...(!isInside(definition.repo.root, files.progress) && isFile(files.progress)
      ? [`Records: ${dirname(files.progress)}`]
      : []),
    `Logs: ${displayPath(definition.workdir, files.logs)}`,
  ];
}

function section(title: string, items: readonly string[], bullet = '- '): string[] {
  if (items.length === 0) return [];
  const more = items.length > LISTED ? [`  and ${items.length - LISTED} more`] : [];
  return [`${title}:`, ...items.slice(0, LISTED).map((item) => `  ${bullet}${oneLine(item, 500)}`), ...more];
}

function whyOpen(task: Task, tasks: readonly Task[], definition: RunDefinition): string {
  const waitsFor = task.dependsOn.filter((id) => tasks.some((one) => one.id === id && one.status !== 'done'));
  const unstarted = waitsFor.length > 0 ? `waits for ${listSome(waitsFor)}` : 'not reached';
  const started = task.status === 'in_progress' && 'not verified yet; `ralph open` leads to any work on it';
  return `${task.id} ${oneLine(task.title, 80)}: ${isUnchosen(task, tasks, definition) ? 'not named by --only' : started || unstarted}`;
}

/** Looks for a commitment's own words in what this run did. That is evidence, not proof, and is labelled so. */
function checkCommitment(commitment: string, run: Run, snapshot: Readonly<Snapshot>): string {
  const promise = commitment.replace(/^.*?(next time|resolve to)\W*/i, '') || commitment;
  const quoted = [...promise.matchAll(/`([^`]+)`/g)].map(([, text = '']) => text);
  const terms = (quoted.length > 0 ? quoted : (promise.match(/[\w./-]{4,}/g) ?? [])).map((term) =>
    term.toLowerCase().replace(/\.$/, ''),
  );
  const done =
    `${readTail(join(run.files.logs, 'run.log'), 1_000_000)}\n${snapshot.memory.recent.join('\n')}`.toLowerCase();
  const kept = terms.length > 0 && terms.filter((term) => done.includes(term)).length / terms.length >= 0.6;
  return `${kept ? '✅' : '❌'} ${oneLine(commitment, 300)} (${kept ? 'seen' : 'no sign of it'} in this run)`;
}

/** CI that is defined only on another branch will judge this work later, and has not been run on it. */
async function workflowsElsewhere(repo: Repo): Promise<string[]> {
  if (repo.info.kind === 'shadow') return [];
  const listed = await repo.git([
    'for-each-ref',
    '--sort=-committerdate',
    '--format=%(refname:short)',
    '--no-merged',
    'HEAD',
    'refs/heads',
    'refs/remotes',
  ]);
  const branches = listed
    .split('\n')
    .filter((name) => name && !/(^|\/)ralph\//.test(name))
    .slice(0, BRANCHES_SEARCHED);
  if (branches.length === 0) return [];
  const workflowsOn = async (ref: string): Promise<string[]> =>
    (await orNull(repo.git(['ls-tree', '--name-only', ref, '.github/workflows/'])))
      ?.split('\n')
      .filter((path) => /\.ya?ml$/.test(path)) ?? [];
  const here = await workflowsOn('HEAD');
  const elsewhere = new Map<string, string>();
  for (const branch of branches)
    for (const path of await workflowsOn(branch))
      if (!here.includes(path) && !elsewhere.has(path)) elsewhere.set(path, branch);
  const named = [...elsewhere].map(([path, branch]) => `${path} on ${branch}`);
  return named.length > 0
    ? [
        `${count(named.length, 'CI workflow')} only on other branches, which may later fail on this one: ${listSome(named, 5)}`,
      ]
    : [];
}
