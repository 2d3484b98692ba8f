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

export interface Install {
  /** Installs exactly what the lockfile locks. */
  command: string;
  /** The folder that it makes. */
  folder: string;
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
  install?(folder: Folder): Install | null;
  test(folder: Folder): string | null;
  /** The command that makes the project's output, where its test command may not. */
  build?(folder: Folder): string | null;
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

/** The install of the first of these lockfiles that the folder has. */
export function byLockfile(made: string, commands: Record<string, string>): (folder: Folder) => Install | null {
  return (folder) => {
    const command = Object.entries(commands).find(([lockfile]) => folder.has(lockfile))?.[1];
    return command ? { command, folder: made } : null;
  };
}

/** Matches the name of a script or target that publishes or deploys. `build:release` and `test-deploy` do neither. */
export const SHIPPING_NAME =
  /^(?!(pre|post)?(build|test|lint|check|typecheck|compile))(.*[:_.-])?(deploy|publish|release|ship|push|upload)([:_.-]|$)/i;
