import { escapeRegExp } from '../core/text.ts';
import { everyCommandIn } from '../system/shell.ts';
import type { Permissions } from './adapter.ts';

/** Whether a command begins as a rule says. */
export function matches(rule: string, command: string): boolean {
  return new RegExp(`^${escapeRegExp(rule).replaceAll('\\*', '.*')}( |$)`, 's').test(command);
}

/** Whether every command in a shell line is allowed, and none is denied. A line that cannot be parsed is not allowed. */
export function isAllowed(line: string, { allowed, denied }: Pick<Permissions, 'allowed' | 'denied'>): boolean {
  const commands = everyCommandIn(line).map(({ words }) => words.join(' '));
  const isListed = (rules: string[], command: string): boolean => rules.some((rule) => matches(rule, command));
  return commands.length > 0 && commands.every((one) => isListed(allowed, one) && !isListed(denied, one));
}
