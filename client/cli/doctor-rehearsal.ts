import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import type { Clone } from '../../checkouts/clone.ts';
import type { Equipped } from '../../checkouts/environment/equipping.ts';
import { equip } from '../../checkouts/environment/index.ts';
import { lease, release } from '../../checkouts/pool.ts';
import { projectOf } from '../../checkouts/project.ts';
import type { Rehearsed, RunCheck } from '../../checkouts/rehearsal/checks.ts';
import { findMismatch } from '../../checkouts/rehearsal/index.ts';
import { describeFailure, Services } from '../../checkouts/services.ts';
import { UsageError } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import { isOpen } from '../../core/tasks/task.ts';
import { oneLine } from '../../core/text.ts';
import { candidateGates, commandsOf, describeUninstalledChecks, surveyOf } from '../../project/checks/commands.ts';
import {
  adviceOnFailedGate,
  adviceOnHang,
  adviceOnMissingRunner,
  adviceOnRedSuite,
  adviceOnRefusedMessage,
  checkCommand,
  describeHang,
  firstAccepted,
  messagesFor,
  sampleCommit,
} from '../../project/checks/rehearsal.ts';
import { readTests, reportingEnv, withoutNoise } from '../../project/runners/index.ts';
import { reportersFolder } from '../../project/runners/runner.ts';
import type { Draft } from '../../project/starting/draft.ts';
import { textBehind, watcherIn } from '../../project/survey/behind.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { placeOf } from '../../store/paths.ts';
import { type CommandSpec, confine, type Place } from '../../system/confinement.ts';
import { realPath } from '../../system/disk/paths.ts';
import { hookCommand } from '../../system/git/hooks.ts';
import type { ProcessResult } from '../../system/process/durable.ts';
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

interface Ended {
  green: boolean;
  interrupted: false;
  summary: string;
  hangs: boolean;
  output: string;
  /** The names of its failing tests, if its runner gives them. */
  failed: string[] | null;
}

/** `check` is the shell command, if it is a check. */
type Runner = (place: Place, command: CommandSpec, check?: string) => Promise<Ended>;

const warning = (part: string, detail: string): DoctorResult => ({ part, ok: true, warning: true, detail });

