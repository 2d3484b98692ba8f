import { filesUnder, isDirectory, readText } from '../../system/disk/files.ts';
import { describeAdded, secretAddedBy } from '../../system/git/added-secrets.ts';
import { OVERRIDE } from '../../system/git/withheld.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';

/**
 * The records without those in which a person has written a secret, such as a plan with a key in a task.
 * What the engine and its agents write there is redacted, so the files that only grow by their words are not read.
 */
export async function recordsToCommit(
  { run }: Step,
  { repo, tree }: Workspace,
  records: readonly string[],
): Promise<string[]> {
  const { sha } = await repo.head();
  const { progress, ledger, costs } = run.files;
  const withheld = new Set<string>();
  for (const record of records.filter((one) => ![progress, ledger, costs].includes(one))) {
    const files = isDirectory(record) ? filesUnder(record).filter((file) => file.endsWith('.md')) : [record];
    for (const file of files.filter((one) => !tree.rules.allows(repo.path(one)))) {
      const secret = await secretAddedBy(repo, run.secrets, sha, { path: repo.path(file), content: readText(file) });
      if (!secret) continue;
      withheld.add(record);
      run.warn(
        `${repo.path(record)} is not committed: it looks like a secret (${describeAdded(secret)}). ${OVERRIDE}.`,
      );
    }
  }
  return records.filter((record) => !withheld.has(record));
}
