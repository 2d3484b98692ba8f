import { join } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { logLine } from '../../core/status/event-text.ts';
import type { RunEvent } from '../../core/status/events.ts';
import { iterationLogs } from '../../store/journal.ts';
import { listDirectory, readText } from '../../system/disk/files.ts';
import { requireLocal, runHere } from '../runs.ts';
import { watch } from '../watch.ts';
import { print } from './output.ts';

export async function logs(
  name: string | undefined,
  flags: { follow?: boolean; iteration?: string; component?: string },
): Promise<number> {
  const run = requireLocal(name ?? runHere('latest'));
  const { definition } = run;
  const iteration = flags.iteration === undefined ? null : Number(flags.iteration);
  if (iteration !== null && !(Number.isInteger(iteration) && iteration > 0))
    throw new UsageError(`--iteration is "${flags.iteration}": expected a whole number of at least 1.`);
  const folders = new Set<string>();
  const show = (event: RunEvent): void => {
    if ((iteration && event.iteration !== iteration) || (flags.component && event.component !== flags.component))
      return;
    if (iteration)
      folders.add(
        iterationLogs(join(definition.files.logs, event.component ? (event.key.split('/')[0] ?? '') : ''), iteration),
      );
    const text = logLine(event);
    if (text) print(text);
    if (event.type === 'ended' && !iteration) print(event.handoff.join('\n'));
  };
  if (flags.follow) for await (const { event } of watch(definition, { revive: false })) show(event);
  else for (const event of run.events().read()) show(event);
  if (iteration && folders.size === 0)
    throw new UsageError(`The run ${definition.name} has no iteration ${iteration}.`);
  for (const file of [...folders].flatMap((folder) => listDirectory(folder).map((one) => join(folder, one)))) {
    print(`\n==> ${file} <==`, 'heading');
    print(readText(file).trimEnd());
  }
  return 0;
}
