import { basename } from 'node:path';
import * as z from 'zod';
import { messageOf } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import { branchOf } from '../../store/definition.ts';
import { unconfined } from '../../system/confinement.ts';
import { digest } from '../../system/disk/digest.ts';
import { orNull } from '../../system/git/git.ts';
import { withoutHooks } from '../../system/git/hooks.ts';
import { describeEnd, runCommand } from '../checks/command.ts';
import { runHook } from '../checks/hooks.ts';
import { leaseAt } from '../checks/lease.ts';
import type { PhaseContext } from '../step/context.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';

const GH_TIMEOUT_MS = 120_000;
const RED = ['failure', 'timed_out', 'startup_failure'];

const pullRequests = z.array(
  z.object({
    number: z.number(),
    title: z.string().default(''),
    url: z.string().default(''),
    headRefName: z.string().default('ralph/'),
    baseRefName: z.string().default(''),
    isCrossRepository: z.boolean().default(false),
    headRepositoryOwner: z.object({ login: z.string().default('') }).nullish(),
  }),
);
type PullRequest = z.output<typeof pullRequests>[number];
const workflowRuns = z.array(z.object({ conclusion: z.string().nullish(), url: z.string().default('') }));

async function gh({ definition }: Run, args: string[]): Promise<string> {
  const { execa } = await import('execa');
  const result = await execa('gh', args, {
    cwd: definition.workdir,
    env: { GH_PROMPT_DISABLED: '1', NO_COLOR: '1' },
    stdin: 'ignore',
    timeout: GH_TIMEOUT_MS,
    reject: false,
  });
  if (result.failed)
    throw new Error(
      `gh ${args.slice(0, 2).join(' ')} failed: ${oneLine(result.stderr || (result.shortMessage ?? ''), 400)}`,
    );
  return result.stdout;
}

/** Where the run pushes to. `fork` is that repository's owner, if pull requests go to another. */
export async function pushTarget(run: Run): Promise<{ remote: string; fork: string | null }> {
  const { repo } = run;
  const branch = `branch.${run.definition.baseBranch ?? ''}`;
  const remotes = (await repo.git(['remote'])).split('\n');
  const settings = [`${branch}.pushRemote`, 'remote.pushDefault', `${branch}.remote`];
  const chosen = await Promise.all(settings.map((setting) => orNull(repo.git(['config', setting]))));
  const remote = [...chosen, 'origin', remotes[0]].find((one) => remotes.includes(one ?? '')) ?? '';
  if (remotes.length < 2) return { remote, fork: null };
  const owner = /[:/]([^:/]+)\/[^/]+\/?$/.exec(await repo.git(['config', `remote.${remote}.url`]))?.[1];
  const base = await gh(run, ['repo', 'view', '--json', 'owner', '--jq', '.owner.login']).catch(() => '');
  return { remote, fork: owner && base && owner.toLowerCase() !== base.toLowerCase() ? owner : null };
}

/**
 * The open pull requests that loops have made, oldest first. They come from a `ralph/` branch of the repository that
 * the run pushes to. Anyone can give a branch of their own fork such a name.
 */
async function openPullRequests(run: Run): Promise<PullRequest[]> {
  const { fork } = await pushTarget(run);
  const fields = Object.keys(pullRequests.element.shape).join(',');
  const listed = await gh(run, ['pr', 'list', '--state', 'open', '--limit', '200', '--json', fields]);
  const isOwn = ({ isCrossRepository, headRepositoryOwner: owner }: PullRequest): boolean =>
    fork ? owner?.login.toLowerCase() === fork.toLowerCase() : !isCrossRepository;
  return pullRequests
    .parse(JSON.parse(listed))
    .filter((one) => one.headRefName.startsWith('ralph/') && isOwn(one))
    .sort((a, b) => a.number - b.number);
}

/** Says why no more pull requests may be opened, or gives null. If GitHub cannot be asked, the work goes on. */
export async function tooManyPullRequests(run: Run): Promise<string | null> {
  const { maxOpenPrs } = run.options;
  if (!maxOpenPrs) return null;
  const open = await openPullRequests(run).catch((error: unknown) => void run.warn(messageOf(error)));
  if (!open || open.length < maxOpenPrs) return null;
  const list = open.slice(0, 30).map(({ number, title, url }) => `- #${number} ${oneLine(title)} ${url}`);
  return `${open.length} pull requests are open, and fewer than ${maxOpenPrs} may be:\n\n${list.join('\n')}`;
}

/**
 * Points each stacked pull request at the branch that its stack stands on. Otherwise, merged after the one below it, it
 * would land in that one's branch, or be closed when that is deleted.
 */
export async function unstackPullRequests(step: Step): Promise<void> {
  const { run } = step;
  try {
    const open = await openPullRequests(run);
    for (const pull of open.filter(({ baseRefName }) => baseRefName.startsWith('ralph/'))) {
      const below = open.find(({ headRefName }) => headRefName === pull.baseRefName);
      const isThisRuns = pull.headRefName.startsWith(branchOf(run.definition));
      const base = below?.baseRefName ?? (isThisRuns ? run.definition.baseBranch : null);
      if (!base || base === pull.baseRefName || pull.baseRefName === run.definition.baseBranch) continue;
      // `gh pr edit` fails before gh 2.82.1.
      await gh(run, ['api', '--method', 'PATCH', `repos/{owner}/{repo}/pulls/${pull.number}`, '-f', `base=${base}`]);
      pull.baseRefName = base;
      step.logDecision(
        `unstack/${pull.number}`,
        `pull request #${pull.number} now goes to ${base}, so that it can land`,
      );
    }
  } catch (error) {
    run.warn(`a stacked pull request could not be retargeted: ${messageOf(error)}`);
  }
}

