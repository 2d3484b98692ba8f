import * as z from 'zod';
import { readInvalidations } from '../../core/answers/answers.ts';
import { UsageError } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import { STOPPED } from '../../core/policy/policy.ts';
import type { Backlog, CallOptions, CallOutcome } from '../../core/status/outcomes.ts';
import type { Ending } from '../../core/status/status.ts';
import { clip, count, fenced, oneLine } from '../../core/text.ts';
import { checkedDraft } from '../../plan/draft.ts';
import { type PlanFile, parsePlan } from '../../plan/index.ts';
import { intentOf, withIntent } from '../../plan/intent.ts';
import { commandsOf } from '../../project/checks/commands.ts';
import { readMemories } from '../../project/prompts/memory.ts';
import { render } from '../../project/prompts/render.ts';
import { bulleted, knownFailuresView, projectView } from '../../project/prompts/views.ts';
import { skippedOf } from '../../store/decisions.ts';
import { pathForAgent } from '../../store/paths.ts';
import { tasksWith } from '../../store/task-state.ts';
import { readText } from '../../system/disk/files.ts';
import { displayPath } from '../../system/disk/paths.ts';
import { redact } from '../../system/secrets.ts';
import { consult, wholeProject } from '../produce/call.ts';
import { backlog } from '../records/backlog.ts';
import { formatPlan, isPlanChecked } from '../records/plan-format.ts';
import { surveyOfWork } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { askForApproval, askQuestions, mayAskQuestions } from './dialogue.ts';

