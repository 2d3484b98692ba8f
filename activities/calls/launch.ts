import { copyFileSync, mkdirSync, rmSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { NO_COMMANDS } from '../../agents/adapter.ts';
import type { Agent } from '../../agents/index.ts';
import { readMcp } from '../../agents/mcp.ts';
import { AGENT_COMMITTER } from '../../checkouts/in-place.ts';
import { watcherIn } from '../../project/survey/behind.ts';
import { recordFiles, SCRATCH } from '../../store/files.ts';
import { pathForAgent } from '../../store/paths.ts';
import { ARTIFACTS } from '../../store/pictures.ts';
import type { Place } from '../../system/confinement.ts';
import { confine } from '../../system/confinement.ts';
import { makeIgnoredFolder, writeAtomically } from '../../system/disk/write.ts';
import type { Launch } from '../../system/process/durable.ts';
import { scriptFilesOf } from '../../system/shell.ts';
import type { Step } from '../step/step.ts';
import type { Call } from './call.ts';
import { manifestFile } from './manifest.ts';
import type { Share } from './shares.ts';

/** The process of a call: its arguments, environment and confinement. */
export function launchOf(
  step: Step,
  place: Place,
  call: Call,
  agent: Agent,
  { prompt, share }: { prompt: string; share: Share | null },
): Launch {
  const { definition, options, files } = step.run;
  const { workdir, repo, confinement } = place;
  const forAgent = (path: string): string => (options.devcontainer ? relative(workdir, path) : path);
  const scratch = join(workdir, SCRATCH);
  const here = (file: string): string => resolve(workdir, pathForAgent(definition, file));
  makeIgnoredFolder(scratch);
  const mcp = agent.adapter.mcp ? readMcp(definition) : null;
  // A container sees only the checkout.
  if (mcp && options.devcontainer) {
    copyFileSync(mcp.file, join(scratch, 'mcp.json'));
    mcp.file = forAgent(join(scratch, 'mcp.json'));
  }
  const {
    args,
    env,
    files: needed = {},
    reads = [],
    startedBy = [],
  } = agent.adapter.invoke({
    access: call.access,
    model: agent.model,
    effort: agent.effort,
    schema: call.schema ?? null,
    permissions: { ...(call.permissions ?? NO_COMMANDS), urls: Object.values(call.services?.urls ?? {}) },
    dangerous: Boolean(options.allowDangerous),
    budgetUsd: budgetOf(share?.usd ?? options.maxBudgetUsd),
    mcp,
    hidden: files.scenarios,
    scratch: forAgent(scratch),
    workdir,
    gitRoot: repo.info.kind === 'shadow' ? null : repo.info.root,
    personsRoot: repo.info.kind === 'shadow' ? definition.workdir : definition.repo.root,
    enginesFiles: [
      ...recordFiles(files).filter((path) => call.role !== 'plan' || path !== files.plan),
      ...files.configs,
    ].map(here),
    isAdvisor: call.role !== 'implement' && call.role !== 'reflect',
    commandTimeoutMs: options.checkTimeout,
    ownCheck:
      call.ownCheck && !watcherIn(call.ownCheck, workdir)
        ? { command: call.ownCheck, stopFile: pathForAgent(definition, files.stop[0]) }
        : null,
    isConfined: confinement.kind !== 'none',
    distrusts: definition.job.reviewSince !== null,
  });
  for (const [path, text] of Object.entries(needed)) writeAtomically(resolve(workdir, path), text, { flush: false });
  rmSync(manifestFile(place), { force: true });
  const artifacts = join(scratch, ARTIFACTS);
  rmSync(artifacts, { recursive: true, force: true });
  mkdirSync(artifacts);
  // Codex takes its prompt from a final `-`. For a custom agent, extra arguments are the shell's "$@".
  const own =
    args.at(-1) === '-' && !agent.command
      ? [...args.slice(0, -1), ...agent.extraArguments, '-']
      : [...args, ...(agent.command ? ['agent'] : []), ...agent.extraArguments];
  const launch = confine(place, {
    argv: [agent.program, ...own],
    stdin: prompt,
    variables: agent.adapter.variables,
    // Codex has no sandbox of its own inside the engine's, so that one keeps its reviewer from writing.
    isReadOnly: call.access === 'read' && agent.adapter.name === 'codex',
    reads: [
      ...agent.adapter.reads,
      ...reads,
      ...(mcp ? [mcp.file] : []),
      ...scriptFilesOf(agent.command ?? '', workdir),
    ],
    env: {
      ...env,
      ...call.services?.env,
      RALPH_ARTIFACTS: forAgent(artifacts),

      GIT_COMMITTER_NAME: AGENT_COMMITTER,
      // Claude Code would carry one call's notes into the next, and into the user's own memory. Any agent command may start it.
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
      // Beads tells agents to close their work, and here only the engine may.
      ...(definition.job.tracker?.kind === 'beads' && { BD_READONLY: 'true' }),
      RALPH_ROLE: call.role,
      RALPH_ITERATION: String(Math.max(1, step.iteration)),
      RALPH_TASK_ID: call.taskId ?? undefined,
      RALPH_CANDIDATE:
        call.role === 'implement' || call.role === 'reflect' || step.run.candidate
          ? String(step.run.candidate ?? 1)
          : undefined,
      RALPH_COMPONENT: definition.child?.component,
      RALPH_MODEL: agent.model ?? undefined,
      RALPH_EFFORT: agent.effort ?? undefined,
      RALPH_MANIFEST: forAgent(manifestFile(place)),
      RALPH_PLAN: files.plan ? forAgent(here(files.plan)) : undefined,
    },
  });
  return { ...launch, argv: [...startedBy, ...launch.argv] };
}

/** Rounded down, so that the shares still add up. Zero would mean no budget. */
function budgetOf(usd: number | undefined): number | null {
  return usd === undefined ? null : Math.max(1, Math.floor(usd * 1e4 + 1e-6)) / 1e4;
}
