import { basename } from 'node:path';
import * as z from 'zod';
import { messageOf } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import { unconfined } from '../../system/confinement.ts';
import { digest } from '../../system/disk/digest.ts';
import { NO_HOOKS, orNull } from '../../system/git/git.ts';
import type { Workspace } from '../../system/workspace.ts';
import { describeEnd, runCommand } from '../checks/command.ts';
import { runHook } from '../checks/hooks.ts';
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
  }),
);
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

/** The open pull requests that loops have made, which are those from a `ralph/` branch. */
async function openPullRequests(run: Run): Promise<z.output<typeof pullRequests>> {
  const listed = await gh(run, [
    'pr',
    'list',
    '--state',
    'open',
    '--limit',
    '200',
    '--json',
    'number,title,url,headRefName',
  ]);
  return pullRequests.parse(JSON.parse(listed)).filter(({ headRefName }) => headRefName.startsWith('ralph/'));
}

/** Says why no more pull requests may be opened, or gives null. If GitHub cannot be asked, the work goes on. */
export async function tooManyPullRequests(run: Run): Promise<string | null> {
  const open = await openPullRequests(run).catch((error: unknown) => void run.warn(messageOf(error)));
  if (!open || open.length < run.options.maxOpenPrs) return null;
  const list = open.slice(0, 30).map(({ number, title, url }) => `- #${number} ${oneLine(title)} ${url}`);
  return `${open.length} pull requests are open, and fewer than ${run.options.maxOpenPrs} may be:\n\n${list.join('\n')}`;
}

/**
 * Pushes HEAD to a branch of its own, and opens a pull request unless that branch has one. While the run's previous
 * pull request is open, the new one is stacked on it, so that it shows one task's diff.
 */
export async function openPullRequest(
  step: Step,
  workspace: Workspace,
  { branch, previous, title, body }: { branch: string; previous: string | null; title: string; body: string },
): Promise<string | null> {
  const { run } = step;
  const { definition } = run;
  const { repo } = workspace;
  try {
    const base = definition.baseBranch ?? '';
    const remotes = (await repo.git(['remote'])).split('\n');
    const remote =
      [await orNull(repo.git(['config', `branch.${base}.remote`])), 'origin', remotes[0]].find((one) =>
        remotes.includes(one ?? ''),
      ) ?? '';
    await push(step, workspace, remote, `refs/heads/${branch}`);
    const open = await openPullRequests(run);
    const stackedOn = open.find(({ headRefName }) => headRefName === previous)?.headRefName;
    const existing = open.find(({ headRefName }) => headRefName === branch)?.url;
    const url =
      existing ??
      oneLine(
        await gh(run, [
          'pr',
          'create',
          '--head',
          branch,
          '--base',
          stackedOn ?? base,
          '--title',
          title,
          '--body',
          body,
        ]),
      );
    step.logDecision(`pr/${branch}`, `pull request: ${url}`);
    return url;
  } catch (error) {
    run.warn(`no pull request was opened for ${branch}: ${messageOf(error)}`);
    return null;
  }
}

/** Says why the deploy blocks the run, or gives null. A deploy that is still running does not clear a red one. */
export async function deployBlocker(run: Run): Promise<string | null> {
  const workflow = run.options.deployWorkflow && basename(run.options.deployWorkflow);
  if (!workflow) return null;
  try {
    const runs = workflowRuns.parse(
      JSON.parse(
        await gh(run, ['run', 'list', '--workflow', workflow, '--limit', '10', '--json', 'status,conclusion,url']),
      ),
    );
    const latest = runs.find(({ conclusion }) => conclusion === 'success' || RED.includes(conclusion ?? ''));
    return latest && latest.conclusion !== 'success'
      ? `the deploy workflow ${workflow} is red (${latest.conclusion}): ${latest.url}`
      : null;
  } catch (error) {
    return `the deploy workflow ${workflow} could not be checked: ${messageOf(error)}`;
  }
}

/** Pushes HEAD. The push needs the person's credentials, which the sandbox hides, so there the hook runs by itself first. */
async function push(step: Step, workspace: Workspace, remote: string, ref: string): Promise<void> {
  const { repo, confinement } = workspace;
  const { sha } = await repo.head();
  const id = `push-${digest(`${ref} ${sha}`)}`;
  const isSandboxed = confinement.kind === 'sandbox';
  if (isSandboxed) {
    const url = await repo.git(['remote', 'get-url', '--push', remote]);
    const refusal = await runHook(
      step,
      workspace,
      id,
      ['pre-push', remote, url],
      `HEAD ${sha} ${ref} ${'0'.repeat(sha.length)}\n`,
    );
    if (refusal) throw new Error(refusal);
  }
  const argv = ['git', ...(isSandboxed ? NO_HOOKS : []), 'push', '--quiet', remote, `${sha}:${ref}`];
  const { finished, output } = await runCommand(step, unconfined(workspace), id, {
    argv,
    env: { GIT_TERMINAL_PROMPT: '0' },
  });
  if (finished.end !== 'exited' || finished.exitCode !== 0)
    throw new Error(
      `git push failed: ${oneLine(output, 1000) || describeEnd(finished, step.run.options.checkTimeout)}`,
    );
}
