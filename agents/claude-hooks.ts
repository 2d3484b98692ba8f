import { quote } from 'shell-quote';
import { shipped } from '../system/disk/shipped.ts';
import type { CallRequest, CliArguments, Permissions } from './adapter.ts';
import { stopHookOf } from './claude-stop-hook.ts';

/** What the program in `claude-permission-hook/` answers by. */
export interface Policy extends Pick<Permissions, 'allowed' | 'denied'> {
  root: string;
}

/** The value of `--settings` for a call that may edit, with what its hooks need. */
export function hooksOf(request: CallRequest): Pick<CliArguments, 'files' | 'reads'> & { settings: string } {
  const { permissions, workdir, gitRoot } = request;
  const stop = stopHookOf(request);
  const policy: Policy = { allowed: permissions.allowed, denied: permissions.denied, root: gitRoot ?? workdir };
  const program = [process.execPath, shipped('dist', 'claude-hook.mjs')];
  const answer = { type: 'command', command: quote([...program, JSON.stringify(policy)]) };
  const hooks = {
    PermissionRequest: [{ matcher: 'Bash|Edit|Write', hooks: [answer] }],
    ...(stop && { Stop: [{ hooks: [stop.hook] }] }),
  };
  return {
    settings: JSON.stringify({ hooks }),
    files: stop?.files,
    reads: program,
  };
}
