import { distinct } from '../../core/lists.ts';
import { INTEGRATION } from '../../core/policy/build.ts';
import { rulesFor } from '../../core/tasks/origins.ts';
import { type TaskSummary, withoutFollowUps } from '../../core/tasks/task.ts';
import type { RunDefinition } from '../../store/definition.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { orNull, splitZero } from '../../system/git/git.ts';
import { Repo } from '../../system/git/repo.ts';

// Which commits of a run's branch are whose work. The page shows that, and `drop` acts on it.

const MOST_FILES_BLAMED = 30;

export interface Commit {
  sha: string;
  parents: string[];
  /** The run made it. */
  isOwn: boolean;
  /** The id of the task whose work it is. Null for any other commit, and for one that has been reverted. */
  task: string | null;
}

export interface History {
  /** Oldest first. */
  commits: Commit[];
  /** For a repair that belongs to one task, that task, both by id. */
  mends: Map<string, string>;
}

/** The id of a task of a build's integration pass, which is in no list of the build's. */
export const integrationId = (id: string): string => `${INTEGRATION}/${id}`;

export function commitsOf({ commits }: History, ids: readonly string[]): Commit[] {
  return commits.filter(({ task }) => task !== null && ids.includes(task));
}

export function repairsOf({ mends }: History, id: string): string[] {
  return [...mends].flatMap(([repair, task]) => (task === id ? repair : []));
}

export async function readHistory(
  definition: RunDefinition,
  { line, added }: Pick<Snapshot, 'line' | 'added'>,
  tasks: readonly TaskSummary[],
): Promise<History> {
  const repo = new Repo(definition.repo);
  const range = [line.tip, `^${definition.start.sha}`, '--'];
  const log = await orNull(repo.git(['log', '-z', '--topo-order', '--format=%H %P%n%B', ...range]));
  const commits = attribute(splitZero(log ?? ''), definition.key, tasks);
  const repairs = added.filter((task) => rulesFor(task).mends).map(({ id }) => id);
  const isRepair = (id: string): boolean => repairs.includes(id) || id.startsWith(integrationId(''));
  const ids = distinct(commits.map(({ task }) => task));
  const [only, second] = ids.filter((id) => !isRepair(id));
  const history: History = { commits, mends: new Map() };
  const taskAt = new Map(commits.map(({ sha, task }) => [sha, task]));
  for (const id of ids.filter(isRepair)) {
    const blamed = second ? await Promise.all(commitsOf(history, [id]).map(({ sha }) => blamedBy(repo, sha))) : [];
    const owners = blamed.flat().map((sha) => taskAt.get(sha) ?? '');
    const [owner = second ? undefined : only, other] = distinct(
      owners.map((one) => history.mends.get(one) ?? one),
    ).filter((one) => !isRepair(one));
    if (owner && !other) history.mends.set(id, owner);
  }
  return history;
}

/** `entries` are newest first. A task's last commit is known, and its earlier ones have the same trailers. */
function attribute(entries: readonly string[], key: string, tasks: readonly TaskSummary[]): Commit[] {
  const byCommit = new Map(withoutFollowUps(tasks).map(({ id, commit }) => [commit, id]));
  // An id by position may have changed since the commit was made.
  const renamed = new Map<string, string>();
  const gone = new Set<string>();
  const commits = entries.map((entry): Commit => {
    const [sha = '', ...parents] = entry.slice(0, entry.indexOf('\n')).trim().split(' ');
    const trailer = (name: string): string => new RegExp(`^Ralph-${name}: (.*)`, 'm').exec(entry)?.[1] ?? '';
    const isOwn = trailer('Run').split('/')[0] === key;
    const component = trailer('Component');
    const written = !isOwn
      ? ''
      : component === INTEGRATION
        ? integrationId(trailer('Task'))
        : component || trailer('Task');
    const known = byCommit.get(sha);
    if (known && written) renamed.set(written, known);
    const task = known ?? renamed.get(written) ?? written;
    const counts = task && !gone.has(sha) && !gone.has(task);
    for (const [, reverted = ''] of entry.matchAll(/^This reverts commit ([0-9a-f]{40,64})/gm)) gone.add(reverted);
    for (const id of isOwn ? trailer('Undoes').split(', ') : []) gone.add(id);
    // The merge of a component holds all of its commits.
    if (component && parents.length > 1) gone.add(task);
    return { sha, parents, isOwn: isOwn || known !== undefined, task: counts ? task : null };
  });
  return commits.reverse();
}

const blames = new Map<string, Promise<string[]>>();

/** The commits that wrote the lines which this one changes, or adds to. */
function blamedBy(repo: Repo, sha: string): Promise<string[]> {
  const blame = async (): Promise<string[]> => {
    const edited = (await repo.changes(`${sha}^`, sha)).filter(({ before }) => before).slice(0, MOST_FILES_BLAMED);
    const found: string[] = [];
    for (const { path } of edited) {
      const patch = await repo.git(['diff-tree', '-p', '-U0', `${sha}^`, sha, '--', path]);
      const ranges = [...patch.matchAll(/^@@ -(\d+)(?:,(\d+))?/gm)].map(
        ([, line, length = 1]) => `-L${Math.max(1, Number(line))},+${Math.max(1, Number(length))}`,
      );
      const lines =
        ranges.length > 0 &&
        (await orNull(repo.git(['blame', '--porcelain', '--first-parent', ...ranges, `${sha}^`, '--', path])));
      found.push(...((lines || '').match(/^[0-9a-f]{40,64}(?= )/gm) ?? []));
    }
    return distinct(found);
  };
  if (!blames.has(sha))
    blames.set(
      sha,
      orNull(blame()).then((found) => found ?? []),
    );
  return blames.get(sha) as Promise<string[]>;
}
