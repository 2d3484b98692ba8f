import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { oneLine } from '../../core/text.ts';
import type { Change, Repo } from '../../system/git/repo.ts';
import type { Step } from '../step/step.ts';

export const stashSchema = z.array(z.object({ sha: z.string(), message: z.string() }));
type Stash = z.infer<typeof stashSchema>;

/** Newest first. */
export async function listStash(repo: Repo): Promise<Stash> {
  // Most repositories have no stash, which can be seen without starting git.
  if (!['logs/refs/stash', 'reftable'].some((path) => existsSync(join(repo.info.commonDir, path)))) return [];
  const listed = await repo.git(['stash', 'list', '--format=%H %gs']);
  return [...listed.matchAll(/^(\w+) (.*)$/gm)].map(([, sha = '', message = '']) => ({ sha, message }));
}

/**
 * After an agent has used the stash: puts a person's entries back, and gives a test of whether a change came out of one.
 * An agent that pops only what it has pushed itself has taken nothing.
 */
export async function restoreStash(step: Step, repo: Repo, before: Stash): Promise<(change: Change) => boolean> {
  const left = new Set((await listStash(repo)).map(({ sha }) => sha));
  const stashed: (Change & { wasTaken: boolean })[] = [];
  for (const { sha, message } of before.toReversed()) {
    if (!(await repo.resolve(sha))) {
      step.run.warn(`the agent dropped your stash "${oneLine(message, 80)}", and git has deleted it`);
      continue;
    }
    if (!left.has(sha)) {
      await repo.git(['stash', 'store', '-m', message, sha]);
      step.run.warn(`the agent took "${oneLine(message, 80)}" off your stash. It is back in \`git stash list\``);
    }
    const tracked = await repo.changes(`${sha}^`, sha);
    // A third parent holds the untracked files.
    const untracked = (await repo.resolve(`${sha}^3`))
      ? (await repo.changes(`${sha}^`, `${sha}^3`)).filter((one) => !one.before)
      : [];
    stashed.push(...[...tracked, ...untracked].map((change) => ({ ...change, wasTaken: !left.has(sha) })));
  }
  return ({ path, after }) => stashed.some((one) => one.path === path && (one.wasTaken || one.after === after));
}
