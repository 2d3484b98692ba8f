import { randomBytes } from 'node:crypto';
import { join, resolve } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import { type Options, type ParsedOptions, wantsPrivacy } from '../../core/options/options.ts';
import type { Warning } from '../../core/status/events.ts';
import { type LeftOut, placeIn } from '../../core/tasks/plan.ts';
import { selectTasks } from '../../core/tasks/selection.ts';
import { isOpen, newTask, type Task } from '../../core/tasks/task.ts';
import { count, listSome, oneLine } from '../../core/text.ts';
import { companyOf } from '../../plan/find.ts';
import { isDataFile } from '../../plan/formats/index.ts';
import { PlanFile, refuseDoubts } from '../../plan/index.ts';
import { goalIn } from '../../plan/intent.ts';
import { openTracker, readTrackerNow, trackerChoiceOf } from '../../plan/trackers/index.ts';
import { branchOf, type Job, learnedSchema, NO_JOB, type RunDefinition, trackerFiles } from '../../store/definition.ts';
import { runDirectory } from '../../store/home.ts';
import { pathInRepo } from '../../store/paths.ts';
import { isUnchosen } from '../../store/tasks.ts';
import { digest } from '../../system/disk/digest.ts';
import { isDirectory, isFile } from '../../system/disk/files.ts';
import { displayPath, realPath } from '../../system/disk/paths.ts';
import { MAX_FILE_BYTES, readUserText } from '../../system/disk/user-text.ts';
import { orNull } from '../../system/git/git.ts';
import type { Head } from '../../system/git/repo.ts';
import { branchName, findRepo, Repo, type RepoInfo } from '../../system/git/repo.ts';
import { clusterAddress } from '../../system/temporal-profile.ts';
import { readBuild, splitPlan } from '../builds/compose-file.ts';
import { commandsOf, nothingCanCheck, surveyOf } from '../checks/commands.ts';
import { checkGoal, coverageGoal } from '../checks/goal.ts';
import { permissionsFor } from '../checks/permissions.ts';
import { adviceOnCap } from '../checks/rehearsal.ts';
import { checkTemplates } from '../prompts/render.ts';
import { resolveOptions } from '../settings/config.ts';
import { findPlan, locateFiles, requirePlan } from '../settings/locate.ts';
import { readScenarios } from '../settings/scenarios.ts';
import { taskFromTemplate } from '../settings/templates.ts';
import { conventionOf } from '../survey/convention.ts';
import { Folder } from '../survey/folder.ts';
import { unreadableManifests } from '../survey/syntax.ts';
import { runToWaitFor } from './queue.ts';
import { withLocalRecords } from './records.ts';
import { draftReview } from './review.ts';

/** Marks the plan that `ralph init` writes, which `ralph plan` may replace. */
export const STARTER_MARK = '<!-- starter plan -->';

export interface RunRequest {
  kind: 'run' | 'compose' | 'plan' | 'review';
  /** The TASK, for `compose` the file, or for `review` the base. */
  argument: string;
  given: ParsedOptions;
  /** Set when a long-lived worker takes a run that was started elsewhere. */
  remote?: { key: string; workflowId: string; queue: string; isPrivate: boolean };
}

/** A run that is fully defined, but not yet on disk. */
export interface Draft {
  definition: RunDefinition;
  plan: PlanFile | null;
  tasks: Task[];
  leftOut: LeftOut[];
  /** Warnings to show before the run starts. */
  notes: Warning[];
}

