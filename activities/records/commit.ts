import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { lastChars, plainText } from '../../core/text.ts';
import { type Place, unconfined } from '../../system/confinement.ts';
import { isInside } from '../../system/disk/paths.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { orNull, splitZero, WITH_HOOKS } from '../../system/git/git.ts';
import { clearAbandonedLock } from '../../system/git/locks.ts';
import type { Head, Repo } from '../../system/git/repo.ts';
import { redact } from '../../system/secrets.ts';
import type { Workspace } from '../../system/workspace.ts';
import { describeEnd, runCommand } from '../checks/command.ts';
import { waitForIndex } from '../step/obstacles.ts';
import type { Step } from '../step/step.ts';

/** A commit may finish after `stop --now`, unless a hook holds it up for this long. */
export const STOP_PATIENCE_MS = 3000;
const EXIT_HEAD_MOVED = 75;

/**
 * One process stages and commits, so a worker that dies leaves it to finish. The user's hooks and signing apply.
 * `--only` leaves whatever else a person has staged out of the commit, and builds on HEAD as it is under git's lock.
 * A record that the user has git ignore is left out.
 */
const SCRIPT = `cd "$1" || exit; message=$2 head=$3 list=$4; shift 4
[ "$(echo $(git rev-parse HEAD --symbolic-full-name HEAD))" = "$head" ] || exit ${EXIT_HEAD_MOVED}
git update-index --add --remove --replace -z --stdin < "$list" || exit
if [ $# -gt 0 ] && ! { git --literal-pathspecs ls-files --error-unmatch -- "$@" || git --literal-pathspecs add -- "$@"; } >/dev/null 2>&1; then
  for record; do shift; git --literal-pathspecs ls-files --error-unmatch -- "$record" >/dev/null 2>&1 && set -- "$@" "$record"; done
fi
{ cat; for record; do printf ':(literal)%s\\0' "$record"; done; } |
git ${WITH_HOOKS.join(' ')} commit -q --only --allow-empty --cleanup=whitespace -m "$message" --pathspec-from-file=- --pathspec-file-nul`;

export interface CommitSpec {
  name: string;
  message: string;
  /** The commit and branch that the work was checked on. If HEAD is anywhere else, nothing is committed. */
  head: Head;
  /** From the root. Each is committed as it is now, or as deleted. */
  paths: readonly string[];
  /** Absolute paths of the loop's own files. */
  records: readonly string[];
  /** Those of them that may have been removed on purpose. */
  vacated: readonly string[];
}

export const committedSchema = z.union([
  z.object({ sha: z.string(), parent: z.string() }),
  /** `raced` means that a person's git command got in the way, so that another try may succeed. */
  z.object({ failure: z.string(), interrupted: z.boolean(), raced: z.boolean().default(false) }),
]);
export type Committed = z.infer<typeof committedSchema>;

/** Makes a commit. It is idempotent: a repeated activity gets the first one's result. */
export function commit(step: Step, workspace: Workspace, spec: CommitSpec): Promise<Committed> {
  const { repo } = workspace;
  const { name, message, head } = spec;
  return step.once(name, committedSchema, async (): Promise<Committed> => {
    const before = await step.once(`${name}.before`, z.object({ at: z.number(), sha: z.string() }), async () => {
      await waitForIndex(step, repo);
      return { at: Date.now(), sha: head.sha };
    });
    const records = spec.records
      .filter((path) => isInside(repo.info.root, path) && existsSync(path))
      .map((path) => repo.path(path));
    const gone = spec.vacated
      .filter((path) => isInside(repo.info.root, path) && !existsSync(path))
      .map((path) => repo.path(path));
    const removed =
      gone.length > 0 ? splitZero(await repo.git(['ls-tree', '-z', '--name-only', head.sha, '--', ...gone])) : [];
    const list = join(repo.info.gitDir, 'ralph', 'commit-paths');
    writeAtomically(
      list,
      [...spec.paths, ...gone]
        .toReversed()
        .map((path) => `${path}\0`)
        .join(''),
      { flush: false },
    );
    const command = {
      argv: [
        'sh',
        '-c',
        SCRIPT,
        'ralph-commit',
        repo.info.root,
        message,
        `${head.sha} ${head.ref ?? 'HEAD'}`,
        list,
        ...records,
      ],
      stdin: [...spec.paths, ...removed].map((path) => `:(literal)${path}\0`).join(''),
      env: repo.env,
      commits: true,
    };
    const clearLocks = async (): Promise<void> => {
      for (const lock of await repo.commitLocks()) await clearAbandonedLock(lock, repo.info.root, before.at);
    };
    const findOwn = (): Promise<Committed | null> => findCommit(repo, `${before.sha}..${head.ref ?? 'HEAD'}`, message);
    const { finished, output } = await runCommand(step, placeForHooks(workspace), name, command, {
      patienceMs: STOP_PATIENCE_MS,
      async beforeRerun() {
        await clearLocks();
        return !(await findOwn());
      },
    });
    if (finished.end !== 'exited') await clearLocks();
    const made = await findOwn();
    if (made) return made;
    // A hook may have rewritten the whole message.
    if (finished.end === 'exited' && finished.exitCode === 0)
      return { sha: (await repo.head()).sha, parent: before.sha };
    return {
      failure:
        lastChars(redact(plainText(output)).trim(), 6000) || describeEnd(finished, step.run.options.checkTimeout),
      interrupted: finished.end === 'halt',
      raced:
        finished.exitCode === EXIT_HEAD_MOVED ||
        /cannot lock ref|partial commit|did not match any file|index\.lock': File exists/.test(output),
    };
  });
}

/** The engine's commit among others, by the trailers of its message. With only one trailer, the subject must match too. */
async function findCommit(repo: Repo, range: string, message: string): Promise<Committed | null> {
  const lines = message.split('\n');
  const trailers = lines.filter((line) => line.startsWith('Ralph-'));
  const marks = trailers.length > 1 ? trailers : [lines[0], ...trailers];
  const search = [
    'log',
    '-1',
    '--format=%H %P',
    '--fixed-strings',
    '--all-match',
    ...marks.map((mark) => `--grep=${mark}`),
  ];
  const [sha, parent = ''] = (await orNull(repo.git([...search, range, '--'])))?.split(' ') ?? [];
  return sha ? { sha, parent } : null;
}

/** Where a git command of the engine's runs. Only hooks can be an agent's code, so without any it needs no sandbox. */
export function placeForHooks(workspace: Workspace): Place {
  return workspace.repo.hasHooks ? workspace : unconfined(workspace);
}
