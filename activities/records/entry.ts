import * as z from 'zod';
import { addCost } from '../../core/events.ts';
import { distinct } from '../../core/lists.ts';
import type { Recorded } from '../../core/outcomes.ts';
import { readyTasks } from '../../core/task.ts';
import { dollars, listSome, oneLine } from '../../core/text.ts';
import { asPlainLine } from '../../plan/edit.ts';
import { isTestFile } from '../../project/file-kinds.ts';
import { ROUTINE } from '../../project/prompts/memory.ts';
import type { Attempt } from '../../store/attempt.ts';
import type { Facts } from '../../store/facts.ts';
import { currentTasks } from '../../store/tasks.ts';
import type { Step } from '../step/step.ts';
import { addLessons } from './memory.ts';
import { writeProgress } from './progress.ts';

const RECENT_KEPT = 4;
const LESSONS_KEPT = 30;
const NOTES_KEPT = 20;

export interface Conclusion {
  result: Recorded['result'];
  why: string;
  /** `why` without what the next prompt says elsewhere. */
  brief?: string;
  /** What the next prompt for the task says. */
  feedback?: string;
  /** A problem that only a person can remove. */
  obstacle?: string;
  commit?: string;
}

/**
 * Writes an iteration into PROGRESS.md, the ledger and the memories. Writing it again replaces it.
 * Gives the lessons and the latest iterations as later prompts are to have them.
 */
export async function writeEntry(
  step: Step,
  facts: Readonly<Facts>,
  attempt: Attempt,
  conclusion: Conclusion,
  blocker: string | null,
): Promise<Pick<Facts, 'lessons' | 'recent' | 'noteOutcomes'>> {
  const { run } = step;
  const { task, findings, review, judgement, said } = attempt;
  const verified = conclusion.result === 'verified';
  const calls = run.journal.calls
    .slice(-2000)
    .filter(({ id }) => id.startsWith(`${run.definition.key}/${step.serial}/`));
  const paths = findings?.changes.map(({ path }) => path) ?? Object.keys(facts.touched);
  const next = readyTasks(currentTasks({ run, facts }))[0];
  const result = verified ? `done (${conclusion.why})` : `not done: ${conclusion.why}`;
  const fallback =
    run.options.review === 'inline' ? ' (inline, a fallback: the implementing agent reviewed its own work)' : '';
  const outcome = [
    `given to the implementer${review && run.options.review === 'agent' ? ' and the reviewer' : ''} of ${task.id}, which is ${verified ? 'done' : 'not done'}`,
    ...(review?.notes ? [`The reviewer: ${review.notes}`] : []),
  ].join('. ');
  const noted = attempt.notes.map((note) => ({ note, outcome }));
  const noteOutcomes = [...facts.noteOutcomes.filter(({ note }) => !attempt.notes.includes(note)), ...noted].slice(
    -NOTES_KEPT,
  );
  writeProgress(run.files.progress, {
    run: run.definition.key,
    time: new Date(attempt.startedAt).toISOString(),
    iteration: step.iteration,
    component: run.definition.child?.component ?? null,
    task: `${task.id} — ${oneLine(task.title)}`,
    result,
    // A repeat after the commit must write the very same bytes.
    durationMs: await step.once('duration', z.number(), () => Date.now() - attempt.startedAt),
    details: [
      ['Files', listSome(paths, 20) || 'none'],
      ['Tests', listSome(paths.filter(isTestFile), 20) || 'none added or changed'],
      [
        'Checks',
        findings?.checks
          .map(
            ({ command, green, summary }) =>
              `\`${oneLine(command, 200)}\` ${green ? 'green' : verified ? 'red, as before this task' : 'red'} (${summary})`,
          )
          .join('; ') || 'none run',
      ],
      ...noted.map(({ note }): [string, string] => ['Note', `"${oneLine(note, 600)}": ${outcome}`]),
      [
        verified ? 'Accepted by the reviewer' : 'For the reviewer to rule on',
        findings?.testChanges.map(({ what }) => what).join('; ') ?? '',
      ],
      [
        'Flaky',
        findings?.checks.flatMap(({ command, flaked }) => (flaked ? [listSome(flaked) || command] : [])).join('; ') ??
          '',
      ],
      ['Drift', listSome(findings?.drift ?? [])],
      ['Undeclared, so not staged', listSome(facts.strays)],
      [
        'Judge',
        judgement
          ? `${judgement.score >= run.options.threshold ? 'pass' : 'fail'}, ${judgement.why} (asked: ${task.judge})`
          : '',
      ],
      [
        'Review',
        review
          ? `${review.verdict}${fallback}, ${oneLine(review.why, 300)}`
          : run.options.review === 'off'
            ? 'off'
            : 'no verdict',
      ],
      ['Model', listSome(distinct(calls.map(({ model, agent }) => model ?? `${agent}'s default`))) || 'no call'],
      [
        'Cost',
        `${dollars(calls.reduce<number | null>((sum, { costUsd }) => addCost(sum, costUsd), null))}${calls.some(({ estimated }) => estimated) ? ' (estimate)' : ''}`,
      ],
      ['Next task', next ? `${next.id} — ${oneLine(next.title, 100)}` : 'none'],
      [
        'Blockers',
        listSome(
          distinct([blocker, conclusion.obstacle, ...Object.values(facts.blocked).map((why) => oneLine(why, 200))]),
          3,
        ) || 'none',
      ],
    ],
  });
  if (!run.definition.child) run.ledger.sync(run.journal.calls);
  if (conclusion.result === 'cut') return { lessons: facts.lessons, recent: facts.recent, noteOutcomes };

  const label = `${run.definition.child ? `${run.definition.child.component} ` : ''}${task.id}, iteration ${step.iteration}`;
  const cured = verified && facts.feedback[attempt.rootKey] && facts.diagnosis && `a stall's cause: ${facts.diagnosis}`;
  const taught = said?.lesson || cured || (conclusion.result === 'failed' && (conclusion.brief ?? conclusion.why));
  const lesson = `${label}: ${taught ? asPlainLine(taught, 300) : `${verified ? 'done' : 'went on'}, in ${asPlainLine(listSome(paths, 3), 100) || 'no file'} ${ROUTINE}`}`;
  addLessons(run, [lesson]);
  const lessons = distinct([...facts.lessons, said?.lesson || cured ? lesson : null]).slice(-LESSONS_KEPT);
  // The lesson is in the memories, and the subject in the commit.
  const words = said?.text.replace(/<\/?promise>|^\W*(lesson|commit)\W*:.*$/gim, '').trim();
  const summary = `Iteration ${step.iteration}, ${task.id}: ${oneLine(conclusion.brief ? `not done: ${conclusion.brief}` : result, 160)}. Files: ${oneLine(listSome(paths, 5), 160) || 'none'}.${words ? ` The agent said: ${oneLine(words, 300)}` : ''}`;
  const recent = [...facts.recent.filter((one) => !one.startsWith(`Iteration ${step.iteration},`)), summary].slice(
    -RECENT_KEPT,
  );
  return { lessons, recent, noteOutcomes };
}
