import { join } from 'node:path';
import { describeMetric, figure, type Goal, judgePairs, lastNumberIn, median } from '../../core/tasks/metric.ts';
import { fenced, lastChars, oneLine, plainText } from '../../core/text.ts';
import { checkCommand } from '../../project/checks/rehearsal.ts';
import type { ValidationReport } from '../../store/attempt.ts';
import { describeMeasured, type Measured, type Metric, measuredSchema } from '../../store/metric.ts';
import { readTail } from '../../system/disk/files.ts';
import { redact } from '../../system/secrets.ts';
import { describeEnd, describeFailedSetup, runCommand } from '../checks/command.ts';
import { leaseAt } from '../checks/lease.ts';
import type { PhaseContext } from '../step/context.ts';
import type { Step } from '../step/step.ts';

// Measures commits. Each measurement is in the trial checkout, as restored: none has a cache or a faster place that
// another lacks.

const FIRST_SAMPLES = 3;
const NOISY_SAMPLES = 9;

/** A measurement gave no number. The message is a clause that begins with the command. */
class Unmeasured extends Error {
  constructor(
    message: string,
    readonly output: string,
  ) {
    super(message);
  }
}

async function sample(step: Step, { command }: Goal, name: string, commit: string, base = commit): Promise<number> {
  const lease = await leaseAt(step, 'trial', name, commit, { base });
  let failedSetup = '';
  let value = null as number | null;
  const { finished, output, failure } = await runCommand(
    step,
    lease.checkout,
    name,
    { ...checkCommand(command), stdin: '' },
    {
      hasServices: true,
      async beforeLaunch() {
        const failed = await lease.ready();
        if (failed) failedSetup = `the ${describeFailedSetup(failed)}`;
        else step.emit(`${name}/start`, { type: 'checking', command: command.slice(0, 300) });
        return !failed;
      },
      // The errors of a broken pipeline have numbers too, so stderr does not count.
      async beforeTrim(directory) {
        value = lastNumberIn(readTail(join(directory, 'stdout'), 64_000));
      },
    },
  );
  const text = lastChars(redact(plainText(failure?.log ?? output)).trim(), 2000);
  const ending = finished.exitCode === 0 ? '' : describeEnd(finished, step.run.options.checkTimeout);
  const cause = failure?.why || failedSetup || ending;
  if (!cause && value !== null) return value;
  throw new Unmeasured(`\`${oneLine(command, 200)}\` ${cause ? `failed (${cause})` : 'printed no number'}`, text);
}

/** Measures a commit of the line, unless the best so far is its number. Gives what a person must mend, or null. */
export async function measureLine(context: PhaseContext, goal: Goal, commit: string): Promise<string | null> {
  const { run, step, snapshot } = context;
  const tree = await run.repo.treeOf(commit);
  // What another command has measured says nothing about this one.
  const earlier = snapshot.metric?.command === goal.command ? snapshot.metric : null;
  if (earlier?.tree === tree) return null;
  const values: number[] = [];
  const isNoisy = (): boolean => Boolean(earlier?.isNoisy) || new Set(values).size > 1;
  try {
    while (values.length < (isNoisy() ? NOISY_SAMPLES : FIRST_SAMPLES))
      values.push(await sample(step, goal, `metric-${tree.slice(0, 7)}-${values.length}`, commit));
  } catch (error) {
    if (!(error instanceof Unmeasured)) throw error;
    const printed = error.output ? `. Its output ends: ${oneLine(lastChars(error.output, 400), 400)}` : '';
    return `on the last commit, the metric ${error.message}${printed}. It must exit 0, with the figure as the last number on its stdout. Resume once it does, or with another --metric`;
  }
  const best = median(values);
  const first = {
    command: goal.command,
    start: best,
    history: [],
    tried: [],
    misses: 0,
    lastKept: snapshot.metric?.lastKept ?? null,
  };
  snapshot.metric = { ...first, ...earlier, best, tree, isNoisy: isNoisy() };
  const spread = `, the median of ${values.length} from ${figure(Math.min(...values))} to ${figure(Math.max(...values))}`;
  tell(context, `metric-${tree.slice(0, 7)}`, `the last commit measures ${figure(best)}${isNoisy() ? spread : ''}`);
  return null;
}

export function tell({ run, step, snapshot: { metric } }: PhaseContext, key: string, text: string): void {
  const standing = metric ? describeMetric({ ...metric, target: run.options.target ?? null }) : '';
  step.emit(key, { type: 'measured', text, standing });
}

/** Gives a report its number. Says why the work is not kept, unless it is a gain. */
export async function addMeasurement(
  context: PhaseContext,
  goal: Goal,
  report: ValidationReport,
): Promise<string | null> {
  const { run, step, snapshot } = context;
  const { base, commit } = report.candidate;
  const metric = snapshot.metric as Metric;
  const subject = [goal.command, metric.tree, await run.repo.treeOf(commit)];
  try {
    report.measured =
      run.findings.find('metric', subject, measuredSchema) ?? (await compare(step, goal, metric, base, commit));
  } catch (error) {
    if (!(error instanceof Unmeasured)) throw error;
    return `The metric ${error.message}.${error.output && `\n\n${fenced(error.output)}`}`;
  }
  run.findings.store('metric', subject, report.measured);
  metric.isNoisy ||= report.measured.pairs !== null;
  const said = describeMeasured(report.measured);
  tell(context, 'measured', `it measures ${said}`);
  const { isGain, pairs } = report.measured;
  return isGain ? null : `It measures ${said}, which is no gain${pairs ? ' beyond the noise' : ''}.`;
}

async function compare(step: Step, goal: Goal, metric: Metric, base: string, commit: string): Promise<Measured> {
  let taken = 0;
  const measure = (one: string): Promise<number> => sample(step, goal, `metric-${++taken}`, one, base);
  if (!metric.isNoisy) {
    const exact = { value: await measure(commit), best: metric.best, pairs: null };
    if (goal.sign * (exact.value - exact.best) <= 0) return { ...exact, isGain: false };
    // A coarse clock can look exact for a while.
    if ((await measure(base)) === exact.best && (await measure(commit)) === exact.value)
      return { ...exact, isGain: true };
  }
  const best: number[] = [];
  const own: number[] = [];
  while (judgePairs(goal.sign, best, own) === 'open') {
    // Each goes first in turn, so a machine that grows faster favours neither.
    const isOwnFirst = own.length % 2 === 0;
    if (isOwnFirst) own.push(await measure(commit));
    best.push(await measure(base));
    if (!isOwnFirst) own.push(await measure(commit));
  }
  const isGain = judgePairs(goal.sign, best, own) === 'gain';
  return { value: median(own), best: median(best), pairs: own.length, isGain };
}