export async function draftRun(home: string, { kind, argument, given: flags, remote }: RunRequest): Promise<Draft> {
  const workdir = realPath(resolve(flags.workdir ?? '.'));
  if (!isDirectory(workdir)) throw new UsageError(`There is no folder at ${workdir}. Correct --workdir.`);
  const isCoverage = kind === 'run' && flags.template?.toLowerCase() === 'coverage';
  const given = { ...flags, ...(isCoverage && coverageGoal(workdir, argument, resolveOptions(workdir, flags))) };
  const options = resolveOptions(workdir, given);
  if (remote && options.private && !remote.isPrivate)
    throw new UsageError(
      'This worker takes runs from anyone who reaches the server, so they cannot be private. Remove "private" from ralph.yml, or use `ralph run`.',
    );
  const cluster = clusterAddress();
  const isPrivate = remote?.isPrivate ?? wantsPrivacy(options, cluster);
  const id = randomBytes(3).toString('hex');
  const key = remote?.key ?? `${options.name ?? 'ralph'}-${id}`;
  const text =
    kind !== 'compose' && kind !== 'review' && options.template
      ? taskFromTemplate(home, workdir, options.template, argument.trim())
      : argument.trim();
  if (Buffer.byteLength(text) > MAX_FILE_BYTES)
    throw new UsageError('The task is longer than 2 MiB. Shorten it, or put the detail in a file that it names.');
  if ((given.issues || given.beads) && (kind !== 'run' || text))
    throw new UsageError('--issues and --beads are for `ralph run` without a TASK. Leave one or the other out.');
  checkGoal(options, given, kind === 'run' && text !== '');
  const { job, planPath } = jobOf(kind, text, workdir, key, options);
  const gitDir = join(runDirectory(home, key), 'shadow.git');
  const shadow: RepoInfo = {
    root: workdir,
    gitDir,
    commonDir: gitDir,
    hooksDir: join(gitDir, 'hooks'),
    kind: 'shadow',
  };
  const repo = (await findRepo(workdir)) ?? shadow;
  const head = repo === shadow ? { sha: '', ref: null } : await new Repo(repo).head();
  const ahead = options.after ? runToWaitFor(home, options.after, repo) : null;
  const branch = job.planOnly ? null : (options.branch ?? (options.worktree ? branchOf({ key }) : null));
  const plan = planPath && job.request === null && kind !== 'review' ? new PlanFile(planPath) : null;
  job.goal = plan ? goalIn(plan.read()) : '';
  const company = plan && companyOf(refuseDoubts(plan.read(), plan.path), plan.path);
  const located = locateFiles(workdir, planPath, key, options, company);
  const isLocal = options.records === 'local' || kind === 'review';
  const definition: RunDefinition = {
    key,
    name: options.name ?? key,
    workflowId: remote?.workflowId ?? key,
    createdAt: Date.now(),
    queue: remote?.queue ?? `ralph-run-${key}`,
    ownWorker: !remote,
    isPrivate,
    canAsk: false,
    asker: null,
    cluster,
    workdir,
    repo,
    start: branch && repo !== shadow ? await startOn(new Repo(repo), branch, head) : head,
    baseBranch: branchName(head.ref),
    madeBranch: Boolean(branch && repo !== shadow && !(await new Repo(repo).resolve(`refs/heads/${branch}`))),
    after: ahead && { key: ahead.key, name: ahead.name, hasBegun: false },
    given,
    options,
    job,
    files: isLocal ? withLocalRecords(home, located, { key, workdir, options }) : located,
    learned: learnedSchema.parse({ convention: await conventionOf(new Repo(repo), new Folder(repo.root)) }),
    excludedPaths: [],
    child: null,
  };
  definition.excludedPaths = distinct([home, ...trackerFiles(definition)].map((path) => pathInRepo(definition, path)));
  checkTemplates(definition.files.templates);
  if (kind === 'review') return draftReview(definition, text);
  readScenarios(definition.files.scenarios);
  const { tasks: all, leftOut } = plan?.read() ?? (await tasksWithoutPlan(definition));
  if (options.only && !plan && !job.tracker)
    throw new UsageError(
      '--only chooses among the tasks of a plan or a tracker. Leave it out, or write the plan first.',
    );
  job.only = options.only ? selectTasks(all, options.only) : null;
  const tasks = all.filter((task) => !isUnchosen(task, all, definition));
  const commands = commandsOf(definition);
  if (kind === 'compose') job.build = readBuild(definition, resolve(isFile(text) ? '.' : workdir, text), commands);
  else if (plan && (options.parallel ?? 1) > 1 && tasks.some(isOpen)) job.build = splitPlan(plan, commands, job.only);
  const notes =
    plan || job.tracker
      ? notesOn({ definition, plan, tasks, leftOut }, nothingCanCheck(definition, tasks, commands))
      : [];
  notes.unshift(...unreadableManifests(surveyOf(definition)).map((text) => ({ text })));
  if (
    options.services &&
    permissionsFor(definition, []).limits.byNetwork &&
    !(options.allowNetwork || options.allowInstall || options.allowDangerous || options.sandbox)
  )
    notes.push({
      text: "Codex's sandbox has no network, so only the checks can reach the services. Open it with --allow-network",
    });
  if (isCoverage && !options.metric)
    notes.push({ text: 'no coverage tool was found, so no figure is measured. Name its command with --metric' });
  return { definition, plan, tasks, leftOut, notes };
}

/** A branch that does not exist yet begins at HEAD. */
async function startOn(repo: Repo, branch: string, head: Head): Promise<Head> {
  const ref = `refs/heads/${branch}`;
  if (/^-|^HEAD$/.test(branch) || (await orNull(repo.git(['check-ref-format', ref]))) === null)
    throw new UsageError(`"${oneLine(branch, 80)}" cannot be the name of a branch. Correct --branch.`);
  return { ref, sha: (await repo.resolve(ref)) ?? head.sha };
}

async function tasksWithoutPlan({
  job,
  workdir,
  repo,
  given,
  options,
}: RunDefinition): Promise<Pick<Draft, 'tasks' | 'leftOut'>> {
  if (!job.tracker) return { tasks: job.tasks, leftOut: [] };
  if (repo.kind === 'shadow')
    throw new UsageError('A tracker is told the commit of each task, so it needs a git repository. Run `git init`.');
  if ((given.parallel ?? 1) > 1)
    throw new UsageError(
      "A tracker's tasks can change during a run, so they are built one by one. Leave out --parallel.",
    );
  return readTrackerNow(openTracker(job.tracker, workdir, options.trustAuthor), new Repo(repo));
}

