import { UsageError } from '../../core/errors.ts';
import type { GivenOptions } from '../../core/options/options.ts';
import { isFile } from '../../system/disk/files.ts';
import { identify } from '../../system/process/identity.ts';
import { draft, launch, type StartOptions } from '../start.ts';
import { canAsk } from './confirm.ts';
import { follow } from './follow.ts';

export async function startAndFollow(options: StartOptions, { mayAsk = true } = {}): Promise<number> {
  const drafted = await draft(options);
  const { job, files } = drafted.definition;
  if (job.request === '' && !files.specs.some(isFile)) {
    throw new UsageError(
      'There is nothing to plan from. Say what you want, as in `ralph plan "a todo CLI"`, or write SPEC.md.',
    );
  }
  if (drafted.definition.options.dryRun) return (await import('./dry-run.ts')).dryRun(drafted);
  const { json, detach } = drafted.definition.options;
  drafted.definition.canAsk = mayAsk && canAsk() && !json && !detach;
  drafted.definition.asker = drafted.definition.canAsk ? identify(process.pid) : null;
  return follow((say) => launch(drafted, say), drafted.definition.options);
}

export function run(task: string | undefined, flags: GivenOptions): Promise<number> {
  if (task?.trim() === '')
    throw new UsageError('The TASK is empty. Say what to do, or leave it out to work through the plan.');
  return startAndFollow({ ...flags, task });
}

export function plan(spec: string | undefined, flags: GivenOptions): Promise<number> {
  return startAndFollow({ ...flags, task: spec, planOnly: true });
}

export function review(base: string | undefined, flags: GivenOptions): Promise<number> {
  return startAndFollow({ ...flags, reviewSince: base ?? '' });
}
