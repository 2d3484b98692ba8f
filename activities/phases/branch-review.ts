import { readFindings } from '../../core/answers/answers.ts';
import { FINDINGS_SCHEMA } from '../../core/answers/schemas.ts';
import { INTEGRATION } from '../../core/policy/build.ts';
import type { Backlog, CallOptions, CallOutcome } from '../../core/status/outcomes.ts';
import type { Ending } from '../../core/status/status.ts';
import { clip, count, oneLine } from '../../core/text.ts';
import { commandsOf } from '../../project/checks/commands.ts';
import { render } from '../../project/prompts/render.ts';
import { bulleted, projectView } from '../../project/prompts/views.ts';
import { currentTasks } from '../../store/tasks.ts';
import { digest } from '../../system/disk/digest.ts';
import { displayPath } from '../../system/disk/paths.ts';
import { consult, wholeProject } from '../produce/call.ts';
import { addTask, backlog } from '../records/backlog.ts';
import { workDiff } from '../records/diff.ts';
import { addFindings } from '../records/reviews.ts';
import { surveyOfWork } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { reachOfReviewer } from './reviewer.ts';

// The review of a whole diff against what was asked for: at the end of a run, or by `ralph review`.

/** The findings of the last review become no tasks. They are left for a person. */
const MOST_REVIEWS = 3;

/** Whether the run has made one task of a request, whose review is then that of the whole too. */
export function isOnlyTask(context: PhaseContext): boolean {
  const { options, job, child } = context.run.definition;
  const isImplied = !options.finalReview && job.request !== null && !child;
  return isImplied && currentTasks(context).filter(({ followUpOf }) => !followUpOf).length === 1;
}

export function needsFinalReview(context: PhaseContext): boolean {
  const { run, snapshot } = context;
  const { options, job, child, start } = run.definition;
  const isOn = options.finalReview ? options.finalReview === 'on' : options.review === 'agent' && job.request !== null;
  const head = snapshot.line.tip;
  const isWhole = !child || (child.component === INTEGRATION && child.judges);
  const last = snapshot.judging.review;
  const isSettled = last && (last.round >= MOST_REVIEWS || (last.commit === head && last.findings.length === 0));
  return isOn && isWhole && head !== start.sha && !isSettled && !snapshot.judging.isHandedOver && !isOnlyTask(context);
}

export async function reviewBranch(context: PhaseContext, order: CallOptions): Promise<CallOutcome> {
  const { run, step, snapshot } = context;
  const { job, start } = run.definition;
  const commit = snapshot.line.tip;
  const last = snapshot.judging.review;
  if (last && (await run.repo.changes(last.commit, commit)).length === 0) {
    last.commit = commit;
    return { kind: 'answered', ...run.spending };
  }
  const { gates, suite } = commandsOf(run.definition, snapshot.checks, surveyOfWork(run));
  const reach = await reachOfReviewer(run, order, [...gates, suite]);
  step.emit('whole-diff', { type: 'section', text: 'Reviewing the whole diff' });
  step.emit('review', { type: 'phase', phase: 'review' });
  const prompt = async (): Promise<string> => {
    const since = job.reviewSince?.sha ?? start.sha;

    const log = await run.repo.git(['log', '--reverse', '-n', '200', '--format=%s', `${since}..${commit}`]);
    return render(run.files.templates, 'review-branch', {
      ...projectView(run, [], null),
      isFinal: !job.reviewSince,
      mayTry: reach.access === 'edit',
      notes: bulleted(snapshot.heard.noteOutcomes.map(({ note }) => note)),
      tasks: clip(bulleted(currentTasks(context).map(({ id, title }) => `${id}: ${oneLine(title)}`)), 20_000),
      commits: bulleted(log.split('\n').map((subject) => oneLine(subject))),
      diff: (await workDiff(run, { base: since, commit })) || 'Nothing but records was changed.',
    });
  };
  const call = await consult(
    context,
    {
      role: 'review',
      order,
      ...reach,
      prompt,
      schema: FINDINGS_SCHEMA,
      whyUnusable: (message) =>
        readFindings(message) ? null : 'the reviewer gave no verdict, and no verdict is no pass',
    },
    await wholeProject(context),
  );
  const findings = call.end.kind === 'answered' ? readFindings(call.message) : null;
  if (!findings) return call.outcome;
  snapshot.judging.review = { commit, findings, round: (snapshot.judging.review?.round ?? 0) + 1 };
  step.logDecision('findings', `the review of the whole diff has ${count(findings.length, 'finding')}`);
  return call.outcome;
}

/** Makes a task of each finding of the final review. */
export function adoptFindings(context: PhaseContext): Backlog {
  const { run, snapshot } = context;
  const { round = 0, findings = [] } = snapshot.judging.review ?? {};
  for (const { title, why } of findings) {
    if (round >= MOST_REVIEWS)
      run.warn(`left open by the last of ${MOST_REVIEWS} final reviews: ${title}${why && `. ${oneLine(why, 300)}`}`);
    else
      addTask(context, {
        origin: 'review',
        key: `review ${round} ${digest(title)}`,
        title,
        description: `A review of the whole diff found this. ${why}`,
      });
  }
  if (snapshot.judging.review) snapshot.judging.review.findings = [];
  return backlog(context);
}

/** Ends a `ralph review`. */
export function writeFindings({ run, snapshot }: PhaseContext): Ending {
  const findings = snapshot.judging.review?.findings ?? [];
  const { job, workdir, key } = run.definition;
  addFindings(run.files.reviews, {
    run: key,
    title: `Review since ${job.reviewSince?.name}, at ${snapshot.judging.review?.commit.slice(0, 7)}`,
    findings,
  });
  const next = findings.length > 0 ? '. `ralph run` takes up those that you leave there' : '';
  return {
    state: 'done',
    reason: `wrote ${count(findings.length, 'finding')} to ${displayPath(workdir, run.files.reviews)}${next}`,
  };
}
