import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import type { GivenOptions } from '../../core/options/options.ts';
import { toMermaid } from '../../core/tasks/graph.ts';
import { draftComposeFile } from '../../project/builds/packages.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { draft } from '../start.ts';
import { print } from './output.ts';
import { startAndFollow } from './run.ts';

type Flags = GivenOptions & { mermaid?: boolean; fromWorkspaces?: boolean };

export async function compose(file: string | undefined, { mermaid, fromWorkspaces, ...flags }: Flags): Promise<number> {
  if (fromWorkspaces) {
    const text = draftComposeFile(resolve(String(flags.workdir ?? '.')));
    if (file && existsSync(file)) throw new UsageError(`${file} exists. Name a new file, or none to print the draft.`);
    if (file) writeAtomically(resolve(file), text);
    print(file ? `Wrote ${file}. Fill in each task, then run \`ralph compose ${file}\`.` : text.trimEnd());
    return 0;
  }
  if (!file) throw new UsageError('Name the compose file: ralph compose FILE. To draft one, add --from-workspaces.');
  if (!mermaid) return startAndFollow({ ...flags, compose: file });
  print(toMermaid((await draft({ ...flags, compose: file })).definition.job.build?.components ?? []));
  return 0;
}
