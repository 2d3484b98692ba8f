import { join, resolve } from 'node:path';
import { makeIgnoredFolder, writeAtomically } from '../../system/disk/write.ts';
import { renderReport } from '../report/page.ts';
import { gatherStory } from '../report/story.ts';
import { requireLocal, runHere } from '../runs.ts';
import { print } from './output.ts';

export async function report(name: string | undefined, { out }: { out?: string }): Promise<number> {
  const run = requireLocal(name ?? runHere('latest'));
  const { logs } = run.record.files;
  if (!out) makeIgnoredFolder(logs);
  const file = out ? resolve(out) : join(logs, 'report.html');
  writeAtomically(file, renderReport(await gatherStory(run)));
  print(file);
  return 0;
}
