import { LineReader } from '../disk/lines.ts';

/** Git writes the committer's name into each commit and each reflog entry, which tells an agent's from a person's. */
export const AGENT_COMMITTER = 'durable-ralph agent';

/** The variables that mark what an agent's processes do with git, and list their commands in `traceFile`. */
export function agentGitEnvironment(traceFile: string): Record<string, string> {
  return { GIT_COMMITTER_NAME: AGENT_COMMITTER, GIT_TRACE2: traceFile, GIT_TRACE2_BRIEF: '1' };
}

/** The git commands in a trace, such as `commit`. `stash pop` stands for every way to take from the stash. */
export function gitCommandsIn(traceFile: string): Set<string> {
  const commands = new Set<string>();
  for (const line of new LineReader(traceFile).all()) {
    const name = /^cmd_name (\S+)/.exec(line)?.[1];
    if (name) commands.add(name);
    if (/^start .* stash (pop|apply|drop|clear|branch)\b/.test(line)) commands.add('stash pop');
  }
  return commands;
}