function jobOf(
  kind: RunRequest['kind'],
  text: string,
  workdir: string,
  key: string,
  options: Options,
): { job: Job; planPath: string | null } {
  if (kind === 'compose') return { job: { ...NO_JOB }, planPath: null };
  if (kind === 'review')
    return { job: { ...NO_JOB, planOnly: true }, planPath: findPlan(workdir, options.plan)?.path ?? null };
  if (kind === 'run' && !text) {
    const tracker = trackerChoiceOf(options);
    if (tracker) return { job: { ...NO_JOB, tracker }, planPath: null };
    const hasOnlyFindings = !findPlan(workdir, options.plan) && isFile(join(workdir, 'REVIEWS.md'));
    return { job: { ...NO_JOB }, planPath: hasOnlyFindings ? null : requirePlan(workdir, options.plan).path };
  }
  if (kind === 'run' && (options.metric || options.testCmd || options.completionPromise)) {
    const title = oneLine(text.split('\n')[0] ?? '', 200);
    const task = newTask({
      id: 'T1',
      key: `request ${digest(text)}`,
      origin: options.metric ? 'metric' : 'request',
      title,
      description: title === text ? '' : text,
    });
    return { job: { ...NO_JOB, tasks: [task] }, planPath: null };
  }
  const request =
    text && text.length < 1000 && isFile(resolve(workdir, text))
      ? `${text}:\n\n${readUserText(resolve(workdir, text))}`
      : text;
  return {
    job: { ...NO_JOB, request, planOnly: kind === 'plan' },
    planPath: placeForNewPlan(kind, workdir, key, options),
  };
}

/** A plan that the user has is never written over unasked. */
function placeForNewPlan(kind: RunRequest['kind'], workdir: string, key: string, options: Options): string {
  const existing = findPlan(workdir, options.plan)?.path ?? null;
  // Runs on other branches may be at work side by side, and one that is ahead may be about to write its own.
  if (kind === 'run' && (options.branch || options.worktree || options.after))
    return join(workdir, 'ralph', `PLAN-${key}.md`);
  if (!existing) return join(workdir, 'ralph', 'PLAN.md');
  const text = readUserText(existing);
  const isMarkdown = !isDataFile(existing) && !isDirectory(existing);
  const isStarter = text.includes(STARTER_MARK) && text.match(/^###|^\s*[-*] \[/gm)?.length === 1;
  if (isMarkdown && (!text.trim() || isStarter || (kind === 'plan' && options.force))) return existing;
  if (kind === 'run') return join(workdir, 'ralph', `PLAN-${key}.md`);
  throw new UsageError(
    `There is already a plan at ${existing}. Name a new Markdown file with --plan${isMarkdown ? ', or replace it with --force' : ''}.`,
  );
}

function notesOn({ definition, plan, tasks, leftOut }: Omit<Draft, 'notes'>, unchecked: boolean): Warning[] {
  const overCap = adviceOnCap(definition, tasks);
  const places = leftOut.map((one) => (plan ? placeIn(one) : (one.text.split(' ')[0] ?? '')));
  const left = `left out of ${plan?.path ?? "the tracker's work"}: ${listSome(places)}. \`ralph tasks\` says why`;
  return [
    ...(plan?.read().warnings ?? []).slice(0, 10).map((warning) => ({ text: `${plan?.path}, ${warning}` })),
    ...(leftOut.length > 0 ? [{ text: left }] : []),
    ...(overCap ? [overCap] : []),
    ...(unchecked && tasks.some(isOpen)
      ? [{ text: 'nothing can check this work, so the first task is to build a check. Give --test-cmd to skip that.' }]
      : []),
  ];
}

/** What a run is about to do, in a sentence. */
export function describeMode({ job, files, options, workdir }: RunDefinition): string {
  const plan = displayPath(workdir, files.plan ?? files.reviews);
  if (job.reviewSince) return `Reviewing the commits since ${job.reviewSince.name}.`;
  if (job.tracker) return `Working through ${openTracker(job.tracker, workdir).name}.`;
  if (job.build) return `Building ${count(job.build.components.length, 'component')}, then integrating them.`;
  if (job.request !== null) return `Writing a plan to ${plan}${job.planOnly ? '' : ', then working through it'}.`;
  if (job.tasks.length === 0) return `Working through ${plan}.`;
  if (options.metric)
    return `Working to ${options.maximize ? 'raise' : 'lower'} the number that \`${oneLine(options.metric)}\` prints, until ${options.target === undefined ? 'gains stop' : `it reaches ${options.target}`}.`;
  const [until, cause] = options.testCmd
    ? [`\`${oneLine(options.testCmd)}\` passes`, 'a test command']
    : ['the agent makes its promise', 'a completion promise'];
  return `Working on one task until ${until}. No plan is written, since ${cause} is given.${options.testCmd ? ' To have both, write one with `ralph plan "…"`, and then give --test-cmd to `ralph run` without a TASK.' : ''}`;
}