/**
 * Pushes a commit to a branch of its own, and opens a pull request unless that branch has one. While the run's previous
 * pull request is open, the new one is stacked on it, so that it shows one task's diff.
 */
export async function openPullRequest(
  { run, step, snapshot }: PhaseContext,
  commit: string,
  { branch, previous, title, body }: { branch: string; previous: string | null; title: string; body: string },
): Promise<string> {
  const base = run.definition.baseBranch ?? '';
  const { remote, fork } = await pushTarget(run);
  await push(step, commit, remote, branch);
  const open = await openPullRequests(run);
  // A base must be a branch of the repository itself, so pull requests from a fork cannot be stacked.
  const below = fork ? undefined : open.find(({ headRefName }) => headRefName === previous);
  const advice = below
    ? `\n\nThis is stacked on #${below.number}. Once that is merged, change the base of this one to \`${base}\` before you merge it or delete that branch.`
    : '';
  const sides = ['--head', fork ? `${fork}:${branch}` : branch, '--base', below?.headRefName ?? base];
  const words = run.secrets.redactAll(['--title', title, '--body', `${body}${advice}`]);
  const url =
    open.find(({ headRefName }) => headRefName === branch)?.url ??
    oneLine(await gh(run, ['pr', 'create', ...sides, ...words]));
  step.logDecision(`pr/${branch}`, `pull request: ${url}`);
  snapshot.pullRequest = { url, pushed: commit, state: 'open' };
  return url;
}

/** The work is done without its pull request too, so a failure is only a warning. */
export function unlessItFails(run: Run, branch: string, opening: Promise<string>): Promise<string | undefined> {
  return opening.catch(
    (error: unknown) => void run.warn(`no pull request was opened for ${branch}: ${messageOf(error)}`),
  );
}

/** Says why the deploy blocks the run, or gives null. A deploy that is still running does not clear a red one. */
export async function deployBlocker(run: Run): Promise<string | null> {
  const workflow = run.options.deployWorkflow && basename(run.options.deployWorkflow);
  if (!workflow) return null;
  try {
    const runs = await deployRuns(run, workflow);
    const latest = runs.find(({ conclusion }) => conclusion === 'success' || RED.includes(conclusion ?? ''));
    return latest && latest.conclusion !== 'success'
      ? `the deploy workflow ${workflow} is red (${latest.conclusion}): ${latest.url}`
      : null;
  } catch (error) {
    return `the deploy workflow ${workflow} could not be checked: ${messageOf(error)}`;
  }
}

/** The workflow's latest runs on the branch that the run began on, or if it has none there on the default branch. */
async function deployRuns(run: Run, workflow: string): Promise<z.output<typeof workflowRuns>> {
  const on = async (branch: string): Promise<z.output<typeof workflowRuns>> => {
    const filter = ['--workflow', workflow, '--branch', branch, '--limit', '10'];
    return workflowRuns.parse(JSON.parse(await gh(run, ['run', 'list', ...filter, '--json', 'status,conclusion,url'])));
  };
  const { baseBranch } = run.definition;
  const own = baseBranch ? await on(baseBranch) : [];
  if (own.length > 0) return own;
  const usual = await gh(run, ['repo', 'view', '--json', 'defaultBranchRef', '--jq', '.defaultBranchRef.name']).catch(
    () => '',
  );
  return usual && usual !== baseBranch ? on(usual) : [];
}

/** Pushes from the work checkout, where a hook sees that commit. The push needs the person's credentials, which the sandbox hides, so there the hook runs by itself first. */
export async function push(step: Step, sha: string, remote: string, branch: string): Promise<void> {
  const ref = `refs/heads/${branch}`;
  const id = `push-${digest(`${ref} ${sha}`)}`;
  const lease = await leaseAt(step, 'work', id, sha);
  await lease.ready();
  const { checkout } = lease;
  const { repo, confinement } = checkout;
  const isSandboxed = confinement.kind === 'sandbox';
  if (isSandboxed) {
    const url = await repo.git(['remote', 'get-url', '--push', remote]);
    const refusal = await runHook(
      step,
      checkout,
      id,
      ['pre-push', remote, url],
      `HEAD ${sha} ${ref} ${'0'.repeat(sha.length)}\n`,
    );
    if (refusal) throw new Error(refusal);
  }
  const argv = [
    'git',
    ...(isSandboxed ? withoutHooks(repo.info.root) : []),
    'push',
    '--quiet',
    remote,
    `${sha}:${ref}`,
  ];
  const { finished, output } = await runCommand(step, unconfined(checkout), id, {
    argv,
    env: { GIT_TERMINAL_PROMPT: '0' },
  });
  if (finished.end !== 'exited' || finished.exitCode !== 0)
    throw new Error(
      `git push failed: ${oneLine(output, 1000) || describeEnd(finished, step.run.options.checkTimeout)}`,
    );
}
