import {
  fits,
  gistOf,
  isWhole,
  outlinesOf,
  ownNameOf,
  partsOf,
  SEPARATOR,
  type UnstableName,
  withoutNumber,
} from './test-names.ts';

export { AS_A_WHOLE, isWhole, ownNameOf, SEPARATOR } from './test-names.ts';

// Compares two runs of a test command, test by test.

/** The names of the tests of one run. A skipped test is in neither list. */
export interface TestResults {
  passed: string[];
  failed: string[];
}

export interface Comparison {
  /** They passed, and now fail. */
  broken: string[];
  /** They passed, and no longer run. */
  vanished: string[];
  /** They failed, and no longer run. */
  unmended: string[];
  /** They fail, and did not run before. */
  newlyFailing: string[];
  /** They failed, and now pass. */
  mended: string[];
  /** They failed, and still do. These have their present names. */
  stillFailing: string[];
  /** How many run that did not before. */
  added: number;
}

/** What else may make a new name that of an old test. */
export interface Naming {
  unstableNames?: readonly UnstableName[];
  /** Existing tests were edited between the runs, so one may have been renamed. */
  changesTests?: boolean;
}

/** From this many unstable names of one outline, some are likely to recur by chance. */
const MANY_UNSTABLE = 4;
const MOST_RECURRING = 50;

const namesIn = ({ passed, failed }: TestResults): string[] => [...passed, ...failed];
const joined = (parts: readonly string[]): string => parts.join(SEPARATOR);

type KeysOf = (name: string) => readonly string[];

/** A file or group as such has none of these keys. */
const ofTests =
  (keysOf: KeysOf): KeysOf =>
  (name) =>
    isWhole(name) ? [] : keysOf(name);

function groupedBy(names: Iterable<string>, keysOf: KeysOf): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const name of names) for (const key of keysOf(name)) groups.get(key)?.push(name) ?? groups.set(key, [name]);
  return groups;
}

/** The file, groups and tests that a name is within. */
function parentsOf(name: string): string[] {
  const parts = partsOf(name);
  return parts.map((_, index) => joined(parts.slice(0, index + 1))).slice(0, isWhole(name) ? undefined : -1);
}

const withoutFile = (name: string): string => name.replace(/^.*? > /, '');
const alsoWithoutFile = (name: string): string[] => (name.includes(SEPARATOR) ? [name, withoutFile(name)] : [name]);

/** For each old test that still runs, its present name, or those of the subtests that it has gained. */
function heirsOf(before: TestResults, now: TestResults, naming: Naming): Map<string, string[]> {
  const heirs = new Map<string, string[]>();
  const [old, unclaimed] = [new Set(namesIn(before)), new Set(namesIn(now))];
  const [failed, fails] = [new Set(before.failed), new Set(now.failed)];
  const inherit = (name: string, present: string[]): void => {
    if (present.length === 0) return;
    heirs.set(name, present);
    old.delete(name);
    for (const heir of present) unclaimed.delete(heir);
  };
  /** Each new name stands for one old name with the same key, and first for one with the same outcome. */
  const pair = (oldKeys: KeysOf, newKeys = oldKeys, limit = Number.POSITIVE_INFINITY): void => {
    for (const isAlike of old.size > 0 ? [true, false] : []) {
      const candidates = groupedBy(unclaimed, (name) => newKeys(name).map((key) => `${fails.has(name)} ${key}`));
      for (const name of old) {
        const [key] = heirs.size >= limit ? [] : oldKeys(name);
        const list = (key !== undefined && candidates.get(`${failed.has(name) === isAlike} ${key}`)) || [];
        while (list.length > 0 && !unclaimed.has(list.at(-1) as string)) list.pop();
        inherit(name, list.splice(-1));
      }
    }
  };
  /** An old name stands for all the new ones that have it among their keys. */
  const split = (newKeys: KeysOf, isPart = (_old: string, _new: string) => true, oldKey = keyOfTest): void => {
    const candidates = groupedBy(old.size > 0 ? unclaimed : [], newKeys);
    for (const name of [...old].filter((one) => !isWhole(one)))
      inherit(name, candidates.get(oldKey(name))?.filter((one) => unclaimed.has(one) && isPart(name, one)) ?? []);
  };

  // The numbers of tests that share a name say nothing once one of them has come or gone.
  const [had, has] = [old, unclaimed].map((names) => groupedBy(names, (name) => [withoutNumber(name)]));
  for (const name of old)
    if (unclaimed.has(name) && had?.get(withoutNumber(name))?.length === has?.get(withoutNumber(name))?.length)
      inherit(name, [name]);
  pair((name) => [withoutNumber(name)]);
  pair(ofTests((name) => [gistOf(name)]));
  // The earlier run may have had no files in its names.
  pair(
    (name) => [withoutNumber(name)],
    (name) => alsoWithoutFile(withoutNumber(name)),
  );
  // It may have gained subtests or parameters.
  split((name) => parentsOf(name).flatMap(alsoWithoutFile));
  split(
    (name) => parentsOf(name).slice(-1),
    hasMoreParameters,
    (name) => parentsOf(name).at(-1) ?? '',
  );
  // It may have moved to another file or group.
  pair(ofTests((name) => [gistOf(withoutFile(name))]));
  pair(ofTests((name) => [gistOf(ownNameOf(name))]));
  for (const outline of naming.unstableNames ?? []) {
    const limit = heirs.size + outline.count;
    // One that has recurred may have done so by chance, so it is only the last to be taken for unstable.
    for (const spared of [outline.recurring, []]) {
      const keysOf = ofTests((name) => (fits(name, outline) && !spared.includes(name) ? [''] : []));
      pair(keysOf, keysOf, limit);
    }
  }
  if (!naming.changesTests || old.size === 0) return heirs;

  // A renamed test is one that is gone with all its cases, beside a new one that has those cases.
  const [parentsBefore, parentsNow] = [before, now].map((run) => new Set(namesIn(run).flatMap(parentsOf)));
  const casesOf = (others?: Set<string>) => (name: string) => {
    const level = parentsOf(name).findIndex((parent) => !others?.has(parent));
    return level < 0 ? [] : [joined(partsOf(name).with(level, ''))];
  };
  pair(ofTests(casesOf(parentsNow)), ofTests(casesOf(parentsBefore)));
  // A table's rows are named by the test's title and their values, as `adds 1 and 2` for `adds`.
  split((name) => [...name.matchAll(/:? /g)].map(({ index }) => name.slice(0, index)));
  return heirs;
}

