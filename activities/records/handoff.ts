import { dirname, join } from 'node:path';
import { notesOf } from '../../core/state.ts';
import type { RunStatus } from '../../core/status.ts';
import { isOpen, type Task } from '../../core/task.ts';
import { count, listSome, oneLine } from '../../core/text.ts';
import type { Plan } from '../../plan/index.ts';
import { ROUTINE } from '../../project/prompts/memory.ts';
import { keptBranches } from '../../project/worktrees.ts';
import { copiesOf } from '../../store/copies.ts';
import { branchOf, loopsOf } from '../../store/definition.ts';
import { type Facts, loadFacts } from '../../store/facts.ts';
import { knownFailuresOf } from '../../store/tests.ts';
import { isFile, readTail, sizeOf } from '../../system/disk/files.ts';
import { displayPath } from '../../system/disk/paths.ts';
import { orNull } from '../../system/git/git.ts';
import type { Repo } from '../../system/git/repo.ts';
import { describeCopy } from '../../system/saved.ts';
import type { Run } from '../step/run.ts';

const LISTED = 12;
const BLOATED_BYTES = 8000;
const BRANCHES_SEARCHED = 50;

/** The closing summary: what is left and why, what a person should look at, and how to go on. */
export async function handoffFor(
  run: Run,
  facts: Readonly<Facts>,
  status: RunStatus,
  tasks: readonly Task[],
  plan: Plan | null,
): Promise<string[]> {
  const { definition, files } = run;
  const isDone = status.state === 'done';
  const feedback = facts.feedback[facts.current ?? Object.keys(facts.blocked).at(-1) ?? ''];
  const unfinished = status.components.filter(({ state }) => state !== 'done');
  const notesSize = sizeOf(join(definition.workdir, 'AGENTS.md'));
  const warnings = [
    ...run.journal.warnings
      .filter(({ kind }) => !(isDone && (kind === 'iteration-cap' || kind === 'red-suite')))
      .map(({ text }) => text),
    ...(notesSize > BLOATED_BYTES
      ? [
          `AGENTS.md is bloated at about ${Math.round(notesSize / 4)} tokens, and goes into every prompt. Keep it to how to build, run and check.`,
        ]
      : []),
    ...facts.tracker.owed.map(
      ({ reference, sha }) =>
        `${reference} has not been told of commit ${sha.slice(0, 7)} yet. The next run or resume tells it.`,
    ),
    ...(await workflowsElsewhere(run.workspace.repo)),
  ];
  return [
    ...section(
      'Left',
      definition.job.planOnly
        ? []
        : definition.job.build
          ? unfinished.map(({ name, state, reason }) => `${name}: ${state}${reason ? `, ${reason}` : ''}`)
          : tasks.filter(isOpen).map((task) => whyOpen(task, tasks, facts)),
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
    ...section('Changes to tests, their set-up or the spec that the reviewer accepted', run.journal.acceptedChanges),
    ...section('Known failures, from before the run', knownFailuresOf(run, facts)),
    ...section('Your notes', describeNotes(run, facts)),
    ...section(
      'Not worked on',
      (plan?.leftOut ?? []).map(({ text, why, line: number }) => `${text} (line ${number}, ${why})`),
    ),
    ...section(
      'Saved copies, listed by `ralph saved`',
      copiesOf(run.home, definition.key).map((copy) => describeCopy(copy).replace(/^saved /, '')),
    ),
    ...section('Kept branches', definition.job.build && !isDone ? keptBranches(run.home, definition) : []),
    ...section(
      'Earlier commitments',
      facts.commitments.map((commitment) => checkCommitment(commitment, run, facts)),
    ),
    ...section('Lessons worth keeping', facts.lessons.filter((lesson) => !lesson.endsWith(ROUTINE)).slice(-6)),
    ...section('Warnings', warnings),
    ...(definition.repo.kind === 'worktree'
      ? [
          `The work is on the branch ${branchOf(definition)}${isDone ? `. Take it with: git merge ${branchOf(definition)}` : `, in ${definition.workdir}`}`,
        ]
      : []),
    ...(isDone ? [] : [`Continue with: ralph resume ${definition.name}${continuation(status)}`]),
    ...(files.areLocal && isFile(files.progress) ? [`Records: ${dirname(files.progress)}`] : []),
    `Logs: ${displayPath(definition.origin, files.logs)}`,
  ];
}

function section(title: string, items: readonly string[], bullet = '- '): string[] {
  if (items.length === 0) return [];
  const more = items.length > LISTED ? [`  and ${items.length - LISTED} more`] : [];
  return [`${title}:`, ...items.slice(0, LISTED).map((item) => `  ${bullet}${oneLine(item, 500)}`), ...more];
}

function describeNotes({ home, definition }: Run, facts: Readonly<Facts>): string[] {
  const all = [facts, ...loopsOf(home, definition.key).map((loop) => loadFacts(home, loop))];
  const outcomes = new Map(all.flatMap(({ noteOutcomes }) => noteOutcomes).map(({ note, outcome }) => [note, outcome]));
  const waiting = all.flatMap(({ state }) => (state && 'notes' in state ? notesOf(state) : []));
  for (const note of waiting) if (!outcomes.has(note)) outcomes.set(note, 'no implementing agent has had it');
  return [...outcomes].map(([note, outcome]) => `"${oneLine(note, 120)}": ${outcome}`);
}

function whyOpen(task: Task, tasks: readonly Task[], facts: Readonly<Facts>): string {
  const waitsFor = task.dependsOn.filter((id) => tasks.some((one) => one.id === id && isOpen(one)));
  const parked = facts.parked[task.key] ? `; its work is parked at ${facts.parked[task.key]?.ref}` : '';
  const reasons = {
    blocked: `blocked (${oneLine(facts.blocked[task.key] ?? (task.followUpOf ? `with ${task.followUpOf}` : 'the plan says so'), 240)})${parked}`,
    in_progress: 'not verified yet; any work on it is in the tree, uncommitted',
    pending: waitsFor.length > 0 ? `waits for ${listSome(waitsFor)}` : 'not reached',
    done: '',
  };
  return `${task.id} ${oneLine(task.title, 80)}: ${reasons[task.status]}`;
}

function continuation({ state, reason }: RunStatus): string {
  if (state === 'escalated')
    return /Allow it with: ralph resume \S+( .*)$/.exec(reason)?.[1] ?? ' --note "what it should know"';
  const cap = state === 'exhausted' && /\((--[a-z-]+)/.exec(reason)?.[1];
  return cap ? ` ${cap} <a higher cap>` : '';
}

/** Looks for a commitment's own words in what this run did. That is evidence, not proof, and is labelled so. */
function checkCommitment(commitment: string, run: Run, facts: Readonly<Facts>): string {
  const promise = commitment.replace(/^.*?(next time|resolve to)\W*/i, '') || commitment;
  const quoted = [...promise.matchAll(/`([^`]+)`/g)].map(([, text = '']) => text);
  const terms = (quoted.length > 0 ? quoted : (promise.match(/[\w./-]{4,}/g) ?? [])).map((term) =>
    term.toLowerCase().replace(/\.$/, ''),
  );
  const done = `${readTail(join(run.files.logs, 'run.log'), 1_000_000)}\n${facts.recent.join('\n')}`.toLowerCase();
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
