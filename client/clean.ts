import { existsSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { uniqueIn } from '../checkouts/environment/unique.ts';
import { publish } from '../checkouts/git/publish.ts';
import { holdersIn, idleWorkHolders, lease, leased, release } from '../checkouts/pool.ts';
import { projectOf } from '../checkouts/project.ts';
import { unlessRefused } from '../core/errors.ts';
import { isLive } from '../core/status/status.ts';
import { overwriterFor } from '../store/copies.ts';
import { findDefinition, loopsOf, parkedRef, type RunDefinition, refsOf } from '../store/definition.ts';
import { findRun, type StoredRun } from '../store/runs.ts';
import { loadSnapshot } from '../store/snapshot.ts';
import { tasksWith } from '../store/task-state.ts';
import { unlessDamaged } from '../system/disk/json.ts';
import { removeIfEmpty } from '../system/disk/remove.ts';
import { orNull } from '../system/git/git.ts';
import { Repo } from '../system/git/repo.ts';
import { removeOldWorktrees } from '../worker/migration/index.ts';

/** Refs that may hold the only copy of some work. The others hold drafts of what is there, or has been committed. */
const KEPT_REF = /\/((parked|undeclared|superseded|by-a-person|made-in-checkout)-\w+|before-reset|not-landed)$/;

type Say = (text: string) => void;

/**
 * Removes a run's logs and state, and the refs of its drafts, and gives its checkouts back. Commits, the plan and the
 * records stay, and so do branches and refs with work that exists nowhere else. What only a checkout has is saved.
 */
export async function removeRun({ home, definition, directory }: StoredRun, say: Say): Promise<void> {
  const { repo: info, files } = definition;
  await removeOldWorktrees(home, definition.key, say);
  const loops = [definition, ...loopsOf(home, definition.key)];
  const repo = info.kind !== 'shadow' && existsSync(info.gitDir) && existsSync(info.root) ? new Repo(info) : null;
  for (const loop of loops) {
    await saveCheckout(home, loop, say);
    for (const holder of holdersIn(home, loop.key)) await release(projectOf(home, loop), holder);
  }
  if (repo) {
    const unfinished = loops.map((loop) => unfinishedWork(home, loop));
    for (const [ref, commit] of unfinished.flatMap((work) => work ?? []))
      await orNull(repo.git(['update-ref', ref, commit]));
    // Without a run's state, nothing tells which of its refs are drafts.
    const isKept = (ref: string): boolean => KEPT_REF.test(ref) || unfinished.includes(null);
    const refs = (await repo.git(['for-each-ref', '--format=%(refname)', refsOf(definition)])).match(/.+/g) ?? [];
    const input = refs.flatMap((ref) => (isKept(ref) ? [] : `delete ${ref}\n`)).join('');
    await repo.git(['update-ref', '--stdin'], { input });
    for (const ref of refs.filter(isKept))
      say(`kept ${ref}, which may hold the only copy of some work. Delete it with: git update-ref -d ${ref}`);
  }
  rmSync(files.logs, { recursive: true, force: true });
  removeIfEmpty(dirname(files.logs));
  rmSync(directory, { recursive: true, force: true });
}

/** The refs for a loop's candidates and for what has not landed, which a run that failed has not set. Null if that is unknown. */
function unfinishedWork(home: string, loop: RunDefinition): [ref: string, commit: string][] | null {
  const snapshot = unlessDamaged(() => loadSnapshot(home, loop));
  if (!snapshot) return null;
  const { tip, landed, keptAt } = snapshot.line;
  const work = tasksWith(snapshot.tasks, 'candidate')
    .filter(([, { base, commit }]) => commit !== base)
    .map(([key, { commit }]): [string, string] => [parkedRef(loop, key), commit]);
  for (const [key, { entries }] of tasksWith(snapshot.tasks, 'contest'))
    for (const { number, task } of entries.filter(({ task: { candidate } }) => candidate.commit !== candidate.base))
      work.push([`${parkedRef(loop, key)}_${number}`, task.candidate.commit]);
  return tip === landed || tip === keptAt ? work : [...work, [`${refsOf(loop)}/not-landed`, tip]];
}

async function saveCheckout(home: string, loop: RunDefinition, say: Say): Promise<void> {
  const clone = leased(projectOf(home, loop), { run: loop.key, purpose: 'work' });
  if (!clone?.commit) return;
  // The repository of a folder without git goes with the run, and every commit with it.
  const hasGit = loop.repo.kind !== 'shadow';
  const { files, commits } = await uniqueIn(clone, hasGit ? clone.commit : loop.start.sha);
  overwriterFor(home, loop, say).save(
    files.map((path) => ({ path, from: join(clone.repo.info.root, path) })),
    { why: "only the run's checkout had it" },
  );
  for (const { pair, sha } of commits.filter((one) => hasGit || one.pair !== clone.pair)) {
    const ref = `${refsOf(loop)}/made-in-checkout-${sha.slice(0, 7)}`;
    await publish(pair, sha, ref);
    if (pair !== clone.pair)
      say(`kept ${ref} in ${pair.origin.info.root}, which holds a commit made in that submodule`);
  }
}

/**
 * Gives back the checkouts of runs that stopped long ago, unless one has what exists nowhere else. Such a run resumes
 * from its last candidate.
 */
export async function releaseIdleCheckouts(home: string): Promise<void> {
  for (const holder of idleWorkHolders(home)) {
    const loop = unlessRefused(() => findDefinition(home, holder.run));
    const hasEnded = (): boolean =>
      !isLive(unlessRefused(() => findRun(home, loop?.child?.build ?? holder.run)?.state()) ?? 'running');
    if (!loop || !hasEnded() || !existsSync(loop.repo.gitDir)) continue;
    const project = projectOf(home, loop);
    // A lease counts as a use, so a checkout that must stay is not searched each time.
    const clone = leased(project, holder) && (await lease(project, holder));
    const unique = clone?.commit ? await uniqueIn(clone, clone.commit).catch(() => null) : { files: [], commits: [] };
    if (unique?.files.length === 0 && unique.commits.length === 0 && hasEnded()) await release(project, holder);
  }
}
