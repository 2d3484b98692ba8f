import { execa } from 'execa';
import { agentFor } from '../../agents/index.ts';
import { messageOf } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import type { GivenOptions } from '../../core/options/options.ts';
import { EXIT_CODES } from '../../core/status/exit-codes.ts';
import { isLive } from '../../core/status/status.ts';
import { countDone } from '../../core/tasks/task.ts';
import { oneLine } from '../../core/text.ts';
import { candidateGates, commandsOf, surveyOf } from '../../project/checks/commands.ts';
import { adviceOnCap } from '../../project/checks/rehearsal.ts';
import { billingNotes, checkAcpAgent, checkAgents } from '../../project/starting/agent-checks.ts';
import { ownedByError } from '../../project/starting/create.ts';
import type { Draft } from '../../project/starting/draft.ts';
import {
  checkCommands,
  checkConfinement,
  checkGit,
  checkInPlace,
  checkWritable,
} from '../../project/starting/preflight.ts';
import { hookManagersIn } from '../../project/survey/hooks.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { makeHome, ralphHome } from '../../store/home.ts';
import { lastOwner } from '../../store/ownership.ts';
import { Repo } from '../../system/git/repo.ts';
import { externalCluster, installedTemporal, serverStatus } from '../../worker/index.ts';
import { draft } from '../start.ts';
import { type DoctorResult, rehearseForDoctor } from './doctor-rehearsal.ts';
import { print, printJson } from './output.ts';

/** Runs every check that comes before a run, each by itself, so that one fault does not hide the next. */
export async function doctor({ json, ...flags }: GivenOptions): Promise<number> {
  const home = ralphHome();
  const findings: DoctorResult[] = [];
  const check = async <T>(
    part: string,
    look: () => T | Promise<T>,
    describe: (found: T) => string = String,
  ): Promise<T | null> => {
    try {
      const found = await look();
      findings.push({ part, ok: true, detail: describe(found) });
      return found;
    } catch (error) {
      findings.push({ part, ok: false, detail: messageOf(error) });
      return null;
    }
  };
  await check('node', () => process.version);
  await check(
    'home',
    () => {
      checkWritable(home);
      makeHome(home);
    },
    () => home,
  );
  await check('temporal', () => describeTemporal(home));
  // A dummy task takes the plan's place, so that the rest can be checked where there is none yet.
  const probe = await check(
    'config',
    () => draft({ ...flags, task: 'probe', completionPromise: 'probe' }),
    ({ definition }) => `read in ${definition.workdir}`,
  );
  if (probe) {
    const planned = await check('plan', () => draft(flags), describePlan);
    const { definition, tasks } = planned ?? probe;
    const inGit = await check(
      'git',
      () => checkGit(definition).then(() => definition.repo.kind === 'user'),
      (found) => (found ? `can commit in ${definition.repo.root}` : 'no repository here, so nothing is committed'),
    );
    await check('workspace', () => describeWorkspace(home, planned ?? probe, Boolean(inGit)));
    const hasAgent = await check('agent', () => describeAgent(home, probe));
    for (const detail of hasAgent ? billingNotes(definition) : [])
      findings.push({ part: 'billing', ok: true, warning: true, detail });
    await check('project', () => describeProject(definition));
    const canRun = await check(
      'checks',
      () => {
        checkCommands(definition, tasks);
        return true;
      },
      () =>
        `test command: ${commandsOf(definition).suite ?? 'none'}; gates: ${[...commandsOf(definition).gates, ...candidateGates(definition)].join(', ') || 'none'}`,
    );
    await check('signals', () =>
      definition.isPrivate
        ? 'private: only you can read or instruct a run. Others who reach the server can still end it'
        : 'anyone who reaches the server can read a run, steer it and raise its caps. --private refuses that',
    );
    if (definition.options.sandbox || definition.options.devcontainer)
      await check(
        'sandbox',
        () => checkConfinement(home, definition),
        () => 'works',
      );
    const overCap = adviceOnCap(definition, tasks);
    if (overCap) findings.push({ part: 'cap', ok: true, warning: true, detail: overCap.text });
    const isPossible = canRun && inGit !== null && findings.every(({ part, ok }) => ok || part !== 'sandbox');
    if (isPossible && !json && process.stdout.isTTY)
      print('Running the checks, as a run would before its first call…', 'quiet');
    if (isPossible) findings.push(...(await rehearseForDoctor(home, planned ?? probe)));
  }
  const ok = findings.every((finding) => finding.ok);
  if (json) printJson({ ok, checks: findings });
  for (const { part, ok: fine, warning, detail } of json ? [] : findings)
    print(
      `${warning ? 'warn' : fine ? 'ok  ' : 'FAIL'}  ${part.padEnd(9)}  ${detail.replace(/\n(?=.)/g, `\n${' '.repeat(17)}`)}`,
      warning ? 'notice' : fine ? 'plain' : 'bad',
    );
  return ok ? 0 : EXIT_CODES.failed;
}

