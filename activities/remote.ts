import { resolve } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { mergeOptions } from '../core/options/options.ts';
import { parseGiven, parseRemote } from '../core/options/sources.ts';
import type { RemoteInput } from '../core/temporal/input.ts';
import { oneLine } from '../core/text.ts';
import { createRun } from '../project/starting/create.ts';
import { draftRun } from '../project/starting/draft.ts';
import { findDefinition } from '../store/definition.ts';
import { isInside, realPath } from '../system/disk/paths.ts';
import type { WorkerHost } from './host.ts';

/** The real path of a directory, if this worker was given it or one above it. */
export function requireServed(host: WorkerHost, directory: string): string {
  const real = realPath(resolve(directory));
  if (host.directories.some((root) => isInside(root, real))) return real;
  throw new UsageError(`This worker does not serve ${oneLine(directory)}.`);
}

/** Sets up a run that was started elsewhere. Its input can set caps and models, but no command. */
export async function prepare(
  host: WorkerHost,
  input: RemoteInput,
  execution: { workflowId: string; runId: string; isBuild: boolean },
): Promise<string> {
  const { workflowId, runId, isBuild } = execution;
  if (host.isPrivate(workflowId) !== host.makesPrivateRuns)
    throw new UsageError(`An earlier run has the workflow id ${oneLine(workflowId, 80)}. Choose another.`);
  const label =
    workflowId
      .replace(/[^\w-]+/g, '-')
      .replace(/^-+/, '')
      .slice(0, 56) || 'ralph';
  const key = `${label}-${runId.slice(-6)}`;
  if (findDefinition(host.home, key)) return key;
  const { workdir: _, name = label, task = '', file, options = {}, ...unknown } = input;
  const workdir = requireServed(host, input.workdir);
  const [extra] = Object.keys(unknown);
  if (extra)
    throw new UsageError(
      `The input has "${oneLine(extra, 60)}". It may have only workdir, name, task, file and options, and never a command.`,
    );
  if (typeof task !== 'string' || (file !== undefined && typeof file !== 'string'))
    throw new UsageError('"task" and "file" must be text.');
  const path = file && realPath(resolve(workdir, file));
  if (path && !isInside(workdir, path)) throw new UsageError(`${oneLine(file)} is outside ${workdir}.`);
  if (isBuild && !path) throw new UsageError('The input needs "file", the compose file within "workdir".');
  const given = mergeOptions(
    host.given,
    parseRemote(Object(options)),
    parseGiven({ workdir, name, plan: isBuild ? undefined : path }, (option) => option),
  );
  // The workflow's type is already chosen, so a plan cannot be split into a build here.
  if (!isBuild) given.parallel = 1;
  const order = {
    kind: isBuild ? 'compose' : 'run',
    argument: isBuild ? (path ?? '') : task,
    given,
    remote: { key, workflowId, queue: host.queue, isPrivate: host.makesPrivateRuns },
  } as const;
  return (await createRun(host.home, await draftRun(host.home, order))).key;
}
