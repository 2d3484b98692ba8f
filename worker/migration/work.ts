import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { unlessRefused } from '../../core/errors.ts';
import { listSome } from '../../core/text.ts';
import { PlanFile, parsePlan } from '../../plan/index.ts';
import { recordFiles, runFilesSchema } from '../../store/files.ts';
import { isAllowedFile } from '../../store/paths.ts';
import { storedSecrets } from '../../store/secrets.ts';
import { readBytes, stampOf, statOf } from '../../system/disk/files.ts';
import { isInside, isUnder } from '../../system/disk/paths.ts';
import { removeFile } from '../../system/disk/remove.ts';
import { secretsAddedBy } from '../../system/git/added-secrets.ts';
import { capture } from '../../system/git/capture.ts';
import { orNull } from '../../system/git/git.ts';
import { clearAbandonedLocks } from '../../system/git/locks.ts';
import { type Change, changeSchema, headSchema, inverseOf, isSubmodule } from '../../system/git/repo.ts';
import type { OldLoop } from './old-loop.ts';
import { cachedAt, endOf, type OldProcess, processesOf } from './steps.ts';

// Finds the work that an old run left uncommitted, and takes it out of the person's folder.

/** What a worker noted just before a call. Copies of the `files` are in `pinned/`, by their position. */
const pinSchema = z.object({
  head: headSchema,
  tree: z.string(),
  files: z.array(z.object({ path: z.string(), rule: z.string(), stamp: z.string().nullable() })),
});
type Pin = z.infer<typeof pinSchema>;

/** The agents' uncommitted changes. `before` is each file as they found it, which may hold a person's edits. */
export async function workInHand(loop: OldLoop): Promise<Change[]> {
  const { facts, workspace, directory, definition } = loop;
  const touched = new Map(Object.entries(facts.touched).map(([path, entries]) => [path, { path, ...entries }]));
  if (!loop.hasWorkspace) return [...touched.values()];
  const add = (change: Change): void => {
    const known = touched.get(change.path);
    touched.set(change.path, known?.after === change.before ? { ...change, before: known.before } : change);
  };
  const processes = processesOf(directory, facts);
  for (const launch of processes) {
    const isEditor = launch.call?.role === 'implement' || launch.call?.role === 'reflect';
    if (!isEditor || `${launch.serial}/implement/${launch.call?.number},` in facts.results) continue;
    const settled = cachedAt(`${launch.folder}.effects`, z.object({ kept: z.array(changeSchema) }));
    for (const change of settled?.kept ?? (await changesOf(loop, launch))) add(change);
  }

  const { sha } = await workspace.head();
  const uncommitted = await workspace.changes(sha, await treeNow(loop));
  const lastEnd = Math.max(0, ...processes.map(endOf));
  for (const change of uncommitted) {
    const known = touched.get(change.path);
    if (loop.isInWorktree || facts.handedOver.includes(change.path)) touched.set(change.path, change);
    // A check or a hook may have reformatted it.
    else if (known && changedAt(loop, change.path) <= lastEnd)
      touched.set(change.path, { ...known, after: change.after });
  }
  const work = uncommitted.flatMap(({ path }) => (facts.strays.includes(path) ? [] : (touched.get(path) ?? [])));
  const guarded = work.filter(({ path }) => !isAllowedFile(definition, path));
  const secrets = storedSecrets(join(directory, definition.child ? '../..' : '.'));
  const leaks = (await secretsAddedBy(workspace, secrets, sha, guarded)).map(({ path }) => path);
  if (leaks.length > 0)
    loop.warn(`${listSome(leaks)} looks like it holds a secret, so it is no part of the work in hand`);
  return work.filter(({ path, before, after }) => before !== after && !leaks.includes(path));
}

/** What changed during a call whose end no old worker saw. What the agent may not do is undone first. */
async function changesOf(loop: OldLoop, launch: OldProcess): Promise<Change[]> {
  const { workspace } = loop;
  const pin = cachedAt(`${launch.folder}.pin`, pinSchema) ?? cachedAt(launch.folder.replace(/\d+$/, 'pin'), pinSchema);
  if (!pin) return [];
  const isAgents = (path: string): boolean => changedAt(loop, path) <= endOf(launch);
  await foldCommits(loop, pin);
  for (const [index, { path, rule, stamp }] of pin.files.entries()) {
    if (!['plan', 'fixed', 'holdout'].includes(rule) || stampOf(path) === stamp || !isAgents(workspace.path(path)))
      continue;
    const pinned = stamp ? readBytes(join(loop.directory, 'pinned', String(index))) : null;
    if ((stamp && !pinned) || String(pinned) === String(readBytes(path))) continue;
    if (rule === 'plan' && asksNoLess(path, String(pinned), String(readBytes(path)))) continue;
    loop
      .overwriterOf()
      .replace(path, pinned, { why: 'it changed during a call that may not change it, and was put back' });
  }
  const changes = await orNull(workspace.changes(pin.tree, await treeNow(loop)));
  return (changes ?? []).filter(({ path }) => isAgents(path));
}

