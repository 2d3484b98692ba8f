import type { Change } from '../system/git/repo.ts';
import type { Facts } from './facts.ts';

/** Those of the uncommitted changes that agents made. `before` is each file as the agents first found it. */
export function agentsWork(touched: Touched, changes: readonly Change[]): Change[] {
  return changes.flatMap(({ path, after }) => {
    const known = Object.hasOwn(touched, path) ? touched[path] : undefined;
    return known && known.after === after && known.before !== after ? [{ path, before: known.before, after }] : [];
  });
}

/** The paths that agents have changed since the last commit. */
export type Touched = Readonly<Facts['touched']>;

/** `touched` after an agent, or a check or hook on its behalf, has made these changes. */
export function withChanges(touched: Touched, changes: readonly Change[]): Facts['touched'] {
  const entries = changes.map(({ path, before, after }) => {
    const known = Object.hasOwn(touched, path) ? touched[path] : undefined;
    // If the file is not as an agent last left it, a person has changed it since, and their version is the original.
    return [path, { before: known && known.after === before ? known.before : before, after }];
  });
  return { ...touched, ...Object.fromEntries(entries) };
}
