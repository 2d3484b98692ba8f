import { distinct } from '../../core/lists.ts';
import type { CallOutcome } from '../../core/outcomes.ts';
import { withChanges } from '../../store/touched.ts';
import { wasLaunched } from '../../system/process/durable.ts';
import type { Secrets } from '../../system/secrets/known.ts';
import type { Workspace } from '../../system/workspace.ts';
import { type Answer, type Call, callAgent, callName, launchName } from '../calls/call.ts';
import { findObstacle } from '../step/obstacles.ts';
import type { Step } from '../step/step.ts';
import { type CallEffects, callEffectsSchema, settleLaunch } from './after-call.ts';
import { type BeforeCall, beforeCallSchema, captureBeforeCall, type TaskInHand } from './before-call.ts';

const MAX_LAUNCHES = 4;

export interface GuardedCall extends Answer, CallEffects {
  outcome: CallOutcome;
}

const NO_EFFECTS: CallEffects = {
  refusals: [],
  remarks: [],
  changes: [],
  kept: [],
  planWritten: null,
  ignoredSource: [],
  manifest: null,
  collision: null,
};

/**
 * Calls an agent, and undoes whatever it did that is not allowed. A call that was lost in a crash is launched again.
 * Each launch is compared with the workspace just before it, so what a person changes in between is never the agent's.
 */
export async function guardedCall(
  step: Step,
  workspace: Workspace,
  call: Call,
  facts: TaskInHand,
): Promise<GuardedCall> {
  const { run } = step;
  const redacted = { ...call, prompt: async () => withoutSecrets(run.secrets, await call.prompt()) };
  let effects = NO_EFFECTS;
  for (let launch = 1; ; launch++) {
    const name = launchName(call, launch);
    const cache = `${launch === 1 ? callName(call) : name}.pin`;
    const inHand = { ...facts, touched: withChanges(facts.touched, effects.kept) };
    const capture = (): Promise<BeforeCall> => captureBeforeCall(step, workspace, inHand);
    const answered = await callAgent(step, workspace, redacted, name, async () => {
      if (call.access === 'edit') await run.learnSecrets();
      const obstacle = await findObstacle(step, workspace.repo);
      if (!obstacle) step.cache(cache, await capture());
      return obstacle;
    });
    // The agent, or a person meanwhile, may have written a .env file.
    if (call.access === 'edit' && (await run.learnSecrets())) step.redactLogs();
    const { lost, ...answer } = run.secrets.redactAll(answered);
    if (wasLaunched(step.path(name))) {
      const settle = async (): Promise<CallEffects> =>
        settleLaunch(step, workspace, {
          call,
          name,
          inHand,
          before: await step.once(cache, beforeCallSchema, capture),
        });
      effects = combine(effects, await step.once(`${name}.effects`, callEffectsSchema, settle));
    }
    if (lost && launch < MAX_LAUNCHES) continue;
    const end = answer.end.kind === 'rotated' ? { ...answer.end, changed: effects.changes.length > 0 } : answer.end;
    return { ...answer, ...effects, end, outcome: { ...end, ...run.spending } };
  }
}

/** An agent that is not told why a prompt says `[redacted]` takes it for a fault in the files. */
function withoutSecrets(secrets: Secrets, prompt: string): string {
  const redacted = secrets.redact(prompt);
  return redacted === prompt
    ? prompt
    : `${redacted}\nThe engine has put \`[redacted]\` in the place of each secret in this prompt. The files have the real values.\n`;
}

function combine(first: CallEffects, second: CallEffects): CallEffects {
  return {
    refusals: distinct([...first.refusals, ...second.refusals]),
    remarks: distinct([...first.remarks, ...second.remarks]),
    changes: [...first.changes, ...second.changes],
    kept: [...first.kept, ...second.kept],
    planWritten: second.planWritten ?? first.planWritten,
    ignoredSource: [...first.ignoredSource, ...second.ignoredSource],
    manifest: second.manifest ?? first.manifest,
    movedPlan: second.movedPlan ?? first.movedPlan,
    collision: second.collision ?? first.collision,
  };
}
