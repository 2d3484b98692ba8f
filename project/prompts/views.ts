import { join } from 'node:path';
import { UsageError, unlessRefused } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import { describeMetric } from '../../core/tasks/metric.ts';
import { rulesFor } from '../../core/tasks/origins.ts';
import type { Task } from '../../core/tasks/task.ts';
import { clip, fenced } from '../../core/text.ts';
import { contextOf } from '../../plan/context.ts';
import { type Intent, intentOf } from '../../plan/intent.ts';
import { fieldName } from '../../plan/markdown/fields.ts';
import { referenceOf } from '../../plan/trackers/index.ts';
import type { Attempt } from '../../store/attempt.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { SCRATCH } from '../../store/files.ts';
import { metricStatus } from '../../store/metric.ts';
import type { Objection } from '../../store/objection.ts';
import { pathForAgent, pathInRepo } from '../../store/paths.ts';
import type { Proof } from '../../store/proof.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import type { Checks } from '../../store/snapshot-sections.ts';
import { stateOf } from '../../store/task-state.ts';
import type { RunWithPlan } from '../../store/tasks.ts';
import { knownFailuresOf } from '../../store/tests.ts';
import { isFile } from '../../system/disk/files.ts';
import { readUserText } from '../../system/disk/user-text.ts';
import { readMemories } from './memory.ts';
import { render } from './render.ts';

// What the templates can show. Every part that grows with a run has a bound, so a prompt's size stays steady.

const SPEC_LIMIT = 24_000;
const PREAMBLE_LIMIT = 8000;
const FAILURES_NAMED = 20;
const NOTES_LIMIT = 12_000;
const DESCRIPTION_LIMIT = 1_500_000;

/** The part that does not change from one iteration to the next. It comes first, where providers can cache it. */
export function projectView(run: RunWithPlan, gates: readonly string[], suite: string | null): object {
  const { definition } = run;
  const { files, workdir, options } = definition;
  const { request, preamble } = intentFor(run);
  const name = (path: string): string => pathForAgent(definition, path);
  let room = SPEC_LIMIT;
  const specs = files.specs
    .filter(isFile)
    .slice(0, 30)
    .map((path) => {
      const text = readUserText(path).trim();
      if (text && request.includes(text)) return { path: name(path), text: 'It is the request above.' };
      const shownText = room > 0 ? bounded(text, room, name(path)) : '';
      room -= text.length;
      return { path: name(path), text: shownText };
    });
  const notes = [workdir, definition.repo.root].map((folder) => join(folder, 'AGENTS.md')).find(isFile);
  return {
    planPath: files.plan && name(files.plan),
    progressPath: pathInRepo(definition, files.progress) !== null && isFile(files.progress) && name(files.progress),
    stopPath: name(files.stop[0]),
    manifestPath: join(SCRATCH, 'manifest'),
    requireManifest: options.requireManifest,
    request: request && fenced(bounded(request, SPEC_LIMIT, 'the plan'), 'text'),
    preamble: preamble && fenced(bounded(preamble, PREAMBLE_LIMIT, 'the plan'), 'markdown'),
    specs,
    agentNotes: notes && bounded(readUserText(notes).trim(), NOTES_LIMIT, 'AGENTS.md'),
    instructions: readUserText(files.prompt).trim(),
    gates: gates.length > 0 && fenced(gates.join('\n'), 'sh'),
    suite: suite && fenced(suite, 'sh'),
    context: definition.job.context,
    hasTracker: definition.job.tracker !== null,
  };
}

/** All that an implementer can know of what is wanted. */
export function publicTexts(run: RunWithPlan, tasks: readonly Task[]): string[] {
  const { request, preamble } = intentFor(run);
  const planned = tasks.filter(({ origin }) => origin !== 'scenarios');
  const specs = run.definition.files.specs.filter(isFile).map(readUserText);
  return [request, preamble, ...specs, ...planned.flatMap(({ title, description }) => [title, description])];
}

/** The run's own request, or else the one that its plan was written for. A loop of a build has the build's too. */
function intentFor({ definition: { job }, plan }: RunWithPlan): Intent {
  let own: Intent | null = null;
  try {
    own = plan && intentOf(plan.read());
  } catch (error) {
    // The plan is still to be written.
    if (!(error instanceof UsageError)) throw error;
  }
  return {
    request: job.request || own?.request || job.intent?.request || '',
    preamble: distinct([job.intent?.preamble, own?.preamble]).join('\n\n'),
  };
}

export function knownFailuresView({ home, definition }: RunWithPlan, checks: Readonly<Checks>): object {
  const names = home ? knownFailuresOf({ home, definition }, checks) : [];
  const more = names.length > FAILURES_NAMED ? [`and ${names.length - FAILURES_NAMED} more`] : [];
  return {
    knownFailures: bulleted([...names.slice(0, FAILURES_NAMED), ...more]),
    acceptsFailures: definition.options.acceptKnownFailures,
  };
}

export function bulleted(items: readonly string[]): string {
  return items.map((item) => `- ${item}`).join('\n');
}

