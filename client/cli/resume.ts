import { type ResumeOptions, resume as resumeRun } from '../resume.ts';
import { runHere } from '../runs.ts';
import { type Following, follow } from './follow.ts';

export function resume(name: string | undefined, flags: ResumeOptions & Following): Promise<number> {
  const run = name ?? runHere('resumable');
  return follow(() => resumeRun(run, flags), flags);
}
