import { join } from 'node:path';
import { distinct } from '../../core/lists.ts';
import { addCost } from '../../core/status/events.ts';
import type { Recorded } from '../../core/status/outcomes.ts';
import { rulesFor } from '../../core/tasks/origins.ts';
import { readyTasks } from '../../core/tasks/task.ts';
import { dollars, listSome, oneLine } from '../../core/text.ts';
import { asPlainLine } from '../../plan/edit.ts';
import { isTestFile } from '../../project/checks/file-kinds.ts';
import { ROUTINE } from '../../project/prompts/memory.ts';
import type { Attempt } from '../../store/attempt.ts';
import { describeMeasured } from '../../store/metric.ts';
import type { TaskState } from '../../store/task-state.ts';
import { tasksWith } from '../../store/task-state.ts';
import { currentTasks } from '../../store/tasks.ts';
import { withLock } from '../../system/process/lock.ts';
import type { PhaseContext } from '../step/context.ts';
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
 * `before` is its task's state before it.
 */
export function writeEntry(
  context: PhaseContext,
  attempt: Attempt,
  conclusion: Conclusion,
  before: TaskState,
  blocker: string | null,
): Promise<void> {
  // Runs on other branches write to the same files.
  const lock = join(context.run.repo.info.commonDir, 'ralph', 'records.lock');
  return withLock(lock, () => write(context, attempt, conclusion, before, blocker));
}

async function write(
  { run, step, snapshot }: PhaseContext,
  attempt: Attempt,
  conclusion: Conclusion,
  before: TaskState,
  blocker: string | null,
): Promise<void> {
  const { memory, heard } = snapshot;
  const { task, findings, review, judgement, said } = attempt;
  const verified = conclusion.result === 'verified';
  const calls = run.journal.calls
    .slice(-2000)
    .filter(({ id }) => id.startsWith(`${run.definition.key}/${step.serial}/`));
  const { candidate } = before;
  const changes = findings?.changes ?? (candidate ? await run.repo.changes(candidate.base, candidate.commit) : []);
  const paths = changes.map(({ path }) => path);
  const next = readyTasks(currentTasks({ run, snapshot }))[0];
  const result = verified
    ? `${findings?.measured ? 'kept' : 'done'} (${conclusion.why})`
    : `not done: ${conclusion.why}`;
  const fallback =
    run.options.review === 'inline' ? ' (inline, a fallback: the implementing agent reviewed its own work)' : '';
  const outcome = [
    `given to the implementer${review && run.options.review === 'agent' ? ' and the reviewer' : ''} of ${task.id}, which is ${verified ? 'done' : 'not done'}`,
    ...(review?.notes ? [`The reviewer: ${review.notes}`] : []),
  ].join('. ');
  const noted = attempt.notes.map((note) => ({ note, outcome }));
  heard.noteOutcomes = [...heard.noteOutcomes.filter(({ note }) => !attempt.notes.includes(note)), ...noted].slice(
    -NOTES_KEPT,
  );
  writeProgress(run.files.progress, {
    run: run.definition.key,
    time: new Date(attempt.startedAt).toISOString(),
    iteration: step.iteration,
    component: run.definition.child?.component ?? null,
    task: `${task.id} — ${oneLine(task.title)}`,
    result,
    durationMs: Date.now() - attempt.startedAt,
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
        findings?.appeals.map(({ what }) => what).join('; ') ?? '',
      ],
      [
        'Flaky',
        findings?.checks.flatMap(({ command, flaked }) => (flaked ? [listSome(flaked) || command] : [])).join('; ') ??
          '',
      ],
      ['Metric', findings?.measured ? describeMeasured(findings.measured) : ''],
      ['Drift', listSome(findings?.drift ?? [])],
      ['Undeclared, so not staged', listSome(findings?.undeclared ?? [])],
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
          distinct([
            blocker,
            conclusion.obstacle,
            ...tasksWith(snapshot.tasks, 'blocked').map(([, why]) => oneLine(why, 200)),
          ]),
          3,
        ) || 'none',
      ],
    ],
  });
  if (!run.definition.child) run.ledger.sync(run.journal.calls);
  // An attempt at a metric that was thrown away may have cheated. Prompts have it among what was tried.
  if (conclusion.result === 'cut' || (rulesFor(task).measured && !verified)) return;

  const label = `${run.definition.child ? `${run.definition.child.component} ` : ''}${task.id}, iteration ${step.iteration}`;
  const cured = verified && before.feedback && before.diagnosis && `a stall's cause: ${before.diagnosis}`;
  // A model that was wrong draws wrong lessons.
  const isRefused = conclusion.result === 'failed' || conclusion.result === 'follow-up';
  const own = said?.lesson && `${said.lesson}${isRefused ? ' (from an attempt that failed)' : ''}`;
  const taught = own || cured || (conclusion.result === 'failed' && (conclusion.brief ?? conclusion.why));
  const lesson = `${label}: ${taught ? asPlainLine(taught, 300) : `${verified ? 'done' : 'went on'}, in ${asPlainLine(listSome(paths, 3), 100) || 'no file'} ${ROUTINE}`}`;
  await addLessons(run, [lesson]);
  memory.lessons = distinct([...memory.lessons, said?.lesson || cured ? lesson : null]).slice(-LESSONS_KEPT);
  // The lesson is in the memories, and the subject in the commit.
  const words = said?.text.replace(/<\/?promise>|^\W*(lesson|commit)\W*:.*$/gim, '').trim();
  const summary = `Iteration ${step.iteration}, ${task.id}: ${oneLine(conclusion.brief ? `not done: ${conclusion.brief}` : result, 160)}. Files: ${oneLine(listSome(paths, 5), 160) || 'none'}.${words ? ` The agent said: ${oneLine(words, 300)}` : ''}`;
  memory.recent = [...memory.recent.filter((one) => !one.startsWith(`Iteration ${step.iteration},`)), summary].slice(
    -RECENT_KEPT,
  );
}