/** A task's text without the fields that the prompt gives by themselves. */
function withoutFields({ description, validation }: Task): string {
  const isRepeated = (line: string): boolean => {
    const name = fieldName(line);
    if (name === 'validation') return validation !== null && line.replace(/[\s.`]+$/, '').endsWith(validation);
    return name === 'followUpOf' || (name === 'status' && /:\W*(pending|in.progress)\W*$/i.test(line));
  };
  return description
    .split('\n')
    .filter((line) => !isRepeated(line))
    .join('\n')
    .trim();
}

function describePermissions(definition: RunDefinition, attempt: Attempt, toolchain: readonly string[]): object {
  const { allowDangerous, allowInstall, allowCmd = [] } = definition.options;
  return {
    isUnrestricted: allowDangerous,
    toolchain: toolchain.join(', '),
    alsoAllowed: [...allowCmd, ...rulesFor(attempt.task).extraCommands].map((prefix) => `\`${prefix}\``).join(', '),
    mayInstall: allowInstall || allowDangerous,
  };
}

function bounded(text: string, limit: number, path: string): string {
  return text.length <= limit ? text : `${clip(text, limit)}\n\n(Cut here. Read ${path} for the rest.)`;
}

export function taskView(run: RunWithPlan, { task, rootKey }: Pick<Attempt, 'task' | 'rootKey'>): object {
  const plan = unlessRefused(() => run.plan?.read());
  const context = plan ? contextOf(plan, rootKey) : '';
  return {
    surroundings: context && fenced(context, 'markdown'),
    id: task.id,
    // An issue's title is in its description, where it is marked as material.
    title: referenceOf(task) ? `Resolve the issue ${referenceOf(task)}.` : task.title,
    description: referenceOf(task) ? task.description : clip(withoutFields(task), DESCRIPTION_LIMIT),
    files: task.description.split('\n').some((line) => fieldName(line) === 'files') ? '' : task.files.join(', '),
    validation: task.validation && fenced(task.validation, 'sh'),
    judge: task.judge,
  };
}

/** Everything that an agent working on the task in hand is shown. */
export function attemptView(run: RunWithPlan, snapshot: Readonly<Snapshot>, attempt: Attempt): object {
  const { task, rootKey } = attempt;
  const {
    feedback,
    diagnosis,
    handoff,
    objections = [],
    discarded,
    judgedWork,
    redone,
  } = stateOf(snapshot.tasks, rootKey);
  const { options } = run.definition;
  const metric = rulesFor(task).measured && metricView(run.definition, snapshot);
  const isAfresh = discarded && discarded.work === judgedWork;
  return {
    ...projectView(run, attempt.gates, attempt.suite),
    ...knownFailuresView(run, snapshot.checks),
    task: taskView(run, attempt),
    position: attempt.position,
    inlineReview: options.review === 'inline',
    hasReviewer: options.review === 'agent',
    promise: rulesFor(task).openEnded && options.completionPromise,
    memories: withoutRepeats(readMemories(run), snapshot.memory.recent),
    recent: !metric && bulleted(snapshot.memory.recent.map(withoutRepeatedReason)),
    metric,
    hasServices: options.services !== undefined,
    objections: bulleted(objections.filter(({ files }) => files.length > 0).map(describeObjection)),
    mayAppeal: objections.some(({ isUpheld }) => !isUpheld),
    redone: redone && { ...redone, commit: redone.commit?.slice(0, 12) ?? null },
    isAfresh,
    isGone: isAfresh || metric,
    feedback,
    remarks: bulleted(snapshot.memory.remarks),
    diagnosis,
    handoff,
    notes: bulleted(attempt.notes),
  };
}

function metricView(definition: RunDefinition, { metric }: Readonly<Snapshot>): object {
  const { options } = definition;
  const status = metricStatus(definition, metric);
  return {
    way: options.maximize ? 'raise' : 'lower',
    command: fenced(options.metric ?? '', 'sh'),
    standing: status && describeMetric(status),
    isNoisy: metric?.isNoisy,
    tried: bulleted(metric?.tried ?? []),
  };
}

export function describeObjection({ files, why }: Objection): string {
  return `${files.map(({ path }) => path).join(', ')}: ${why}`;
}

/** A failure is also a lesson, which a prompt need not give beside the iteration that it is from. */
function withoutRepeats(memories: string, recent: readonly string[]): string {
  const isRepeat = (line: string): boolean => {
    const [, iteration, lesson = ''] = /, iteration (\d+): (.*)/.exec(line) ?? [];
    return recent.some(
      (one) => one.startsWith(`Iteration ${iteration},`) && one.includes(`not done: ${lesson.slice(0, 40)}`),
    );
  };
  return memories
    .split('\n')
    .filter((line) => !isRepeat(line))
    .join('\n');
}

function withoutRepeatedReason(line: string, index: number, lines: readonly string[]): string {
  const reason = /not done: .*?\. Files:/.exec(line)?.[0];
  return reason && lines[index - 1]?.includes(reason)
    ? line.replace(reason, 'not done, for the same reason. Files:')
    : line;
}

export function implementPrompt(
  run: RunWithPlan,
  snapshot: Readonly<Snapshot>,
  attempt: Attempt,
  { reflect, toolchain, onlyEdits }: { reflect: boolean; toolchain: readonly string[]; onlyEdits?: boolean },
): string {
  const { definition } = run;
  const { style, examples } = definition.learned.convention;
  const subject =
    style === 'conventional'
      ? 'a Conventional Commit subject'
      : `a commit subject in the style of ${examples.map((one) => `"${one}"`).join(' or ')}`;
  return render(definition.files.templates, 'implement', {
    ...attemptView(run, snapshot, attempt),
    ...describePermissions(definition, attempt, toolchain),
    subject: style !== 'ticket' && subject,
    reflect,
    onlyEdits,
  });
}

export function proofView({ outcome, how, tests, failure, untested }: Proof): object {
  return {
    passesAnyway: outcome === 'passes-anyway',
    isProven: outcome === 'proven',
    isByMutant: how === 'mutant',
    provingTests: bulleted(tests),
    failure: failure && fenced(failure),
    untested: bulleted(untested),
  };
}