/** Does what a run does before its first call, in a checkout of the pool. */
export async function rehearseForDoctor(home: string, { definition, tasks }: Draft): Promise<DoctorResult[]> {
  const scratch = realPath(mkdtempSync(join(tmpdir(), 'ralph-doctor-')));
  let launches = 0;
  let isCancelled = false;
  const cancel = (): void => {
    isCancelled = true;
  };
  const run: Runner = async (place, command, check) => {
    const directory = join(scratch, String(++launches));
    const [output, reports, startedAt] = [join(directory, 'stdout'), join(directory, 'reports'), Date.now()];
    mkdirSync(reports, { recursive: true });
    const about = { text: textBehind(check ?? '', place.workdir), workdir: place.workdir, reports };
    const reporting = check ? reportingEnv({ ...about, env: { ...process.env, ...place.env } }) : {};
    const defined = check && place.repo.info.kind === 'checkout' && definition.options.services;
    const services = defined ? new Services(place, `${directory}-services`, defined, () => isCancelled) : null;
    const failure = await services?.start();
    const env = { ...command.env, ...reporting, ...services?.env };
    const spec = { ...command, env, reads: [reportersFolder()], writes: [reports] };

    const watch = { timeoutMs: definition.options.checkTimeout, poll: () => (isCancelled ? ('halt' as const) : null) };
    const finished = failure ? null : await runDurably(directory, () => confine(place, spec), watch);
    await services?.end();
    if (isCancelled) throw new UsageError('The rehearsal was interrupted.');
    if (failure) throw new UsageError(describeFailure(failure));
    const { end, exitCode } = finished as ProcessResult;
    const tests = check ? await readTests({ ...about, output, startedAt, repo: place.repo, runsTests: true }) : null;
    const ended = { green: exitCode === 0, summary: `exit ${exitCode}`, hangs: end === 'timeout' };
    return { ...ended, interrupted: false, output: withoutNoise(trimOutput(output)), failed: tests?.failed ?? null };
  };
  const { gates } = commandsOf(definition);
  const project = projectOf(home, definition, [...gates, ...tasks.map(({ validation }) => validation)]);
  // A run of the same plan may be under way, with clones of its own.
  const holder = { run: basename(scratch), purpose: 'trial' } as const;
  const { inPlace, devcontainer } = definition.options;
  const folder = { ...placeOf(home, definition), env: devcontainer ? {} : surveyOf(definition).activation };
  process.on('SIGINT', cancel);
  try {
    // A folder without git has no commit before its run.
    const isApart = definition.repo.kind === 'user' && !devcontainer && !inPlace;
    const checked = isApart
      ? await tryCheckout(definition, await lease(project, holder), run)
      : (await tryChecks(definition, folder, run)).results;
    const messages = messagesFor(definition, sampleCommit(definition, tasks.find(isOpen)));
    return [...checked, ...(await tryMessages(messages, { ...folder, workdir: definition.repo.root }, run))];
  } catch (error) {
    if (isCancelled || !(error instanceof UsageError)) throw error;
    return [{ part: 'checkout', ok: false, detail: error.message }];
  } finally {
    process.off('SIGINT', cancel);
    await release(project, holder);
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function tryCheckout(definition: RunDefinition, clone: Clone, run: Runner): Promise<DoctorResult[]> {
  const part = 'checkout';
  const { sha } = definition.start;
  const ready = async (): Promise<Equipped> => {
    await clone.moveTo(sha);
    return equip(clone, (place, _name, command, env) => run(place, { argv: ['sh', '-c', command], env }));
  };
  const { warnings, failure } = await ready();
  if (failure) {
    const advice = `\`${failure.command}\` fails in a checkout (${failure.summary}). Mend it, or give a --setup that works`;
    return [{ part, ok: false, detail: [advice, ...tellingLines(failure.output)].join('\n') }];
  }
  const names = Object.keys(definition.options.services ?? {});
  if (names.length > 0) await run(clone, checkCommand('true'), 'true');
  const { results, rehearsed } = await tryChecks(definition, clone, run);
  if (names.length > 0) results.unshift({ part: 'services', ok: true, detail: `${names.join(', ')} started` });
  await ready();
  const runCheck: RunCheck = (place, _name, command) => run(place, checkCommand(command), command);
  const mismatch = await findMismatch(clone, sha, rehearsed, runCheck, (text) => warnings.push(text));
  const warned = warnings.map((text) => warning(part, text));
  // What a red check would lead to is beside the point, if the run stops over it.
  if (mismatch)
    return [...warned, { part, ok: false, detail: mismatch.obstacle }, ...results.filter((one) => !one.warning)];
  return [...warned, { part, ok: true, detail: 'ready, with no sign that checks go otherwise there' }, ...results];
}

async function tryChecks(
  definition: RunDefinition,
  place: Place,
  run: Runner,
): Promise<{ results: DoctorResult[]; rehearsed: Rehearsed[] }> {
  const survey = surveyOf({ workdir: place.workdir, repo: place.repo.info });
  const { gates, suite } = commandsOf(definition, undefined, survey);
  const rehearsed: Rehearsed[] = [];
  const tryOne = async (command: string): Promise<DoctorResult> => {
    const isSuite = command === suite;
    const part = isSuite ? 'tests' : 'gate';
    const isRequired = isSuite || gates.includes(command);
    const watcher = watcherIn(command, definition.workdir);
    const ended = watcher ? null : await run(place, checkCommand(command), command);
    const output = ended?.output ?? '';
    const hang = !ended || ended.hangs ? describeHang(watcher, output, definition.options.checkTimeout) : null;
    if (hang && isRequired) return { part, ok: false, detail: adviceOnHang({ command, ...hang }, isSuite) };
    if (ended && !hang) rehearsed.push({ ...ended, command, isSuite });
    if (ended?.green) return { part, ok: true, detail: `\`${command}\` is green` };
    const summary = hang?.summary ?? ended?.summary ?? '';
    const missing = isSuite && !ended?.failed && adviceOnMissingRunner({ command, output }, definition.options);
    if (missing) return { part, ok: false, detail: missing };
    const found = isRequired ? null : adviceOnFailedGate(survey, { command, summary, output });
    if (found && !found.needsPerson) return { part, ok: true, detail: found.text };
    const advice = isSuite
      ? adviceOnRedSuite({ command, summary }, ended?.failed ?? [], Boolean(definition.options.acceptKnownFailures))
      : (found?.text ?? `\`${command}\` is red (${summary}), so an agent is paid to mend it first`);
    return warning(part, [advice, ...tellingLines(output)].join('\n'));
  };
  const uninstalled = describeUninstalledChecks(definition, survey);
  const results: DoctorResult[] = uninstalled ? [{ part: 'gate', ok: true, detail: uninstalled }] : [];
  for (const command of distinct([...gates, ...candidateGates(definition, survey), suite]))
    results.push(await tryOne(command));
  return { results, rehearsed };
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
    return result && !result.green ? oneLine(result.output.trim().slice(-400), 400) || `${hook} failed` : null;
  });
  return [
    'refusal' in choice
      ? { part: 'message', ok: false, detail: adviceOnRefusedMessage(choice.refusal) }
      : { part: 'message', ok: true, detail: `the hooks take "${messages[choice.wording]?.split('\n')[0]}"` },
  ];
}
