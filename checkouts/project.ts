import { distinct } from '../core/lists.ts';
import type { Options } from '../core/options/options.ts';
import type { RunDefinition } from '../store/definition.ts';
import { pathsOutsideWork } from '../store/paths.ts';
import { branchName, Repo } from '../system/git/repo.ts';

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
  options: Pick<Options, 'setup' | 'copy' | 'share' | 'sandbox' | 'devcontainer' | 'services'>;
}

/** `checks` are those of the run's tasks. */
export function projectOf(home: string, definition: RunDefinition, checks: readonly (string | null)[] = []): Project {
  const { workdir, repo, start, files, options, job } = definition;
  const { agentCmd, acpCmd, reviewAgent, fallbackAgent, testCmd, setup } = options;
  const own = [agentCmd, acpCmd, reviewAgent, fallbackAgent, testCmd, setup, ...job.checks, ...checks];
  return {
    home,
    repo: new Repo(repo),
    workdir,
    branch: branchName(start.ref),
    withheld: pathsOutsideWork(definition),
    holdouts: files.scenarios,
    commands: distinct(own),
    options,
  };
}
