import { isUnder } from '../system/disk/paths.ts';
import type { Change } from '../system/git/repo.ts';
import type { Workspace } from '../system/workspace.ts';
import type { Facts } from './facts.ts';
import { inputFiles, type RunFiles } from './files.ts';

/** Those of the uncommitted changes that agents made. `before` is each file as the agents first found it. */
export function agentsWork(touched: Touched, changes: readonly Change[]): Change[] {
  return changes.flatMap(({ path, after }) => {
    const known = Object.hasOwn(touched, path) ? touched[path] : undefined;
    return known && known.after === after && known.before !== after ? [{ path, before: known.before, after }] : [];
  });
}

/** The paths that agents have changed since the last commit. */
export type Touched = Readonly<Facts['touched']>;

/** `touched` after an agent, or a check or hook on its behalf, has made these changes, in this order. */
export function withChanges(touched: Touched, changes: readonly Change[]): Facts['touched'] {
  const result = new Map(Object.entries(touched));
  for (const { path, before, after } of changes) {
    const known = result.get(path);
    // If the file is not as an agent last left it, a person has changed it since, and their version is the original.
    result.set(path, { before: known && known.after === before ? known.before : before, after });
  }
  return Object.fromEntries(result);
}

/** `touched` after a person's commits have made these changes. Undoing the work then leads to their version. */
export function onTopOf(touched: Touched, committed: readonly Change[]): Facts['touched'] {
  const result = new Map(Object.entries(touched));
  for (const { path, after: theirs } of committed) {
    const known = result.get(path);
    if (known?.after === theirs) result.delete(path);
    else if (known) result.set(path, { before: theirs, after: known.after });
  }
  return Object.fromEntries(result);
}

/**
 * Those of the uncommitted changes that are a person's own business. Only their own repository has any. Not among them
 * are the run's input files, what they handed over with `resume`, and a file that an agent has worked on too.
 */
export function personsChanges(
  { repo, tree }: Workspace,
  files: RunFiles,
  facts: Readonly<Pick<Facts, 'touched' | 'strays' | 'handedOver'>>,
  changes: readonly Change[],
): Change[] {
  if (repo.info.kind !== 'user') return [];
  const runs = new Set([
    ...inputFiles(files).map((path) => repo.path(path)),
    ...Object.keys(facts.touched),
    ...facts.strays,
    ...facts.handedOver,
  ]);
  return changes.filter(({ path }) => !isUnder(runs, path) && !tree.rules.allows(path));
}
