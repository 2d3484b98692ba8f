import { join } from 'node:path';
import { ignoredIn } from '../../checkouts/copying/listing.ts';
import { ownIgnored } from '../../checkouts/environment/own.ts';
import { distinct } from '../../core/lists.ts';
import { INTEGRATION } from '../../core/policy/build.ts';
import type { FreshCheckout } from '../../core/tasks/evidence.ts';
import type { Task } from '../../core/tasks/task.ts';
import { oneLine } from '../../core/text.ts';
import { bulleted } from '../../project/prompts/views.ts';
import type { CheckResult } from '../../store/attempt.ts';
import { checkResultSchema } from '../../store/attempt.ts';
import { pathsOutsideWork } from '../../store/paths.ts';
import { digest } from '../../system/disk/digest.ts';
import { statOf } from '../../system/disk/files.ts';
import { runCheck } from '../checks/check.ts';
import { explainRed } from '../checks/explain.ts';
import { leaseAt } from '../checks/lease.ts';
import { addTask } from '../records/backlog.ts';
import { hasOneCheckout, releaseClones, surveyOfWork, workClone } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import type { FinalRules } from './final-checks.ts';
import { commandsIn, isFailure, runFinalChecks } from './final-checks.ts';

// The last commit must pass the final checks in a checkout that was never used: with nothing but the project's set-up,
// and the person's own ignored files.

const KEY = 'fresh checkout';

/** Gives the task that is to repair a failure there, or null if there is nothing that an agent could do. */
export async function checkFreshCheckout(
  context: PhaseContext,
  rules: FinalRules,
): Promise<Task | 'interrupted' | null> {
  const { run, step, snapshot } = context;
  const { checks, line } = snapshot;
  const { child, options, start, learned } = run.definition;
  if (options.freshCheckout === 'off' || (child && !(child.component === INTEGRATION && child.judges))) return null;
  const commands = commandsIn(rules);
  const of = digest([line.tip, ...commands].join('\0'));
  if (checks.fresh?.of === of && checks.fresh.state !== 'red') return null;
  const conclude = (state: FreshCheckout): null => {
    checks.fresh = { of, state };
    return null;
  };
  const unavailable = (why: string): null => {
    run.warn(`the last commit could not be checked in a fresh checkout: ${why}`);
    return conclude('unavailable');
  };
  if (commands.length === 0 || options.inPlace) return conclude('unavailable');
  if (hasOneCheckout(run)) return unavailable('a devcontainer has only one');

  step.emit('fresh', { type: 'section', text: 'Final checks, in a fresh checkout' });
  const failure = await firstFailure(context, 'fresh', { commit: line.tip, commands, rules });
  // A check may use output that only the project's build makes.
  const builds = failure && !failure.isSetup ? surveyOfWork(run).builds : [];
  const built = { commit: line.tip, commands, rules, builds, occasion: 'after a build' };
  const passes = !failure || (builds.length > 0 && !(await firstFailure(context, 'fresh-built', built)));
  if (step.isInterrupted()) return 'interrupted';
  if (!failure || passes) return conclude('green');

  const what = `\`${oneLine(failure.command, 120)}\` fails there (${failure.summary})`;
  const wasGreen = learned.greenAtStart.filter((command) => commands.includes(command));
  const first = { commit: start.sha, commands: wasGreen, rules, occasion: 'on the first commit' };
  const atStart = await firstFailure(context, 'fresh-start', first);
  if (step.isInterrupted()) return 'interrupted';
  if (atStart)
    return unavailable(
      `${what}, and \`${oneLine(atStart.command, 120)}\` fails there on the commit that the run began with`,
    );
  if (
    failure.isSetup &&
    /ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ECONN|resolve host|name resolution|dns error/i.test(failure.output)
  )
    return unavailable(`${what}, for want of a network`);
  conclude('red');
  return repairTask(context, failure);
}

interface Trial {
  commit: string;
  commands: readonly string[];
  rules: FinalRules;
  /** Commands that run after the set-up. */
  builds?: readonly string[];
  /** For a trial that only looks for the cause of a failure, how the log names it. */
  occasion?: string;
}

function firstFailure(context: PhaseContext, name: string, trial: Trial): Promise<CheckResult | null> {
  const { run, step, snapshot } = context;
  const { commit, commands, rules, builds = [], occasion } = trial;
  return step.once(name, checkResultSchema.nullable(), async () => {
    // An earlier ending may have copied the agents' own files to the person's folder.
    const ignored = await ignoredIn(run.repo, pathsOutsideWork(run.definition));
    const only = ignored.filter((path) => !Object.hasOwn(snapshot.outputs, path));
    const lease = await leaseAt(step, 'fresh', name, commit, { only });
    const build = builds.join(' && ') || (commands.length === 0 && 'true');
    const made = build ? await runCheck(step, lease, `${name}-build`, build, { mayBeEmpty: true, occasion }) : null;
    const results =
      made && !made.green ? [made] : await runFinalChecks(context, lease, name, commands, rules, occasion);
    await releaseClones(run, ['fresh']);
    // The first commit has other tests than the last, so only its exit status counts.
    return (
      results.find((one) => (commit === run.definition.start.sha ? !one.green : isFailure(context, one, rules))) ?? null
    );
  });
}

async function repairTask(context: PhaseContext, result: CheckResult): Promise<Task> {
  const clone = workClone(context.run);
  const written = Object.keys(context.snapshot.outputs).filter(
    (path) => clone && statOf(join(clone.repo.info.root, path)),
  );
  const lacking = bulleted(distinct([...written, ...(clone ? await ownIgnored(clone) : [])]).slice(0, 30));
  const description = [
    "The checks pass here, and fail in a fresh checkout of the last commit. Make them pass there too, with nothing but the project's set-up, and its `build` script or target if it has one.",
    lacking
      ? `This checkout has these, which git ignores and so the commit lacks:\n\n${lacking}`
      : 'This checkout has no new file that the commit lacks.',
    'The manifest and the lockfile must also declare every dependency that was installed here.',
    explainRed(result),
  ].join('\n\n');
  return addTask(context, {
    origin: 'fresh',
    key: KEY,
    title: 'Make the checks pass in a fresh checkout',
    description,
  });
}
