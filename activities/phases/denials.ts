import { quote } from 'shell-quote';
import { distinct } from '../../core/lists.ts';
import { listSome, oneLine } from '../../core/text.ts';
import { flagsToAllow, needsInstall, permissionsOf } from '../../project/checks/permissions.ts';
import type { Attempt, ValidationReport } from '../../store/attempt.ts';
import { stateOf } from '../../store/task-state.ts';
import type { PhaseContext } from '../step/context.ts';

// No further attempt can mend a denied command, so where one keeps a task from being done, a person is asked at once.

const COMPLAINS = /denied|permission|not (allowed|permitted)|approv|blocked|could ?n[o'’]t|can ?n?[o'’]t|unable/i;

function flagsFor({ run }: PhaseContext, attempt: Attempt): string[] {
  const permissions = permissionsOf(run.definition, attempt);
  return distinct((attempt.denied ?? []).flatMap((command) => flagsToAllow(command, permissions)));
}

/** Agents try many a command that they can do without, so most denials stop nothing. */
export function isStoppedByDenial(
  context: PhaseContext,
  attempt: Attempt,
  { problem, changes }: ValidationReport,
): boolean {
  const worked = changes.length > 0;
  const { denied = [], said, checkIsOwn } = attempt;
  if (denied.length === 0) return false;
  const wantsInstall = needsInstall(flagsFor(context, attempt));
  if (problem)
    return (
      !worked ||
      wantsInstall ||
      denied.some((command) => stateOf(context.snapshot.tasks, attempt.rootKey).denied?.includes(command))
    );
  return !worked && !checkIsOwn && (wantsInstall || COMPLAINS.test(said?.text ?? ''));
}

/** What was denied, and the command that goes on with it allowed. */
export function adviceOnDenial(context: PhaseContext, attempt: Attempt): string {
  const { definition } = context.run;
  const commands = listSome(
    (attempt.denied ?? []).map((command) => `\`${oneLine(command, 120)}\``),
    3,
  );
  const flags = flagsFor(context, attempt);
  // A repeated flag replaces its earlier values.
  const earlier = (lead: string, values: readonly string[] = []): string[] =>
    flags.some((flag) => flag.startsWith(lead)) ? values.map((value) => lead + quote([value])) : [];
  const { allowCmd, agentArg } = definition.options;
  const all = [...earlier('--allow-cmd ', allowCmd), ...earlier('--agent-arg=', agentArg), ...flags];
  return `the agent was denied ${commands}, which ${attempt.task.id} needs. Allow it with: ralph resume ${definition.name} ${all.join(' ')}`;
}
