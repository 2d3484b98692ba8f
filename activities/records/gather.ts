import { INTEGRATION } from '../../core/build.ts';
import { weakest } from '../../core/evidence.ts';
import { findDefinition, loopsOf } from '../../store/definition.ts';
import { type Facts, loadFacts } from '../../store/facts.ts';
import { readText } from '../../system/disk/files.ts';
import type { Run } from '../step/run.ts';
import { addLessons } from './memory.ts';
import { copyProgress } from './progress.ts';

/** Brings every loop's progress entries and lessons into the user's files. */
export function gatherRecords(run: Run): void {
  const loops = loopsOf(run.home, run.definition.key);
  copyProgress(
    loops.map(({ files }) => readText(files.progress)),
    run.files.progress,
  );
  addLessons(
    run,
    loops.flatMap((loop) => loadFacts(run.home, loop).lessons),
  );
}

/** What the loops of a build have shown, as facts of the build's own. A component has the evidence of its weakest task. */
export function gatherEvidence({ home, definition }: Run): Pick<Facts, 'evidence' | 'baseline' | 'freshCheckout'> {
  const factsOf = (name: string): Facts | null => {
    const loop = findDefinition(home, `${definition.key}/${name}`);
    return loop && loadFacts(home, loop);
  };
  const evidence = (definition.job.build?.components ?? []).flatMap(({ name, taskKey }) => {
    const kind = weakest(Object.values(factsOf(name)?.evidence ?? {}));
    return kind ? [[taskKey ?? name, kind]] : [];
  });
  const last = factsOf(INTEGRATION);
  return {
    evidence: Object.fromEntries(evidence),
    baseline: last?.baseline ?? null,
    freshCheckout: last?.freshCheckout ?? null,
  };
}
