import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { INTEGRATION } from '../../core/policy/build.ts';
import { overwriterFor } from '../../store/copies.ts';
import { branchOf, loopsOf, type RunDefinition, readDefinition } from '../../store/definition.ts';
import { runDirectory } from '../../store/home.ts';
import { Journal } from '../../store/journal.ts';
import { readOldFacts } from '../../store/migration/convert.ts';
import {
  type OldDefinition,
  type OldFacts,
  oldDefinitionSchema,
  oldFactsSchema,
} from '../../store/migration/formats.ts';
import { lastOwner } from '../../store/ownership.ts';
import { readWithBackup } from '../../system/disk/json.ts';
import { Repo } from '../../system/git/repo.ts';
import type { Overwriter } from '../../system/overwriter.ts';

/** An old run, or one loop of an old build. */
export class OldLoop {
  readonly directory: string;
  /** The migration's own folder. It is there from the first change to the last. */
  readonly folder: string;
  readonly old: OldDefinition;
  readonly facts: OldFacts;
  /** The person's repository. */
  readonly repo: Repo;
  /** Where its agents worked: the same, or a worktree. */
  readonly workspace: Repo;

  constructor(
    readonly home: string,
    readonly definition: RunDefinition,
    readonly warn: (text: string) => void,
  ) {
    this.directory = runDirectory(home, definition.key);
    this.folder = migrationFolder(home, definition.key);
    const read = (folder: string): OldDefinition | null =>
      readWithBackup(join(folder, 'run.json'), oldDefinitionSchema);
    this.old = (read(this.folder) ?? read(this.directory)) as OldDefinition;
    this.facts = readOldFacts(this.directory) ?? oldFactsSchema.parse({});
    this.repo = new Repo(definition.repo);
    this.workspace = this.isInWorktree ? new Repo({ ...this.old.repo, kind: 'checkout' }) : this.repo;
  }

  get isInWorktree(): boolean {
    return this.old.repo.kind === 'worktree';
  }

  /** False if that is gone, or a later run has taken it. */
  get hasWorkspace(): boolean {
    const { home, definition, workspace } = this;
    const owner = this.isInWorktree ? null : lastOwner(home, definition);
    const isOwn = !owner || owner.definition.key === definition.key;
    return isOwn && existsSync(workspace.info.root) && existsSync(workspace.info.gitDir);
  }

  /** The ref that it committed on. A loop that repaired a merge shared that of the integration pass. */
  get branch(): string | null {
    const { key, child, start } = this.definition;
    if (!child) return start.ref;
    return `refs/heads/${branchOf({ key: child.build }, key.includes('+') ? INTEGRATION : child.component)}`;
  }

  /** A branch that has been renamed is the current one. */
  async tip(): Promise<string> {
    const { start } = this.definition;
    const tip = await this.repo.resolve(this.branch ?? 'HEAD');
    return tip ?? ((!this.isInWorktree && (await this.repo.resolve('HEAD'))) || start.sha);
  }

  overwriterOf(root = this.workspace.info.root): Overwriter {
    return overwriterFor(this.home, this.definition, this.warn, root);
  }
}

export const migrationFolder = (home: string, key: string): string => join(runDirectory(home, key), 'migration');

/** The run itself comes last. */
export function oldLoopsOf(home: string, key: string, warn?: (text: string) => void): OldLoop[] {
  const run = readDefinition(home, key);
  const journal = warn ? null : new Journal(runDirectory(home, key), run.files.logs);
  return [...loopsOf(home, key), run].map(
    (definition) => new OldLoop(home, definition, warn ?? ((text) => journal?.warn({ text, kind: 'saved-copy' }))),
  );
}
