import { unlessDamaged } from '../system/disk/json.ts';
import { loopsOf, type RunDefinition } from './definition.ts';
import { loadSnapshot } from './snapshot.ts';
import type { Checks } from './snapshot-sections.ts';
import { knownFailuresOf } from './tests.ts';

/** The tests that failed before a run and still do. Of a build, those that no component has mended. */
export function knownFailuresOfRun(
  run: { home: string; definition: RunDefinition },
  checks: Readonly<Checks>,
): string[] {
  const { home, definition } = run;
  const failing = knownFailuresOf(run, checks);
  if (!definition.job.build || failing.length === 0) return failing;
  const byLoop = loopsOf(home, definition.key).map(
    (loop) => new Set(knownFailuresOf(run, unlessDamaged(() => loadSnapshot(home, loop))?.checks)),
  );
  return failing.filter((name) => byLoop.every((names) => names.has(name)));
}
