import { join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { oneLine } from '../core/text.ts';
import { PlanFile } from '../plan/index.ts';
import { intentOf } from '../plan/intent.ts';
import type { RunDefinition } from '../store/definition.ts';
import { isFile } from '../system/disk/files.ts';
import { orNull } from '../system/git/git.ts';
import { Repo } from '../system/git/repo.ts';
import type { Draft } from './draft.ts';

const USUAL_BASES = ['origin/HEAD', 'main', 'master', 'trunk', 'develop'];

/** Completes the definition of a `ralph review`. A plan only tells the reviewer what the branch was meant to do. */
export async function draftReview(definition: RunDefinition, base: string): Promise<Draft> {
  const { files, job, origin } = definition;
  if (definition.repo.kind === 'shadow')
    throw new UsageError(`${origin} is in no git repository, so it has no branch to review.`);
  job.reviewSince = await forkPoint(new Repo(definition.repo), base);
  if (files.plan) job.intent = intentOf(new PlanFile(files.plan).read());
  else if (!isFile(files.reviews)) files.reviews = join(origin, 'REVIEWS.md');
  files.plan = null;
  return { definition, plan: null, leftOut: [], tasks: [], notes: [] };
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
