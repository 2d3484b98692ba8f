// Compares two runs of a test command, test by test.

/** The names of the tests of one run. A skipped test is in neither list. */
export interface TestResults {
  passed: string[];
  failed: string[];
}

/** Stands between the file, the groups and the name of a test. */
export const SEPARATOR = ' > ';
/** Ends the name of a result that is about a file or package as such, as when it cannot be loaded. */
export const AS_A_WHOLE = ' (as a whole)';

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
  /** How many run that did not before. */
  added: number;
}

export const isWhole = (name: string): boolean => name.endsWith(AS_A_WHOLE);

export function ownNameOf(name: string): string {
  return name.split(SEPARATOR).at(-1)?.split('::').at(-1) ?? name;
}

/** What stays of a name when its file moves, or when it holds a time, a port or a random id. */
function gistOf(name: string): string {
  return ownNameOf(name).replace(/[\da-f]{8,}|\d+|\/tmp\/\S+/gi, '#');
}

export function compareRuns(before: TestResults, now: TestResults): Comparison {
  const ranBefore = new Set([...before.passed, ...before.failed]);
  const [passes, fails] = [new Set(now.passed), new Set(now.failed)];
  const isNew = (name: string): boolean => !ranBefore.has(name);
  // Each new name can stand for one old name of the same gist.
  const heirs = new Map<string, string[]>();
  for (const name of [...now.failed, ...now.passed].filter((one) => isNew(one) && !isWhole(one)))
    heirs.get(gistOf(name))?.push(name) ?? heirs.set(gistOf(name), [name]);
  const inherited = new Set<string>();
  const fateOf = (name: string): 'passes' | 'fails' | 'gone' => {
    const heir = passes.has(name) || fails.has(name) ? name : heirs.get(gistOf(name))?.pop();
    if (heir !== undefined) inherited.add(heir);
    return heir === undefined ? 'gone' : fails.has(heir) ? 'fails' : 'passes';
  };
  const fates = new Map([...before.passed, ...before.failed].map((name) => [name, fateOf(name)]));
  const having = (names: readonly string[], fate: string): string[] =>
    names.filter((name) => fates.get(name) === fate && !(fate === 'gone' && isWhole(name)));
  const isAdded = (name: string): boolean => isNew(name) && !inherited.has(name);
  return {
    broken: having(before.passed, 'fails'),
    vanished: having(before.passed, 'gone'),
    unmended: having(before.failed, 'gone'),
    newlyFailing: now.failed.filter(isAdded),
    mended: having(before.failed, 'passes'),
    added: [...now.passed, ...now.failed].filter((name) => isAdded(name) && !isWhole(name)).length,
  };
}
