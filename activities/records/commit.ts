import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { lastChars, plainText } from '../../core/text.ts';
import type { Place } from '../../system/confinement.ts';
import { isInside } from '../../system/disk/paths.ts';
import { clearAbandonedLock } from '../../system/git/locks.ts';
import type { Workspace } from '../../system/workspace.ts';
import { describeEnd, runCommand } from '../checks/command.ts';
import type { Step } from '../step/step.ts';

const LOCK_PATIENCE_MS = 5000;
/** A commit may finish after `stop --now`, unless a hook holds it up for this long. */
const STOP_PATIENCE_MS = 3000;

/**
 * One process stages and commits, so a worker that dies leaves it to finish. The user's hooks and signing apply.
 * `git add` passes over a record that the user has git ignore. The arguments are the root, the message, a flag, a ref and the records.
 */
const SCRIPT = `cd "$1" || exit; message=$2 flag=$3 ref=$4; shift 4
git update-index --add --remove --replace -z --stdin || exit
if [ $# -gt 0 ]; then git --literal-pathspecs add -- "$@" 2>/dev/null; fi
git -c gc.auto=0 -c maintenance.auto=false -c core.fsmonitor=false commit -q --allow-empty --cleanup=whitespace $flag -m "$message" </dev/null || exit
if [ -n "$ref" ]; then exec git update-ref "$ref" HEAD; fi`;

export interface CommitSpec {
  name: string;
  message: string;
  /** From the root. Each is staged as it is now, or as deleted. */
  paths: readonly string[];
  /** Absolute paths of the loop's own files. */
  records: readonly string[];
  /** A ref that is set to the new commit too. */
  ref?: string;
  amend?: boolean;
}

export const committedSchema = z.union([
  z.object({ sha: z.string(), parent: z.string() }),
  z.object({ failure: z.string(), interrupted: z.boolean() }),
]);
export type Committed = z.infer<typeof committedSchema>;

/** Makes a commit. It is idempotent: a repeated activity gets the first one's result. */
export function commit(step: Step, workspace: Workspace, spec: CommitSpec): Promise<Committed> {
  const { repo, confinement } = workspace;
  // Only hooks run code that an agent can have written.
  const place: Place = repo.hasHooks ? workspace : { ...workspace, confinement: { ...confinement, kind: 'none' } };
  return step.once(spec.name, committedSchema, async (): Promise<Committed> => {
    const before = await step.once(`${spec.name}.before`, z.object({ at: z.number(), sha: z.string() }), async () => {
      for (let waited = 0; waited < LOCK_PATIENCE_MS && existsSync(repo.indexLock); waited += 100) await sleep(100);
      return { at: Date.now(), sha: (await repo.head()).sha };
    });
    const moved = async (): Promise<boolean> => (await repo.head()).sha !== before.sha;
    const records = spec.records
      .filter((path) => isInside(repo.info.root, path) && existsSync(path))
      .map((path) => repo.path(path));
    const command = {
      argv: [
        'sh',
        '-c',
        SCRIPT,
        'ralph-commit',
        repo.info.root,
        spec.message,
        spec.amend ? '--amend' : '',
        spec.ref ?? '',
        ...records,
      ],
      stdin: spec.paths
        .toReversed()
        .map((path) => `${path}\0`)
        .join(''),
      env: repo.env,
      commits: true,
    };
    const clearLocks = async (): Promise<void> => {
      for (const lock of await repo.commitLocks()) await clearAbandonedLock(lock, before.at);
    };
    const { finished, output } = await runCommand(step, place, spec.name, command, {
      patienceMs: STOP_PATIENCE_MS,
      async beforeRerun() {
        await clearLocks();
        return !(await moved());
      },
    });
    if (finished.end !== 'exited') await clearLocks();
    if (await moved()) return { sha: (await repo.head()).sha, parent: before.sha };
    return {
      failure: lastChars(plainText(output).trim(), 6000) || describeEnd(finished, step.run.options.checkTimeout),
      interrupted: finished.end === 'halt',
    };
  });
}
