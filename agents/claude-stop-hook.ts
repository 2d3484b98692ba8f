import { join } from 'node:path';
import { quote } from 'shell-quote';
import type { CallRequest } from './adapter.ts';

const MOST_ROUNDS = 2;

/**
 * The `Stop` hook with which Claude Code hands a red check back to its agent, in the same call. It does that by
 * exiting 2. `files` must be written first, to set the count of rounds back.
 */
export function stopHookOf({
  ownCheck,
  scratch,
  commandTimeoutMs,
}: CallRequest): { hook: object; files: Record<string, string> } | null {
  if (!ownCheck) return null;
  const [rounds, output] = [join(scratch, 'check-rounds'), join(scratch, 'check-output')];
  const lead = `The task's check is still red: ${ownCheck.command}\nMend the cause if you can, and then give your whole final message again. The end of its output:`;
  const command = [
    'cd "$CLAUDE_PROJECT_DIR" || exit 0',
    // An agent that asks for a person has been told to stop.
    `[ -e ${quote([ownCheck.stopFile])} ] && exit 0`,
    `[ "$(wc -l < ${quote([rounds])})" -lt ${MOST_ROUNDS} ] || exit 0`,
    `CI="\${CI-true}" ${quote(['sh', '-c', ownCheck.command])} < /dev/null > ${quote([output])} 2>&1 && exit 0`,
    `echo >> ${quote([rounds])}`,
    `{ printf '%s\\n' ${quote([lead])}; tail -c 4000 ${quote([output])}; } >&2`,
    'exit 2',
  ].join('\n');
  const hook = { type: 'command', command, timeout: commandTimeoutMs && Math.ceil(commandTimeoutMs / 1000) };
  return { hook, files: { [rounds]: '' } };
}