const keyOfTest = (name: string): string => joined(partsOf(name));

/** pytest joins the values of several parameters with dashes. */
function hasMoreParameters(old: string, present: string): boolean {
  const [had = [], has = []] = [old, present].map((name) =>
    /^\[(.*)\]$/.exec(partsOf(name).at(-1) ?? '')?.[1]?.split('-'),
  );
  return had.length > 0 && has.length > had.length && had.every((value) => has.includes(value));
}

export function compareRuns(before: TestResults, now: TestResults, naming: Naming = {}): Comparison {
  const heirs = heirsOf(before, now, naming);
  const fails = new Set(now.failed);
  const fateOf = (name: string): 'passes' | 'fails' | 'gone' =>
    !heirs.has(name) ? 'gone' : heirs.get(name)?.some((heir) => fails.has(heir)) ? 'fails' : 'passes';
  const having = (names: readonly string[], fate: string): string[] =>
    names.filter((name) => fateOf(name) === fate && !(fate === 'gone' && isWhole(name)));
  const inherited = new Set([...heirs.values()].flat());
  return {
    broken: having(before.passed, 'fails'),
    vanished: having(before.passed, 'gone'),
    unmended: having(before.failed, 'gone'),
    newlyFailing: now.failed.filter((name) => !inherited.has(name)),
    mended: having(before.failed, 'passes'),
    stillFailing: before.failed.flatMap((name) => heirs.get(name) ?? []).filter((name) => fails.has(name)),
    added: namesIn(now).filter((name) => !inherited.has(name) && !isWhole(name)).length,
  };
}

/** The known unstable names, with those that two runs of one tree show. A name that `other` has too is stable. */
export function withUnstableNames(
  known: readonly UnstableName[],
  other: TestResults,
  first: TestResults,
  second: TestResults,
): UnstableName[] {
  const notIn = (run: TestResults, ...others: TestResults[]): string[] => {
    const seen = new Set(others.flatMap(namesIn).map(gistOf));
    return namesIn(run).filter((name) => !isWhole(name) && !seen.has(gistOf(name)));
  };
  const again = new Set(namesIn(second));
  const all = new Map(known.map((one) => [JSON.stringify([one.start, one.end]), one]));
  for (const one of outlinesOf(notIn(first, second, other), notIn(second, first))) {
    const key = JSON.stringify([one.start, one.end]);
    const fitting = namesIn(first).filter((name) => fits(name, one));
    const count = Math.max(one.count < MANY_UNSTABLE ? one.count : fitting.length, all.get(key)?.count ?? 0);
    all.set(key, { ...one, count, recurring: fitting.filter((name) => again.has(name)).slice(0, MOST_RECURRING) });
  }
  // The narrowest is tried first.
  return [...all.values()].sort((a, b) => b.start.length + b.end.length - a.start.length - a.end.length);
}
