import { UsageError } from '../../core/errors.ts';
import { listSome, oneLine } from '../../core/text.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { listRuns } from '../../store/runs.ts';
import { loadSnapshot } from '../../store/snapshot.ts';
import { isCheckedOut } from '../../system/git/landing/refs.ts';
import { branchName, type Head, Repo, type RepoInfo } from '../../system/git/repo.ts';

// Where a run with `--after` begins.

/** Of several with that name, the newest. */
export function runToWaitFor(home: string, name: string, repo: RepoInfo): RunDefinition {
  const all = listRuns(home).map(({ definition }) => definition);
  const here = all.filter((one) => one.repo.root === repo.root);
  const isMeant = (one: RunDefinition): boolean => [one.name, one.key, one.workflowId].includes(name);
  const found = here.find(isMeant);
  if (found) return found;
  const elsewhere = all.find(isMeant);
  if (elsewhere)
    throw new UsageError(
      `${name} works in ${elsewhere.workdir}, so a run here cannot start from its result. Correct --after.`,
    );
  const known =
    here.length > 0 ? `The runs here are: ${listSome([...new Set(here.map((one) => one.name))])}.` : 'Start it first.';
  throw new UsageError(`--after names "${oneLine(name, 80)}", and there is no such run. ${known}`);
}

/** The branch of the run ahead, unless this one has its own. A new one of its own begins where that branch is. */
export async function startAfter(home: string, definition: RunDefinition, ahead: RunDefinition): Promise<Head> {
  const { options, start, job } = definition;
  const repo = new Repo(definition.repo);
  if (repo.info.kind === 'shadow') return start;
  const { landed } = loadSnapshot(home, ahead).line;
  const result = (await repo.resolve(ahead.start.ref ?? 'HEAD')) ?? landed;
  const ref = !job.planOnly && (options.branch || options.worktree) ? start.ref : ahead.start.ref;
  const sha = (await repo.resolve(ref ?? 'HEAD')) ?? result;
  if (ref !== ahead.start.ref && !(await repo.contains(sha, landed)))
    throw new UsageError(
      `${branchName(ref)} lacks the work of ${ahead.name}. Merge ${landed.slice(0, 12)} into it, then resume`,
    );
  if (options.inPlace && !(await isCheckedOut(repo, ref)))
    throw new UsageError(
      `--in-place needs your folder on ${branchName(ref)}, where the work of ${ahead.name} is. Switch to it, then resume`,
    );
  return { ref, sha };
}
