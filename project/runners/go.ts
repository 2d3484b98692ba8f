import { homedir } from 'node:os';
import { join } from 'node:path';
import { digest } from '../../system/disk/digest.ts';
import { readText } from '../../system/disk/files.ts';
import { parseJsonObject } from '../../system/disk/json.ts';
import type { Runner, TestOutcome } from './runner.ts';

const OUTCOMES = { PASS: 'passed', FAIL: 'failed', SKIP: 'skipped' } as const;

/** The user's own GOFLAGS. The variable hides what `go env -w` has stored, so that is carried over. */
function ownFlags(env: NodeJS.ProcessEnv): string {
  const home = env.HOME || homedir();
  const settings =
    process.platform === 'darwin'
      ? join(home, 'Library', 'Application Support')
      : env.XDG_CONFIG_HOME || join(home, '.config');
  return env.GOFLAGS || /^GOFLAGS=(.*)$/m.exec(readText(env.GOENV || join(settings, 'go', 'env')))?.[1] || '';
}

export function withGoFlag(env: NodeJS.ProcessEnv, flag: string): Record<string, string> {
  return { GOFLAGS: `${ownFlags(env)} ${flag}`.trim() };
}

/**
 * Keeps Go from using cached test results where GOFLAGS cannot: in a container, or when a command or Makefile sets it.
 * GODEBUG is in the cache's key, and Go ignores a setting that it does not know. `launch` differs for each start.
 */
export function withoutCachedTests(launch: string, ownSettings?: string): Record<string, string> {
  return { GODEBUG: [ownSettings, `ralphcheck=${digest(launch)}`].filter(Boolean).join(',') };
}

/** The output of `go test -json` as it would be without that flag. Packages run side by side, so their lines are sorted apart. */
function withoutJson(lines: readonly string[]): string[] {
  const packages = new Map<string, string[]>();
  const plain = lines.filter((line) => {
    const event = line.startsWith('{"')
      ? parseJsonObject<{ Action?: string; Package?: string; Output?: string }>(line)
      : null;
    if (!event?.Action || !event.Package) return true;
    packages.get(event.Package)?.push(event.Output ?? '') ?? packages.set(event.Package, [event.Output ?? '']);
    return false;
  });
  return plain.concat([...packages.values()].flatMap((parts) => parts.join('').split('\n')));
}

export const go: Runner = {
  name: 'Go',
  // Go's test cache does not see the files that a test's child process reads, so a cached pass shows nothing.
  env: ({ env, isPiped, reports }) => ({
    // A later `-count` of the user's wins. Unlike `-v`, `-test.v` means nothing to `go build` and `go list`.
    GOFLAGS: ['-count=1', ownFlags(env), !isPiped && '-test.v'].filter(Boolean).join(' '),
    ...withoutCachedTests(reports, env.GODEBUG),
  }),
  read({ lines }) {
    const tests: TestOutcome[] = [];
    let pending: { name: string; outcome: TestOutcome['outcome'] }[] = [];
    let [hasRun, isUnnamed] = [false, false];
    for (const line of withoutJson(lines)) {
      const [, word, name] = /--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$/.exec(line) ?? [];
      if (name) pending.push({ name, outcome: OUTCOMES[word as keyof typeof OUTCOMES] });
      const [, verdict, path = ''] = /^(ok|FAIL|\?) *\t(\S+)/.exec(line) ?? [];
      if (!verdict) continue;
      hasRun = true;
      isUnnamed ||= verdict === 'ok' && pending.length === 0 && !line.includes('[no tests to run]');
      const parentsOf = (list: typeof pending): Set<string> =>
        new Set(list.flatMap((one) => [...one.name.matchAll(/\//g)].map(({ index }) => one.name.slice(0, index))));
      const failed = pending.filter(({ outcome }) => outcome === 'failed');
      const [parents, explained] = [parentsOf(pending), parentsOf(failed)];
      for (const { name, outcome } of pending) {
        if (!parents.has(name)) tests.push({ path: [path, name], outcome });
        else if (outcome === 'failed' && !explained.has(name))
          tests.push({ path: [path, name], outcome, isWhole: true });
      }
      if (verdict === 'FAIL' && failed.length === 0) tests.push({ path: [path], outcome: 'failed', isWhole: true });
      pending = [];
    }
    // A package that passed without naming its tests was not run verbosely, and may have had any number.
    if (isUnnamed && !tests.some(({ outcome }) => outcome === 'passed'))
      return [{ path: ['go test'], outcome: 'passed', isWhole: true }, ...tests];
    return hasRun ? tests : null;
  },
  noise: /^=== (RUN|PAUSE|CONT|NAME) |^ *--- PASS: |^PASS$/,
};
