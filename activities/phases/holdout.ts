import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { readJudgement } from '../../core/answers/answers.ts';
import { JUDGEMENT_SCHEMA } from '../../core/answers/schemas.ts';
import { INTEGRATION } from '../../core/policy/build.ts';
import type { CallOptions, CallOutcome, Scored } from '../../core/status/outcomes.ts';
import { withoutScenarioDetails } from '../../core/tasks/scenario-hints.ts';
import { count, fenced } from '../../core/text.ts';
import { commandsOf } from '../../project/checks/commands.ts';
import { permissionsFor } from '../../project/checks/permissions.ts';
import { render } from '../../project/prompts/render.ts';
import { projectView, publicTexts, taskView } from '../../project/prompts/views.ts';
import { type Holdout, readScenarios } from '../../project/settings/scenarios.ts';
import type { ValidationReport } from '../../store/attempt.ts';
import type { Candidate } from '../../store/candidate.ts';
import { readDefinition } from '../../store/definition.ts';
import { pathsOutsideWork } from '../../store/paths.ts';
import { judgementSchema } from '../../store/schemas.ts';
import { noWorkOn } from '../../store/task-state.ts';
import { currentTasks } from '../../store/tasks.ts';
import { digest } from '../../system/disk/digest.ts';
import { isUnder } from '../../system/disk/paths.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { orNull } from '../../system/git/git.ts';
import { leaseAt } from '../checks/lease.ts';
import type { Answered, Looking } from '../produce/call.ts';
import { consult } from '../produce/call.ts';
import { currentNotes } from '../produce/notes.ts';
import { addTask, backlog } from '../records/backlog.ts';
import { workDiff } from '../records/diff.ts';
import { placeOfAgent, surveyOfWork } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { attemptOf } from '../step/context.ts';
import type { Run } from '../step/run.ts';
import { setUpScenario, setupOf } from './scenario-setup.ts';

// Judging by an agent: of holdout scenarios, and of a task that no command can check.

const REPAIR_KEY = 'holdout repair';

/** A component is judged on the scenarios that name it, and the integration pass on the rest. */
function scenariosOf({ home, definition, files }: Run, tier?: number): Holdout[] {
  const { child } = definition;
  const all = child && !child.judges ? [] : readScenarios(files.scenarios).filter((one) => !tier || one.tier === tier);
  if (!child || all.length === 0) return all;
  const components = readDefinition(home, child.build).job.build?.components.map(({ name }) => name) ?? [];
  return all.filter(
    ({ component = '' }) => (components.includes(component) ? component : INTEGRATION) === child.component,
  );
}

export function tiersOf(run: Run): number[] {
  const scenarios = scenariosOf(run);
  return [1, 2, 3].map((tier) => scenarios.filter((one) => one.tier === tier).length);
}

const keyOf = (scenario: Holdout): string => digest(JSON.stringify(scenario));

/** False once a person has changed the product, the scenario or the threshold. */
export function stillFallsShort({ run, snapshot }: PhaseContext): boolean {
  return scenariosOf(run)
    .map((scenario) => snapshot.judging.scores[keyOf(scenario)])
    .some((one) => one?.commit === snapshot.line.tip && one.score < run.options.threshold);
}

export function judge(
  context: PhaseContext,
  order: CallOptions,
  which: { tier: number; index: number } | null,
): Promise<CallOutcome> {
  const { run } = context;
  return which ? judgeScenario(context, order, scenariosOf(run, which.tier)[which.index]) : judgeTask(context, order);
}

async function askJudge(
  context: PhaseContext,
  order: CallOptions,
  secret: boolean,
  commands: (string | null)[],
  prompt: () => Promise<string>,
  about: Candidate,
  setUp?: Looking['setUp'],
): Promise<Answered> {
  const { run, snapshot } = context;
  const { gates, suite } = commandsOf(run.definition, snapshot.checks, surveyOfWork(run));
  const call = await consult(
    context,
    {
      role: 'judge',
      order,
      access: 'try',
      secret,
      permissions: permissionsFor(run.definition, [...commands, ...gates, suite], [], await placeOfAgent(run, 'trial')),
      prompt,
      schema: JUDGEMENT_SCHEMA,
      whyUnusable: (message) => (readJudgement(message) ? null : 'the judge gave no score'),
    },
    about,
    { looks: true, setUp },
  );
  // A change to an existing file voids the score.
  if (call.edited.length === 0) return call;
  const end = { kind: 'failed', why: 'the judge edited the product, so its score is void' } as const;
  return { ...call, end, outcome: { ...end, ...run.spending } };
}

async function judgeTask(context: PhaseContext, order: CallOptions): Promise<CallOutcome> {
  const { run, step } = context;
  const attempt = attemptOf(context);
  const findings = attempt.findings as ValidationReport;
  step.emit('review', { type: 'phase', phase: 'review' });
  const prompt = async (): Promise<string> =>
    render(run.files.templates, 'judge', {
      task: taskView(run, attempt),
      diff: (await workDiff(run, findings.candidate)) || 'Nothing was changed.',
    });
  const subject = [attempt.task.judge, findings.candidate.base, findings.candidate.work, currentNotes(context)];
  const earlier = run.findings.find('judge', subject, judgementSchema);
  const call = earlier ? null : await askJudge(context, order, false, [], prompt, findings.candidate);
  const outcome = call?.outcome ?? { kind: 'answered', ...run.spending };
  attempt.judgement = call?.end.kind === 'answered' ? readJudgement(call.message) : earlier;
  if (!attempt.judgement) return outcome;
  run.findings.store('judge', subject, attempt.judgement);
  const passed = attempt.judgement.score >= run.options.threshold;
  step.logDecision('judged', `judge: ${passed ? 'pass' : 'fail'}, ${attempt.judgement.why}`);
  if (!passed) findings.problem = `The judge failed the task: ${attempt.judgement.why}`;
  return outcome;
}

