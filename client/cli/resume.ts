import { UsageError } from '../../core/errors.ts';
import { EXIT_CODES } from '../../core/status/exit-codes.ts';
import { identify } from '../../system/process/identity.ts';
import { type ResumeOptions, resumeAll, resume as resumeRun } from '../resume.ts';
import { runHere } from '../runs.ts';
import { canAsk } from './confirm.ts';
import { type FollowFlags, follow } from './follow.ts';
import { print, printJson } from './output.ts';

export function resume(
  name: string | undefined,
  { all, ...flags }: ResumeOptions & FollowFlags & { all?: boolean },
): Promise<number> {
  if (all) return resumeEvery(name, flags);
  const run = name ?? runHere('resumable');
  const asker = canAsk() && !flags.json && !flags.detach ? identify(process.pid) : null;
  return follow(() => resumeRun(run, flags, asker), { ...flags, isResumed: true });
}

async function resumeEvery(
  name: string | undefined,
  { json, detach: _detach, ...others }: FollowFlags,
): Promise<number> {
  if (name || Object.keys(others).length > 0)
    throw new UsageError('--all takes no name, note or option. To change one run, resume it by its name.');
  const results = await resumeAll();
  if (json) printJson({ resumed: results });
  const stream = json ? process.stderr : process.stdout;
  for (const { name: run, error } of results)
    print(error ? `${run} was not resumed: ${error}` : `Resumed ${run}.`, error ? 'bad' : 'good', stream);
  if (results.length === 0) print('No run was cut off.', 'plain', stream);
  return results.some(({ error }) => error) ? EXIT_CODES.failed : 0;
}
