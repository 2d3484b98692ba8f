import { join } from 'node:path';
import * as z from 'zod';
import { readRebuildable, writeStored } from '../../system/disk/json.ts';
import { newToken } from '../../system/token.ts';
import type { Clone } from '../clone.ts';

const madeSchema = z.object({
  /** The outline of the person's dependencies when they were copied, and that of the clone's when they were last right. */
  theirs: z.string(),
  own: z.string(),
  /** The digest of the manifests that they are right for. Null if an install is due. */
  needs: z.string().nullable(),
  at: z.number(),
  hasFailed: z.boolean(),
});
export type Made = z.infer<typeof madeSchema>;

const stateSchema = z.object({
  /** The last holder for whom the clone was set back to the person's state. */
  holder: z.string(),
  isSpoilt: z.boolean(),
  /** No copy is newer than this, so that a build tool takes it for older than the sources. */
  latest: z.number().nullable(),
  /** This and `tooLarge` are the copier's memory. */
  copies: z.record(z.string(), z.tuple([z.string(), z.string()])),
  /** The stamps of the ignored files that installs wrote outside the dependencies. */
  generated: z.record(z.string(), z.string()),
  tooLarge: z.array(z.string()),
  /** What the clone goes without, from the root. */
  leftOut: z.array(z.string()),
  /** The copies of uncommitted files that the person's commands name. */
  scripts: z.array(z.string()).default(() => []),
  /** The links that stand for shared and named paths. */
  links: z.array(z.string()),
  /** The paths that hold the dependencies of projects. */
  held: z.array(z.string()),
  /** By project. */
  made: z.record(z.string(), madeSchema),
  /** What `--setup` last ran for. */
  setUpFor: z.string().nullable(),
  /** The install under way. */
  installing: z
    .object({
      what: z.string(),
      name: z.string(),
      command: z.string(),
      env: z.record(z.string(), z.string()),
      commit: z.string().nullable(),
      since: z.number(),
    })
    .nullable(),
  /** The last install that failed. */
  failedInstall: z.object({ command: z.string(), summary: z.string() }).nullable(),
  /** What programs answered about the person's folder, by command. They are asked once for each holder. */
  answers: z.record(z.string(), z.string()),
  /** Sets the names of this clone's installs apart from all others. */
  token: z.string(),
  installs: z.number(),
});
export type State = z.infer<typeof stateSchema>;

const fileOf = (clone: Clone): string => join(clone.folder, 'environment.json');

/** What a clone has been given. */
export function readState(clone: Clone): State {
  return (
    readRebuildable(fileOf(clone), stateSchema) ?? {
      ...{ holder: '', isSpoilt: false, latest: null, setUpFor: null, installing: null, failedInstall: null },
      ...{
        copies: {},
        generated: {},
        made: {},
        answers: {},
        tooLarge: [],
        leftOut: [],
        scripts: [],
        links: [],
        held: [],
      },
      token: newToken().slice(0, 8),
      installs: 0,
    }
  );
}

export function writeState(clone: Clone, state: State): void {
  writeStored(fileOf(clone), state);
}
