import { isActive } from '../../core/status/status.ts';
import { open as folderOf } from '../open.ts';
import { requireLocal, runHere } from '../runs.ts';
import { print } from './output.ts';

export async function open(name: string | undefined): Promise<number> {
  const run = requireLocal(name ?? runHere('latest'));
  print(folderOf(run.definition));
  if (isActive(run.state()))
    process.stderr.write('The run is at work there, and may undo what you change. To help, stop it first.\n');
  return 0;
}
