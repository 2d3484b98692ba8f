import { loopsOf } from '../../store/definition.ts';
import { loadFacts } from '../../store/facts.ts';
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
