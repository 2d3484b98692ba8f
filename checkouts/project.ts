import type { Options } from '../core/options.ts';
import type { Repo } from '../system/git/repo.ts';

/** The person's folder, as its checkouts need to know it. */
export interface Project {
  /** RALPH_HOME. */
  home: string;
  repo: Repo;
  workdir: string;
  /** The name of the branch that a checkout is on, for hooks and tools that look. With null its HEAD is detached. */
  branch: string | null;
  /** Paths from the root that no checkout gets a copy of: the run's records, its logs and the STOP file. */
  withheld: readonly string[];
  /** The folder of holdout scenarios, which no checkout has. */
  holdouts: string | null;
  /** The person's own shell commands. They may name a script that is in no commit, or a path beside the repository. */
  commands: readonly string[];
  options: Pick<Options, 'setup' | 'copy' | 'share' | 'sandbox' | 'devcontainer'>;
}
