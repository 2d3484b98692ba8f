import { cpSync, existsSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod';
import { withLocalRecords } from '../../project/records.ts';
import { OWN_RECORDS } from '../../store/files.ts';
import { isFile } from '../../system/disk/files.ts';
import { displayPath, isInside } from '../../system/disk/paths.ts';
import { removeIfEmpty } from '../../system/disk/remove.ts';
import { orNull } from '../../system/git/git.ts';
import type { Step } from './step.ts';

/**
 * Moves the records and logs out of the tree, as `--records local` would have had them. Each file in the tree goes back
 * to how a person last committed it. It is idempotent.
 */
export async function keepRecordsLocal(step: Step, why: string): Promise<void> {
  const { run } = step;
  const before = await step.once(
    'records-before',
    z.object({ records: z.array(z.string()), logs: z.string() }),
    () => ({
      records: OWN_RECORDS.map((record) => run.files[record]),
      logs: run.files.logs,
    }),
  );
  if (!run.files.areLocal) {
    const local = withLocalRecords(run.home, run.files, run.definition);
    for (const record of OWN_RECORDS)
      if (isFile(run.files[record])) cpSync(run.files[record], local[record], { dereference: true });
    if (local.logs !== before.logs && existsSync(before.logs)) cpSync(before.logs, local.logs, { recursive: true });
    run.useFiles({ ...local, vacated: [...local.vacated, ...before.records] });
  }
  if (run.files.logs !== before.logs) {
    rmSync(before.logs, { recursive: true, force: true });
    removeIfEmpty(dirname(before.logs));
  }
  await step.once('records-withdrawn', z.boolean(), async () => {
    for (const path of before.records) await withdraw(step, path);
    return true;
  });
  run.warn(
    `${why}, so the records are kept in ${displayPath(run.definition.workdir, dirname(run.files.progress))}, and not in the tree. --records local does that from the start`,
  );
}

async function withdraw({ run }: Step, absolute: string): Promise<void> {
  const { repo, overwriter } = run.workspace;
  if (!isInside(repo.info.root, absolute) || !isFile(absolute)) return;
  const path = repo.path(absolute);
  const { sha } = run.definition.start;
  const lastOfPerson = ['log', '-1', '--format=%H', '--invert-grep', '--grep=^Ralph-Run: ', `${sha}..HEAD`, '--', path];
  const text = await orNull(
    repo.git(['cat-file', '--filters', `${(await repo.git(lastOfPerson)) || sha}:${path}`], { isExact: true }),
  );
  // All of its content is in the local record.
  overwriter.replace(absolute, text === null ? null : { bytes: text }, {
    why: 'the records moved out of the tree',
    notice: 'quiet',
  });
}