/** Such a change to a plan can stay, whoever made it. */
function asksNoLess(path: string, before: string, after: string): boolean {
  const demandsOf = (text: string): string[] | null =>
    unlessRefused(() =>
      parsePlan(text, path).tasks.map(({ key, title, validation, status }) => [key, title, validation, status].join()),
    );
  const now = demandsOf(after);
  return demandsOf(before)?.every((demand) => now?.includes(demand)) ?? false;
}

/** Takes an agent's own commits off the branch, and keeps their changes in the files. */
async function foldCommits({ workspace }: OldLoop, { head }: Pin): Promise<void> {
  const now = await workspace.head();
  if (now.sha === head.sha || now.ref !== head.ref || !(await workspace.contains(now.sha, head.sha))) return;
  const committers = (await workspace.git(['log', '--format=%cn', `${head.sha}..${now.sha}`])).split('\n');
  if (committers.every((name) => name === 'durable-ralph agent'))
    await workspace.git(['update-ref', 'HEAD', head.sha, now.sha]);
}

/** For a deleted file, it is the time of its folder. */
function changedAt({ workspace }: OldLoop, path: string): number {
  let file = join(workspace.info.root, path);
  while (!statOf(file)) file = dirname(file);
  return statOf(file)?.ctimeMs ?? 0;
}

async function treeNow({ old, workspace, folder, definition }: OldLoop): Promise<string> {
  const files = runFilesSchema.parse(old.files);
  const outside = [
    ...recordFiles(files),
    ...files.stop,
    files.logs,
    old.files.scratch,
    files.scenarios ?? [],
    ...old.files.vacated,
    ...old.foreign,
  ]
    .flat()
    .filter((path) => isInside(workspace.info.root, path))
    .map((path) => workspace.path(path));
  const skipped = new Set(outside.filter(Boolean));
  const rules = {
    skips: (path: string) => isUnder(skipped, path),
    allows: (path: string) => isAllowedFile(definition, path),
  };
  return (await capture({ repo: workspace, folder }, (await workspace.head()).sha, rules)).tree;
}

/**
 * Deals with a task whose commit was under way. Gives that commit if it was made. If it was not, the tick that came
 * before it is taken back.
 */
export async function commitInHand(loop: OldLoop): Promise<string | null> {
  const { facts, directory, workspace, old } = loop;
  const serial = facts.state?.serial;
  if (!facts.attempt || `${serial}/record/` in facts.results || !loop.hasWorkspace) return null;
  const step = join(directory, 'steps', String(serial));
  const before = cachedAt(join(step, 'commit.before'), z.object({ sha: z.string() }));
  if (!before && !existsSync(join(step, 'ticked.json'))) return null;
  const search = [
    'log',
    '-1',
    '--format=%H',
    '--grep=^Ralph-Run: ',
    `${before?.sha}..${old.start.ref ?? 'HEAD'}`,
    '--',
  ];
  const made = before && (await orNull(workspace.git(search)));
  if (made) return made;
  await clearAbandonedLocks([workspace.indexLock], workspace.info.root);
  const { plan } = runFilesSchema.parse(old.files);
  if (plan) new PlanFile(plan).setDone([facts.attempt.rootKey, Object(facts.attempt.task).key], false);
  return null;
}

/** Puts the files back as the agents found them, after saving them. One that a person has changed since stays. */
export async function takeOut(loop: OldLoop, work: readonly Change[]): Promise<void> {
  const { workspace, folder } = loop;
  const { sha } = await workspace.head();
  const differing = await workspace.changes(await workspace.treeWith(sha, work), await treeNow(loop));
  const other = new Map(differing.map(({ path, after }) => [path, after]));
  const edited = work
    .filter(({ path, before }) => other.has(path) && other.get(path) !== before)
    .map(({ path }) => path);
  if (edited.length > 0)
    loop.warn(
      `you have edited ${listSome(edited)} since the agent did, so that stays in your folder, and your edits are no part of the work`,
    );
  const due = work.filter(({ path, before, after }) => !other.has(path) && !isSubmodule(before) && !isSubmodule(after));
  if (due.length === 0) return;
  const why = "it is the agent's unfinished work, which the run now keeps in a checkout of its own (see `ralph open`)";
  loop.overwriterOf().save(
    due.map(({ path }) => path),
    { why },
  );

  const listOf = (changes: readonly Change[]): string => changes.map(({ path }) => `${path}\0`).join('');
  const staged = (await workspace.staged(sha)).filter((one) =>
    due.some(({ path, after }) => path === one.path && after === one.after),
  );
  if (staged.length > 0)
    await workspace.git(['reset', '-q', '--pathspec-from-file=-', '--pathspec-file-nul'], { input: listOf(staged) });
  for (const { path, before } of due) if (!before) removeFile(workspace.info.root, path);
  const env = { GIT_INDEX_FILE: join(folder, 'index') };
  await workspace.git(['read-tree', '--reset', await workspace.treeWith(sha, due.map(inverseOf))], { env });
  await workspace.git(['checkout-index', '--force', '-z', '--stdin'], {
    env,
    input: listOf(due.filter(({ before }) => before)),
  });
}
