import { escapeRegExp } from '../../core/text.ts';
import type { Folder } from './folder.ts';

/** A list in which a falsy item stands for "not in this project". */
export type Some = readonly (string | false | null | undefined)[];

/** Commands by how they begin. In `installs` and `ships`, a `*` stands for any words. */
export interface CommandKinds {
  /** What working on the project takes: its toolchain, scripts and local tools. */
  works: Some;
  /** What adds or fetches dependencies. */
  installs?: Some;
  /** What publishes or deploys. */
  ships?: Some;
}

/** Commands that only report, and change no source file. */
export interface Checks {
  lint?: Some;
  types?: Some;
  format?: Some;
}

/** How the dependencies of one project are made in a checkout. The commands run in the project's folder. */
export interface Environment {
  /** The paths that hold them, from the project's folder or that of a workspace member. */
  holds: readonly string[];
  /** Installs exactly what the lockfile locks, where nothing is installed. Null if there is no lockfile. */
  install: string | null;
  /** Brings what is installed up to date with the manifests. Null if they ask for nothing. */
  update: string | null;
  /** A copy of the person's works only after an update, because it holds the way from their folder to a cache. */
  isTiedToItsPlace?: boolean;
  /** They go into a Python virtual environment, which the commands find in VIRTUAL_ENV. */
  virtual?: {
    /** Prints where the tool keeps it, if that may be outside the project. */
    locate?: readonly string[];
    /** The tool makes it, and only as `.venv` in the project. */
    isMadeByTool?: boolean;
  };
}

export interface Environments {
  /** Matches the names of the manifests and lockfiles that decide what is installed. */
  inputs: RegExp;
  /** The part of such a file that does, where that is not all of it. */
  essence?(name: string, text: string): unknown;
  /**
   * Null for a folder whose dependencies come with those of a folder above it. `installed` are the names of the Python
   * packages that the person has for it.
   */
  of(folder: Folder, installed: readonly string[]): Environment | null;
}

/** What the engine knows about one language's tools. */
export interface Ecosystem {
  name: string;
  /** Matches the file that makes a folder a project of this kind. */
  manifest: RegExp;
  /** Matches its programs. A check that runs one of them brings its toolchain along, even with no manifest yet. */
  programs: RegExp;
  /** It only starts other tools, as make does, so its `test` target stands for theirs. */
  isTaskRunner?: true;
  /** Folders in HOME that its tools write to while they build. */
  caches?: readonly string[];
  /** Whether a folder without the manifest is such a project all the same. */
  isIn?(folder: Folder): boolean;
  packageManager?(folder: Folder): string;
  environments?: Environments;
  /** Matches the names of the files that may lead to a project beside the repository, as `replace x => ../x` does. */
  namesSiblings?: RegExp;
  /** Its build folder, beside the manifest. A `cache` is worth a copy. One that is `rebuilt` would be wrong in another place. */
  output?: { name: RegExp; is: 'cache' | 'rebuilt' };
  test(folder: Folder): string | null;
  /** The command that makes the project's output, where its test command may not. */
  build?(folder: Folder): string | null;
  /** A command that prints the percentage of covered lines last, if the project has a tool for that. */
  coverage?(folder: Folder): string | null;
  checks?(folder: Folder): Checks;
  commands(folder: Folder): CommandKinds;
}

/** `each('go', 'build test')` is `['go build', 'go test']`. */
export function each(program: string, subcommands: string): string[] {
  return subcommands.split(' ').map((subcommand) => `${program} ${subcommand}`);
}

/** Like `each`, for a tool that takes flags or other goals before the subcommand. */
export function anywhere(program: string, subcommands: string): string[] {
  return [...each(program, subcommands), ...each(`${program} *`, subcommands)];
}

/** For a tool with one command, which installs what its lockfile locks into one folder. */
export function lockedBy(lockfile: string, command: string, folder: string): Environments {
  return {
    inputs: new RegExp(`^${escapeRegExp(lockfile)}$`),
    of: (project) => (project.has(lockfile) ? { holds: [folder], install: command, update: command } : null),
  };
}

/** Matches the name of a script or target that publishes or deploys. `build:release` and `test-deploy` do neither. */
export const SHIPPING_NAME =
  /^(?!(pre|post)?(build|test|lint|check|typecheck|compile))(.*[:_.-])?(deploy|publish|release|ship|push|upload)([:_.-]|$)/i;
