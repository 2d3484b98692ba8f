import { AGENT_COMMITTER } from './agent-marks.ts';
import { orNull } from './git.ts';
import type { Repo } from './repo.ts';

/** Newest first. */
export async function reflogOf(
  repo: Repo,
  ref: string,
): Promise<{ sha: string; byAgent: boolean; at: number; action: string }[]> {
  const format = '--format=%H%x00%gn%x00%gd%x00%gs';
  const listed = (await orNull(repo.git(['reflog', 'show', '-n', '1000', '--date=unix', format, ref, '--']))) ?? '';
  return listed
    .split('\n')
    .filter(Boolean)
    .map((line) => {
      const [sha = '', name, selector = '', action = ''] = line.split('\0');
      return { sha, byAgent: name === AGENT_COMMITTER, at: Number(/(\d+)\}$/.exec(selector)?.[1]) * 1000, action };
    });
}
