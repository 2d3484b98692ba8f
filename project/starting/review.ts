import { join, resolve } from 'node:path';
import { quote } from 'shell-quote';
import { agentFor } from '../../agents/index.ts';
import { takesCommandsFrom } from '../../agents/project-settings.ts';
import { UsageError } from '../../core/errors.ts';
import { AGENTS } from '../../core/options/options.ts';
import { listSome, oneLine } from '../../core/text.ts';
import { PlanFile } from '../../plan/index.ts';
import { intentOf } from '../../plan/intent.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { isFile, statOf } from '../../system/disk/files.ts';
import { realPath } from '../../system/disk/paths.ts';
import { orNull, splitZero } from '../../system/git/git.ts';
import { Repo } from '../../system/git/repo.ts';
import { CONFIG_FILES, readConfig } from '../settings/config.ts';
import type { Draft } from './draft.ts';

const USUAL_BASES = ['origin/HEAD', 'main', 'master', 'trunk', 'develop'];
/** The options with which a review starts a command. */
const STARTS_COMMANDS = [
  'agentCmd',
  'acpCmd',
  'agentArg',
  'reviewAgent',
  'fallbackAgent',
  'mcpConfig',
  'notify',
  'devcontainer',
] as const;

/** Completes the definition of a `ralph review`. A plan only tells the reviewer what the branch was meant to do. */
export async function draftReview(definition: RunDefinition, base: string): Promise<Draft> {
  const { files, job, workdir } = definition;
  if (definition.repo.kind === 'shadow')
    throw new UsageError(`${workdir} is in no git repository, so it has no branch to review.`);
  job.reviewSince = await forkPoint(new Repo(definition.repo), base);
  await refuseCommandsOfBranch(definition, job.reviewSince.sha);
  if (files.plan) job.intent = intentOf(new PlanFile(files.plan).read());
  else if (!isFile(files.reviews)) files.reviews = join(workdir, 'REVIEWS.md');
  files.plan = null;
  return { definition, plan: null, leftOut: [], tasks: [], notes: [] };
}

/** The branch may be a stranger's, so a review must start no command that the branch has set. */
async function refuseCommandsOfBranch(
  { repo: info, workdir, options, given }: RunDefinition,
  base: string,
): Promise<void> {
  const repo = new Repo(info);
  const reviewers = [false, true].map((fallback) =>
    agentFor(options, 'review', { strong: false, model: null, fallback }),
  );
  const config = readConfig(workdir);
  const setsCommand = STARTS_COMMANDS.some(
    (option) => config[option] && !AGENTS.some((name) => name === config[option]) && given[option] === undefined,
  );
  const ours = [...(setsCommand ? CONFIG_FILES : []), ...(options.mcpConfig ? [options.mcpConfig] : [])]
    .map((name) => resolve(workdir, name))
    .flatMap((path) => [repo.path(path), repo.path(realPath(path))]);
  const suspects = (await repo.changes(base, 'HEAD'))
    .map(({ path }) => path)
    .filter((path) => ours.includes(path) || reviewers.some(({ adapter }) => takesCommandsFrom(adapter, path)))
    .filter((path) => statOf(join(info.root, path)));
  if (suspects.length === 0) return;
  const paths = splitZero(await repo.git(['diff', '-z', '--name-only', '--no-renames', base, '--', ...suspects]));
  if (paths.length === 0) return;
  const restore = quote(['git', '-C', info.root, 'restore', '--source', base.slice(0, 12), '--', ...paths]);
  throw new UsageError(
    `The branch changes ${listSome(paths)}, from which the review could start the branch's commands. Set that aside with \`${restore}\`, and review again. The reviewer is still shown the change.`,
  );
}

async function forkPoint(repo: Repo, base: string): Promise<{ sha: string; name: string }> {
  for (const name of base ? [base] : USUAL_BASES) {
    const tip = name.startsWith('-') ? null : await repo.resolve(name);
    const sha = tip && (await orNull(repo.git(['merge-base', 'HEAD', tip])));
    if (!sha) continue;
    if ((await repo.changes(sha, 'HEAD')).length > 0) return { sha, name };
    throw new UsageError(
      `No commit has changed anything since ${name}. Name an earlier base, as in \`ralph review HEAD~3\`.`,
    );
  }
  throw new UsageError(
    `${base ? `"${oneLine(base, 80)}" is no commit that` : `None of ${USUAL_BASES.join(', ')}`} shares history with this branch. Name the base, as in \`ralph review main\`.`,
  );
}
