import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, relative } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import { isOpen } from '../../core/task.ts';
import { oneLine } from '../../core/text.ts';
import { candidateGates, commandsOf } from '../../project/commands.ts';
import type { Draft } from '../../project/draft.ts';
import { namesOwnFile, withSampleRecords } from '../../project/records.ts';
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
import { type Checkout, placeOf } from '../../store/checkout.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { logFolders, relocate } from '../../store/files.ts';
import { type CommandSpec, confine, type Place } from '../../system/confinement.ts';
import { describeLeftOut, worthAWarning } from '../../system/disk/copier.ts';
import { movePath, realPath } from '../../system/disk/paths.ts';
import { hookCommand } from '../../system/git/hooks.ts';
import { discardPrivateCheckout, makePrivateCheckout } from '../../system/git/private-checkout.ts';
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
  const isApart = definition.repo.kind === 'user' && !definition.options.devcontainer;
  process.on('SIGINT', cancel);
  try {
    const { checkout, leftOut } = isApart
      ? await checkOutApart(definition, join(scratch, 'checkout'))
      : { checkout: definition, leftOut: [] };
    const missed = worthAWarning(leftOut);
    const messages = messagesFor(definition, sampleCommit(definition, tasks.find(isOpen)));
    return [
      ...(missed.length > 0
        ? [
            {
              part: 'checkout',
              ok: true,
              warning: true as const,
              detail: describeLeftOut('a private checkout', missed),
            },
          ]
        : []),
      ...(await tryChecks(
        definition,
        checkout,
        (command) => run(placeOf(home, checkout, definition.options), command),
        isApart,
      )),
      ...(await tryMessages(
        messages,
        { ...placeOf(home, definition, definition.options), workdir: origin.info.root },
        run,
      )),
    ];
  } finally {
    process.off('SIGINT', cancel);
    if (isApart) await discardPrivateCheckout(origin, join(scratch, 'checkout'));
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function checkOutApart(
  { repo: from, start, workdir, files }: RunDefinition,
  directory: string,
): Promise<{ checkout: Checkout; leftOut: string[] }> {
  const { repo, copied, leftOut } = await makePrivateCheckout(new Repo(from), directory, {
    head: start.sha,
    tree: start.sha,
    withheld: logFolders(files).map((path) => relative(from.root, path)),
  });
  const move = (path: string): string => movePath(path, from.root, repo.root);
  mkdirSync(move(workdir), { recursive: true });
  // A run's logs stay in the person's folder, where the doctor must write nothing.
  const logs = join(move(workdir), 'iterations-of-doctor', basename(files.logs));
  const foreign = copied.map((path) => join(repo.root, path));
  return {
    checkout: { repo, workdir: move(workdir), files: { ...relocate(files, from.root, repo.root), logs }, foreign },
    leftOut,
  };
}

async function tryChecks(
  definition: RunDefinition,
  { files, workdir }: Checkout,
  run: (command: CommandSpec) => ReturnType<Runner>,
  withSamples: boolean,
): Promise<DoctorResult[]> {
  const { gates, suite } = commandsOf(definition);
  const commands = distinct([...gates, ...candidateGates(definition), suite]);
  const tryOne = async (command: string): Promise<DoctorResult> => {
    const part = command === suite ? 'tests' : 'gate';
    const isRequired = command === suite || gates.includes(command);
    const warning = (detail: string): DoctorResult => ({ part, ok: true, warning: true, detail });
    const watcher = watcherIn(command, workdir);
    const { exitCode, hangs, output } = watcher
      ? { exitCode: null, hangs: true, output: '' }
      : await run(checkCommand(command));
    const hang = hangs ? describeHang(watcher, output, definition.options.checkTimeout) : null;
    if (hang && isRequired) return { part, ok: false, detail: adviceOnHang({ command, ...hang }, command === suite) };
    if (exitCode === 0) return { part, ok: true, detail: `\`${command}\` is green` };
    const summary = hang?.summary ?? `exit ${exitCode}`;
    if (namesOwnFile(output, files))
      return warning(
        `\`${command}\` fails on the engine's own files, so a run keeps them out of the tree, as --records local does`,
      );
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
  return withSamples ? withSampleRecords(files, commands, tryAll) : tryAll();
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