async function describeTemporal(home: string): Promise<string> {
  const cluster = externalCluster();
  if (cluster) {
    const { withClient } = await import('../temporal.ts');
    await withClient(cluster.connection.address, (client) =>
      client.workflowService.describeNamespace({ namespace: cluster.namespace }),
    );
    return `the namespace ${cluster.namespace} at ${cluster.connection.address} answers`;
  }
  const program = installedTemporal();
  if (!program) return 'not installed yet: the first run fetches it. To use your own, set RALPH_TEMPORAL_BIN';
  return `${program}; the embedded server ${serverStatus(home).running ? 'is running' : 'starts when it is needed'}`;
}

function describePlan({ definition, tasks, notes }: Draft): string {
  const { done, total } = countDone(tasks);
  return [
    `${definition.files.plan ?? 'the tracker'}: ${done} of ${total} tasks done`,
    ...notes.flatMap(({ text, kind }) => (kind ? [] : [text])),
  ].join('\n');
}

function describeProject(definition: RunDefinition): string {
  const { projects, packageManagers, installs, folder } = surveyOf(definition);
  const hooks = hookManagersIn(folder.upwards.at(-1) ?? folder).map(({ name }) => name);
  return [
    distinct(projects.map(({ ecosystem }) => ecosystem.name)).join(', ') || 'no known ecosystem',
    `package manager: ${packageManagers.join(', ') || 'none'}`,
    `install: ${installs.join(' && ') || 'none'}`,
    `hooks: ${hooks.join(', ') || (new Repo(definition.repo).hasHooks ? "git's own" : 'none')}`,
    `commit style: ${definition.learned.convention.style}`,
  ].join('; ');
}

async function describeWorkspace(home: string, { definition }: Draft, inGit: boolean): Promise<string> {
  checkWritable(definition.workdir);
  const owner = lastOwner(home, definition);
  if (owner && isLive(owner.state())) throw ownedByError(owner);
  if (inGit && definition.options.inPlace) await checkInPlace(definition);
  return 'writable, and free for a run';
}

/** Only a call could show that the agent is logged in, and a call costs money. */
async function describeAgent(home: string, { definition }: Draft): Promise<string> {
  checkAgents(home, definition);
  const { adapter, program, command } = agentFor(definition.options, 'implement', {
    strong: false,
    model: null,
    fallback: false,
  });
  const speaker = await checkAcpAgent(home, definition);
  if (command) return speaker ? `${command}: ${speaker} speaks ACP` : command;
  const { stdout, stderr, failed } = await execa(program, ['--version'], {
    reject: false,
    stdin: 'ignore',
    timeout: 30_000,
  });
  if (failed) throw new Error(`${program} --version failed: ${oneLine(stderr)}\nInstall it again: ${adapter.install}`);
  return `${adapter.name} ${oneLine(stdout, 60)}. Its login is not checked. If a run says that it has none: ${adapter.login}`;
}
