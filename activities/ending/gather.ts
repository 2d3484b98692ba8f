import { INTEGRATION } from '../../core/policy/build.ts';
import { findDefinition, loopsOf } from '../../store/definition.ts';
import { loadSnapshot } from '../../store/snapshot.ts';
import type { Checks } from '../../store/snapshot-sections.ts';
import { readText } from '../../system/disk/files.ts';
import { addLessons } from '../records/memory.ts';
import { copyProgress } from '../records/progress.ts';
import type { Run } from '../step/run.ts';

/** Brings every loop's progress entries and lessons into the user's files. */
export async function gatherRecords(run: Run): Promise<void> {
  const loops = loopsOf(run.home, run.definition.key);
  copyProgress(
    loops.map(({ files }) => readText(files.progress)),
    run.files.progress,
  );
  await addLessons(
    run,
    loops.flatMap((loop) => loadSnapshot(run.home, loop).memory.lessons),
  );
}

/** What the integration pass knows of the checks is the build's. */
export function gatherChecks({ home, definition }: Run, checks: Checks): void {
  const last = findDefinition(home, `${definition.key}/${INTEGRATION}`);
  if (!last) return;
  const { baseline, fresh, suite } = loadSnapshot(home, last).checks;
  Object.assign(checks, { baseline, fresh, suite });
}
