import { type ResumeOptions, resume as resumeRun } from '../resume.ts';
import { runHere } from '../runs.ts';
import { type FollowFlags, follow } from './follow.ts';

export function resume(name: string | undefined, flags: ResumeOptions & FollowFlags): Promise<number> {
  const run = name ?? runHere('resumable');
  return follow(() => resumeRun(run, flags), flags);
}
