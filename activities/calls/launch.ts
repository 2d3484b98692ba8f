import { rmSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { NO_COMMANDS } from '../../agents/adapter.ts';
import type { Agent } from '../../agents/index.ts';
import { readMcp } from '../../agents/mcp.ts';
import { confine } from '../../system/confinement.ts';
import { makeIgnoredFolder, writeAtomically } from '../../system/disk/write.ts';
import { agentGitEnvironment } from '../../system/git/agent-marks.ts';
import type { Launch } from '../../system/process/durable.ts';
import { scriptsIn } from '../../system/shell.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';
import type { Call } from './call.ts';
import { manifestFile } from './manifest.ts';

/** The process of a call: its arguments, environment and confinement. */
export function launchOf(
  step: Step,
  workspace: Workspace,
  call: Call,
  agent: Agent,
  { prompt, directory }: { prompt: string; directory: string },
): Launch {
  const { definition, options, files } = step.run;
  const mcp = agent.adapter.mcp ? readMcp(definition) : null;
  const {
    args,
    env,
    files: needed = {},
  } = agent.adapter.invoke({
    access: call.access,
    model: agent.model,
    permissions: call.permissions ?? NO_COMMANDS,
    dangerous: Boolean(options.allowDangerous),
    budgetUsd: budgetOf(step),
    mcp,
    hidden: files.scenarios,
    scratch: files.scratch,
  });
  makeIgnoredFolder(files.scratch);
  for (const [path, text] of Object.entries(needed)) writeAtomically(path, text, { flush: false });
  rmSync(manifestFile(files), { force: true });
  // Codex takes its prompt from a final `-`. For a custom agent, extra arguments are the shell's "$@".
  const own =
    args.at(-1) === '-' && !agent.command
      ? [...args.slice(0, -1), ...agent.extraArguments, '-']
      : [...args, ...(agent.command ? ['agent'] : []), ...agent.extraArguments];
  const inWorkspace = (path: string): string => (options.devcontainer ? relative(workspace.workdir, path) : path);
  return confine(workspace, {
    argv: [agent.program, ...own],
    stdin: prompt,
    reads: [
      ...agent.adapter.reads,
      ...(mcp ? [mcp.file] : []),
      ...scriptsIn(agent.command ?? '').map(({ path }) => resolve(workspace.workdir, path)),
    ],
    env: {
      ...env,
      ...agentGitEnvironment(gitTraceFile(directory)),
      RALPH_ROLE: call.role,
      RALPH_ITERATION: String(Math.max(1, step.iteration)),
      RALPH_TASK_ID: call.taskId ?? undefined,
      RALPH_COMPONENT: definition.child?.component,
      RALPH_MODEL: agent.model ?? undefined,
      RALPH_MANIFEST: inWorkspace(manifestFile(files)),
      RALPH_PLAN: files.plan ? inWorkspace(files.plan) : undefined,
    },
  });
}

/** What this call may cost: its own cap, or what is left of the run's. */
export function budgetOf({ run }: Step): number | null {
  const { maxBudgetUsd = Number.POSITIVE_INFINITY, maxTotalCostUsd = Number.POSITIVE_INFINITY } = run.options;
  const budget = Math.min(maxBudgetUsd, maxTotalCostUsd - (run.spending.sharedCostUsd ?? 0));
  return Number.isFinite(budget) ? Math.max(0.0001, Number(budget.toFixed(4))) : null;
}

/** The file in a call's folder in which git lists the commands that the agent runs. */
export function gitTraceFile(directory: string): string {
  return join(directory, 'git-trace');
}
