import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { RunSetup } from '../../checkouts/environment/equipping.ts';
import { equip } from '../../checkouts/environment/index.ts';
import { lease, release } from '../../checkouts/pool.ts';
import { projectOf } from '../../checkouts/project.ts';
import { UsageError } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import { isOpen } from '../../core/task.ts';
import { oneLine } from '../../core/text.ts';
import { candidateGates, commandsOf } from '../../project/commands.ts';
import type { Draft } from '../../project/draft.ts';
import {
  adviceOnHang,
  adviceOnRedSuite,
  adviceOnRefusedMessage,
  checkCommand,
  describeHang,
  firstAccepted,
  messagesFor,
  sampleCommit,
} from '../../project/rehearsal.ts';
import { watcherIn } from '../../project/survey/behind.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { placeOf } from '../../store/paths.ts';
import { type CommandSpec, confine, type Place } from '../../system/confinement.ts';
import { realPath } from '../../system/disk/paths.ts';
import { hookCommand } from '../../system/git/hooks.ts';
import { Repo } from '../../system/git/repo.ts';
import { runDurably } from '../../system/process/durable.ts';
import { trimOutput } from '../../system/process/output.ts';

export interface DoctorResult {
  part: string;
  ok: boolean;
  /** It would not stop a run, but may cost time or money. */
  warning?: true;
  /** What was found, or what is wrong and how to fix it. */
  detail: string;
}

const MOST_LINES = 4;

type Runner = (
  place: Place,
  command: CommandSpec,
) => Promise<{ exitCode: number | null; hangs: boolean; output: string }>;

/** Does what a run does before its first call. The checks run in a private checkout, so they change none of the person's files. */
export async function rehearseForDoctor(home: string, { definition, tasks }: Draft): Promise<DoctorResult[]> {
  const scratch = realPath(mkdtempSync(join(tmpdir(), 'ralph-doctor-')));
  const origin = new Repo(definition.repo);
  let launches = 0;
  let isCancelled = false;
  const cancel = (): void => {
    isCancelled = true;
  };
  const run: Runner = async (place, command) => {
    const directory = join(scratch, String(++launches));
    const watch = { timeoutMs: definition.options.checkTimeout, poll: () => (isCancelled ? ('halt' as const) : null) };
    const { end, exitCode } = await runDurably(directory, () => confine(place, command), watch);
    if (isCancelled) throw new UsageError('The rehearsal was interrupted.');
    return { exitCode, hangs: end === 'timeout', output: trimOutput(join(directory, 'stdout')) };
  };
  const project = projectOf(home, definition);
  const holder = { run: definition.key, purpose: 'trial' } as const;
  const isApart = definition.repo.kind === 'user' && !definition.options.devcontainer && !definition.options.inPlace;
  process.on('SIGINT', cancel);
  try {
    const clone = isApart ? await lease(project, holder) : null;
    await clone?.moveTo(definition.start.sha);
    const setUp: RunSetup = async (place, _name, command, env) => {
      const { exitCode, output } = await run(place, { argv: ['sh', '-c', command], env });
      return { green: exitCode === 0, interrupted: false, summary: `exit ${exitCode}`, output };
    };
    const { warnings } = clone ? await equip(clone, setUp) : { warnings: [] };
    const place = clone ?? placeOf(home, definition);
    const messages = messagesFor(definition, sampleCommit(definition, tasks.find(isOpen)));
    return [
      ...warnings.map((detail) => ({ part: 'checkout', ok: true, warning: true as const, detail })),
      ...(await tryChecks(definition, (command) => run(place, command))),
      ...(await tryMessages(messages, { ...placeOf(home, definition), workdir: origin.info.root }, run)),
    ];
  } finally {
    process.off('SIGINT', cancel);
    if (isApart) await release(project, holder);
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function tryChecks(
  definition: RunDefinition,

  run: (command: CommandSpec) => ReturnType<Runner>,
): Promise<DoctorResult[]> {
  const { gates, suite } = commandsOf(definition);
  const commands = distinct([...gates, ...candidateGates(definition), suite]);
  const tryOne = async (command: string): Promise<DoctorResult> => {
    const part = command === suite ? 'tests' : 'gate';
    const isRequired = command === suite || gates.includes(command);
    const warning = (detail: string): DoctorResult => ({ part, ok: true, warning: true, detail });
    const watcher = watcherIn(command, definition.workdir);
    const { exitCode, hangs, output } = watcher
      ? { exitCode: null, hangs: true, output: '' }
      : await run(checkCommand(command));
    const hang = hangs ? describeHang(watcher, output, definition.options.checkTimeout) : null;
    if (hang && isRequired) return { part, ok: false, detail: adviceOnHang({ command, ...hang }, command === suite) };
    if (exitCode === 0) return { part, ok: true, detail: `\`${command}\` is green` };
    const summary = hang?.summary ?? `exit ${exitCode}`;
    const effect = isRequired ? 'so an agent is paid to mend it first' : 'so it is no gate';
    const advice =
      command === suite
        ? adviceOnRedSuite({ command, summary }, [], Boolean(definition.options.acceptKnownFailures))
        : `\`${command}\` is red (${summary}), ${effect}`;
    return warning([advice, ...tellingLines(output)].join('\n'));
  };
  const tryAll = async (): Promise<DoctorResult[]> => {
    const results: DoctorResult[] = [];
    for (const command of commands) results.push(await tryOne(command));
    return results;
  };
  return tryAll();
}

/** The first few lines that speak of a failure, or else the last ones. */
function tellingLines(output: string): string[] {
  const lines = distinct(output.split('\n').map((line) => oneLine(line, 120)));
  const failures = lines.filter((line) => /^(not ok|(--- )?FAIL|\[?ERROR|✖|×|●|error\b)|\bFAILED\b/.test(line));
  return failures.length > 0 ? failures.slice(0, MOST_LINES) : lines.slice(-MOST_LINES);
}

async function tryMessages(messages: readonly string[], place: Place, run: Runner): Promise<DoctorResult[]> {
  const { repo } = place;
  if (!hookCommand(repo.info, 'commit-msg')) return [];
  const choice = await firstAccepted(repo, messages, 0, async (_, [hook = '', ...args]) => {
    const argv = hookCommand(repo.info, hook);
    const result = argv && (await run(place, { argv: [...argv, ...args], commits: true }));
    return result && result.exitCode !== 0 ? oneLine(result.output.trim().slice(-400), 400) || `${hook} failed` : null;
  });
  return [
    'refusal' in choice
      ? { part: 'message', ok: false, detail: adviceOnRefusedMessage(choice.refusal) }
      : { part: 'message', ok: true, detail: `the hooks take "${messages[choice.wording]?.split('\n')[0]}"` },
  ];
}