/** Has an agent draft a plan. Whatever it writes is taken back, and only `adoptPlan` puts a plan in force. */
export async function plan(context: PhaseContext, order: CallOptions, why: string | null): Promise<CallOutcome> {
  const { run, step, snapshot } = context;
  const file = run.plan as PlanFile;
  snapshot.attempt = null;
  step.emit('section', { type: 'section', text: 'Planning' });
  const { shown, revision } = why ? { shown: null, revision: null } : snapshot.planning.dialogue;
  // The run was stopped while this draft was shown, and it has been paid for.
  if (shown !== null && revision === null) {
    snapshot.planning.draft = { text: shown, problem: '' };
    return { kind: 'answered', ...run.spending };
  }
  const prompt = (): string => {
    const { gates, suite } = commandsOf(run.definition, snapshot.checks, surveyOfWork(run));
    const setbacks = why
      ? [
          ...snapshot.planning.invalidations,
          ...tasksWith(snapshot.tasks, 'blocked').map(([key, reason]) => `"${key}" was given up after ${reason}`),
        ]
      : [];
    return render(run.files.templates, 'plan', {
      ...projectView(run, gates, suite),
      ...knownFailuresView(run, snapshot.checks),
      notes: bulleted(snapshot.heard.noteOutcomes.map(({ note }) => note)),
      planPath: pathForAgent(run.definition, file.path),
      // The old plan is shown whole, and has these.
      ...(why && { request: null, preamble: null }),
      why,
      oldPlan: why && fenced(clip(file.read().text, 200_000), 'markdown'),
      learned: [readMemories(run), ...setbacks].join('\n').trim(),
      problem: snapshot.planning.draft?.problem,
      mayAsk: !why && !snapshot.planning.draft?.problem && mayAskQuestions(context),
      revision,
      shown: shown && fenced(clip(shown, 200_000), 'markdown'),
    });
  };
  const call = await consult(context, { role: 'plan', order, access: 'edit', prompt }, await wholeProject(context), {
    looks: true,
  });
  const block = /^(`{3,})(?:markdown|md)?\n([\s\S]*)\n\1[ \t]*$/m.exec(call.message);
  const spoken =
    block && !/^#{2,3} \w+ ?\d|^[-*] \[/m.test(call.message.slice(0, block.index)) ? (block[2] ?? '') : call.message;
  snapshot.planning.draft = { text: call.end.kind === 'answered' ? call.plan || spoken : '', problem: '' };
  return call.outcome;
}

/** A planner's words need not meet the project's rules for prose. */
const NO_LINT = '<!-- markdownlint-disable -->';

const checkedDraftSchema = z.object({ text: z.string(), problem: z.string().nullable(), notes: z.array(z.string()) });

/** `again` means that a person has said more, so the planner is called again, and has not failed. */
export type AdoptionResult = Backlog & { problem: string | null; ending: Ending | null; again?: boolean };

/** Verifies the draft, and writes it as the plan. */
export async function adoptPlan(context: PhaseContext, attempt: number, regenerated: boolean): Promise<AdoptionResult> {
  const { run, step, snapshot } = context;
  const file = run.plan as PlanFile;
  const {
    text: drafted,
    problem,
    notes,
  } = await step.once(`adopted-${attempt}`, checkedDraftSchema, () => {
    const notes = regenerated ? readInvalidations(file.read().text) : [];
    try {
      const draft = `${snapshot.planning.draft?.text.trim() ?? ''}\n`;
      const old = regenerated ? file.read() : null;
      const checked = parsePlan(checkedDraft(draft, file.path, old, skippedOf(run)), file.path);
      const text = withIntent(
        checked,
        old ? intentOf(old) : { request: redact(run.definition.job.request ?? ''), preamble: '' },
      );
      const isLinted = isPlanChecked(run) && !text.includes(NO_LINT);
      return {
        text: isLinted
          ? text.replace(/^.*\n+/, (title) => (title.startsWith('# ') ? `${title}${NO_LINT}\n\n` : title))
          : text,
        problem: null,
        notes,
      };
    } catch (error) {
      if (error instanceof UsageError) return { text: '', problem: error.message, notes };
      throw error;
    }
  });
  snapshot.planning.answeredInvalidations = distinct([
    ...snapshot.planning.answeredInvalidations,
    ...snapshot.planning.invalidations,
    ...notes,
  ]);
  const goOn = (how: 'answered' | 'revise' | 'stop'): AdoptionResult => {
    snapshot.planning.draft = null;
    return { ...backlog(context), problem: null, ending: how === 'stop' ? STOPPED : null, again: true };
  };
  const asked =
    problem &&
    !regenerated &&
    run.definition.asker &&
    (await askQuestions(context, attempt, snapshot.planning.draft?.text ?? ''));
  if (asked) return goOn(asked);
  if (problem) {
    snapshot.planning.draft = regenerated ? null : { text: '', problem };
    step.logDecision(
      `refused-${attempt}`,
      `the drafted plan was refused${regenerated ? ', so the old one stays' : ''}: ${oneLine(problem.split('\n')[0] ?? '', 300)}`,
    );
    return { ...backlog(context), problem: oneLine(problem, 400), ending: null };
  }
  const approved = regenerated ? { text: drafted } : await askForApproval(context, attempt, drafted);
  if (typeof approved === 'string') return goOn(approved);
  const { text } = approved;
  if (regenerated)
    await step.once('replaced', z.string(), () => step.writeLog(`plan-before-${step.serial}.txt`, file.read().text));
  await step.once(`written-${attempt}`, z.boolean(), () => {
    if (readText(file.path) !== text)
      run.overwriter.replace(file.path, text, { why: 'a new plan was written in its place' });
    return true;
  });
  if (await formatPlan(step, snapshot.line.tip)) run.learn({ formatsPlan: true });
  Object.assign(snapshot.planning, { draft: null, isPlanned: true });
  // What was tried for the old plan's open tasks says nothing of the new one's.
  const kept = tasksWith(snapshot.tasks, 'done').map(([key, done]) => [key, { done }]);
  snapshot.tasks = Object.fromEntries(kept);
  Object.assign(snapshot.planning.dialogue, { shown: null, revision: null });
  const written = `wrote a plan of ${count(file.read().tasks.length, 'task')} to ${displayPath(run.definition.workdir, file.path)}`;
  step.logDecision('adopted', written);
  return {
    ...backlog(context),
    problem: null,
    ending: run.definition.job.planOnly ? { state: 'done', reason: written } : null,
  };
}
