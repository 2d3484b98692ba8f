import { join, resolve } from 'node:path';
import { makeIgnoredFolder, writeAtomically } from '../../system/disk/write.ts';
import { ReportReader } from '../report/data.ts';
import { renderReport } from '../report/page.ts';
import { requireLocal, runHere } from '../runs.ts';
import { print } from './output.ts';

export async function report(name: string | undefined, { out }: { out?: string }): Promise<number> {
  const run = requireLocal(name ?? runHere('latest'));
  const { logs } = run.definition.files;
  if (!out) makeIgnoredFolder(logs);
  const file = out ? resolve(out) : join(logs, 'report.html');
  writeAtomically(file, await renderReport(new ReportReader(run)), { mode: 0o600 });
  print(file);
  return 0;
}