async function judgeScenario(
  context: PhaseContext,
  order: CallOptions,
  scenario: Holdout | undefined,
): Promise<CallOutcome> {
  const { run, step, snapshot } = context;
  const commit = snapshot.line.tip;
  const earlier = scenario && snapshot.judging.scores[keyOf(scenario)];
  if (earlier && (await hasSameWork(run, earlier.commit, commit))) earlier.commit = commit;
  if (!scenario || earlier?.commit === commit) return { kind: 'answered', ...run.spending };
  step.emit('review', { type: 'phase', phase: 'review' });
  const { key: _, setup: _setup, ...shown } = scenario;
  const { commands: alreadyRun, sentences } = setupOf(scenario);
  const prompt = render(run.files.templates, 'judge', {
    ...projectView(run, [], null),
    scenario: fenced(
      stringify({ ...shown, ...(sentences.length > 0 && { setup: sentences }) }, { lineWidth: 0 }),
      'yaml',
    ),
    alreadyRun: alreadyRun.length > 0 && fenced(alreadyRun.join('\n'), 'sh'),
  });
  const steps = [...scenario.setup, ...scenario.steps.map(({ action }) => action)];
  const commands = steps.flatMap((text) =>
    [...text.matchAll(/`([^`]+)`/g)]
      .map(([, code = '']) => code)
      .concat(/^[a-z./]/.test(text) ? [text.replace(/^run /, '')] : []),
  );
  const checks = currentTasks(context)
    .slice(-20)
    .map(({ validation }) => validation);
  const call = await askJudge(
    context,
    order,
    true,
    [...commands, ...checks],
    async () => prompt,
    noWorkOn(commit),
    // A call that is launched again has new services, which need the set-up too.
    (checkout, variables) =>
      setUpScenario(step, `setup-${order.number}-${randomUUID().slice(0, 8)}`, scenario, checkout, variables),
  );
  // No data of the scenario stays in the checkout.
  await (await leaseAt(step, 'trial', `after-${order.number}`, commit)).ready();
  const judgement = call.end.kind === 'answered' ? readJudgement(call.message) : null;
  if (judgement)
    snapshot.judging.scores[keyOf(scenario)] = {
      ...judgement,
      name: scenario.name,
      commit,
      best: Math.max(earlier?.best ?? 0, judgement.score),
    };
  writeAtomically(
    join(run.directory, 'holdout', `${step.serial}-${order.number}.md`),
    `${prompt}\n## The judge's answer\n\n${call.message}\n`,
  );
  return call.outcome;
}

/** The records, and the ticks in the plan, are nothing that a judge sees. */
async function hasSameWork({ repo, definition, files }: Run, one: string, other: string): Promise<boolean> {
  const records = new Set([...pathsOutsideWork(definition), ...(files.plan ? [repo.path(files.plan)] : [])]);
  return (await orNull(repo.changes(one, other)))?.every(({ path }) => isUnder(records, path)) ?? false;
}

/**
 * Compares a tier's scores with the threshold. A shortfall becomes a task that says what failed without revealing the
 * scenario.
 */
export function score(context: PhaseContext, tier: number): Scored {
  const { run, step, snapshot } = context;
  const { threshold } = run.options;
  const judged = scenariosOf(run, tier).map((scenario) => ({
    scenario,
    score: 0,
    best: 0,
    why: '',
    hint: '',
    ...snapshot.judging.scores[keyOf(scenario)],
  }));
  const current = scenariosOf(run).map(keyOf);
  for (const key of Object.keys(snapshot.judging.scores))
    if (!current.includes(key)) delete snapshot.judging.scores[key];
  const short = judged.filter((one) => one.score < threshold);
  const mean = Math.round(
    judged.reduce((sum, one) => sum + Math.min(one.score, threshold), 0) / Math.max(1, judged.length),
  );
  step.logDecision(
    `tier-${tier}`,
    `holdout tier ${tier}: scores ${judged.map((one) => one.score).join(', ')} against a threshold of ${threshold}`,
  );
  for (const [index, one] of judged.entries()) {
    if (one.score < threshold && one.best >= threshold)
      run.warn(`regression: scenario ${index + 1} of tier ${tier} fell from ${one.best} to ${one.score}`);
  }
  if (short.length === 0) return { kind: 'met', ...backlog(context) };
  const secrets = readScenarios(run.files.scenarios).flatMap(({ name, description = '', setup, steps }) => [
    name,
    description,
    ...setup,
    ...steps.flatMap(({ action, expect }) => [action, ...expect]),
  ]);
  const known = publicTexts(run, currentTasks(context));
  const accounts = short
    .slice(0, 10)
    .map(
      (one) =>
        `- ${withoutScenarioDetails(one.hint || one.why, secrets, known) || 'The product does not yet do all that the spec says.'} (score ${one.score})`,
    );
  const description = `A judge tried the product as a user would, and it fell short in ${count(short.length, 'way')}. What was tried is withheld, so fix the behaviour in general, by the spec.\n\n${accounts.join('\n')}`;
  const { key, id, title } = addTask(context, {
    origin: 'scenarios',
    key: REPAIR_KEY,
    title: 'Repair what the holdout judge found',
    description,
  });
  return { kind: 'short', tier, score: mean, task: { key, id, title }, ...backlog(context) };
}
