import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { oneLine } from '../core/text.ts';
import { isInside, realPath } from './disk/paths.ts';
import { withoutGitState } from './git/git.ts';
import type { Repo } from './git/repo.ts';
import type { Launch } from './process/durable.ts';
import { findProgram } from './process/find.ts';

/** What a command in a workspace can reach. */
export interface Confinement {
  kind: 'none' | 'sandbox' | 'devcontainer';
  /** The engine's own state, which the sandbox hides. */
  stateFolder: string;
  /** The folder of holdout scenarios, which the sandbox hides too. */
  holdouts: string | null;
  /** What the sandbox shows around one of the engine's clones. The rest of the pool is hidden. */
  clone?: {
    /** Holds the clone, and the copies beside it. */
    slot: string;
    /** The person's paths that the clone has links to. */
    shared: readonly string[];
    /** The person's hooks and object stores that its git folder names. */
    gitReads: readonly string[];
    lfsStore?: string;
  };
}

/** The part of a workspace that decides how a command starts there. */
export interface Place {
  workdir: string;
  repo: Repo;
  confinement: Confinement;
  /** Added to the user's environment for every command there. */
  env?: Record<string, string | undefined>;
}

export interface CommandSpec {
  argv: string[];
  /** Added to the user's environment. */
  env?: Record<string, string | undefined>;
  stdin?: string;
  /** Paths outside the workspace that it must read, such as an agent's login. Relative ones are in HOME. */
  reads?: readonly string[];
  /** Folders outside the workspace that it must write to. */
  writes?: readonly string[];
  /** The names of the user's own environment variables that it needs. A devcontainer is given no others. */
  variables?: RegExp;
  /** The sandbox keeps it from writing to the working tree too. */
  isReadOnly?: boolean;
  /** It is the engine's own commit, which writes to the git folder and runs the repository's hooks. */
  commits?: boolean;
}

/** These tell a nested Claude Code, or a nested `node --test`, that it is a child of the outer one. */
const INHERITED = ['CLAUDECODE', 'CLAUDE_CODE_ENTRYPOINT', 'CLAUDE_CODE_SSE_PORT', 'NODE_TEST_CONTEXT'];

/** Toolchains that install into HOME, without the files there that hold registry tokens. */
const TOOLCHAINS = [
  '.rustup',
  '.cargo/registry',
  '.cargo/git',
  '.pyenv',
  '.rbenv',
  '.asdf',
  '.volta',
  '.sdkman',
  '.m2/repository',
  'go/pkg/mod',
  '.local/share/mise',
  '.local/share/uv',
  '.local/share/pipx',
  '.local/lib',
  '.gitconfig',
  '.config/git/config',
];

/** How a command is started in a workspace: directly, under bubblewrap, or in its devcontainer. */
export function confine(place: Place, command: CommandSpec): Launch {
  const env = { ...withoutGitState(process.env), ...withoutHardLinks(place), ...place.env, ...command.env };
  for (const name of INHERITED) delete env[name];
  const launch = { cwd: place.workdir, env, stdin: command.stdin };
  if (place.confinement.kind === 'sandbox')
    return { ...launch, argv: ['bwrap', ...sandboxArguments(place, command), '--', ...command.argv] };
  if (place.confinement.kind === 'none' || command.commits) return { ...launch, argv: command.argv };
  // The container has a PATH of its own.
  const { PATH: _path, ...ofPlace } = place.env ?? {};
  const given = { ...ofPlace, ...command.env };
  const passed = Object.entries(env)
    .filter(([name, value]) => value !== undefined && (name in given || command.variables?.test(name)))
    .flatMap(([name, value]) => ['--remote-env', `${name}=${value}`]);
  return { ...launch, argv: [...devcontainerCommand('exec', place), ...passed, ...command.argv] };
}

/** pnpm and uv install by hard links into a store, to which the person's own dependencies are linked too. */
function withoutHardLinks({ workdir, repo: { info } }: Place): NodeJS.ProcessEnv {
  if (info.kind !== 'checkout') return {};
  // npm warns of a setting that it does not know.
  const usesPnpm = [workdir, info.root].some((folder) => existsSync(join(folder, 'pnpm-lock.yaml')));
  const method = 'clone-or-copy';
  return {
    UV_LINK_MODE: 'copy',
    ...(usesPnpm && { npm_config_package_import_method: method, pnpm_config_package_import_method: method }),
  };
}

export function devcontainerCommand(verb: 'up' | 'exec', { workdir }: Place): string[] {
  return ['devcontainer', verb, '--workspace-folder', workdir];
}

/**
 * Tries the sandbox, or starts the container, of a place that has its files. Without it the run is refused, never run
 * unconfined. A container that runs already is left running.
 */
export async function startConfinement(place: Place): Promise<void> {
  const { kind } = place.confinement;
  if (kind === 'none') return;
  const [[program = '', ...args], problem, fix] =
    kind === 'sandbox'
      ? [
          confine(place, { argv: ['true'] }).argv,
          'bubblewrap cannot make a sandbox here',
          'Allow unprivileged user namespaces, or use --devcontainer.',
        ]
      : [devcontainerCommand('up', place), 'The devcontainer did not start', 'Check that Docker is running.'];
  const { execa } = await import('execa');
  const { failed, all = '' } = await execa(program, args, { reject: false, all: true, stdin: 'ignore' });
  if (failed) throw new UsageError(`${problem}: ${oneLine(all.slice(-400), 400)}\n${fix}`);
}

/**
 * The whole disk is read-only, HOME and /tmp are empty and thrown away, and only the workspace keeps what is written.
 */
function sandboxArguments(place: Place, command: CommandSpec): string[] {
  const { confinement, workdir } = place;
  const { clone } = confinement;
  const repo = place.repo.info;
  const home = realPath(homedir());
  const hidden = [
    home,
    '/tmp',
    confinement.stateFolder,
    clone ? dirname(clone.slot) : '',
    process.env.TMPDIR ?? '',
    process.env.XDG_RUNTIME_DIR ?? '',
  ].filter((path) => path.length > 1 && existsSync(path));
  const revealsTooMuch = (path: string): boolean =>
    [...hidden, join(home, '.local'), join(home, '.cargo')].some((one) => isInside(path, one));
  const program = findProgram(command.argv[0] ?? '');
  const tools = [
    // A `bin` folder's programs need the folders beside it, as with nvm.
    ...(place.env?.PATH ?? process.env.PATH ?? '')
      .split(delimiter)
      .filter((path) => path.startsWith('/'))
      .map((path) => (/^\.?bin$/.test(basename(path)) && !revealsTooMuch(dirname(path)) ? dirname(path) : path)),
    ...(program ? [program, dirname(realPath(program)).replace(/(\/node_modules)\/.*/, '$1')] : []),
    ...[...TOOLCHAINS, ...(clone?.gitReads ?? []), ...(command.reads ?? [])].map((path) =>
      path.startsWith('/') ? path : join(home, path),
    ),
  ].filter((path) => hidden.some((one) => isInside(one, path)) && !revealsTooMuch(path) && !isInside(repo.root, path));
  const outermost = [...new Set(tools)].filter(
    (path, _, all) => !all.some((other) => other !== path && isInside(other, path)),
  );
  const git = command.commits ? '--bind-try' : '--ro-bind-try';
  const gitFolders =
    repo.kind === 'shadow' && !command.commits
      ? []
      : [repo.commonDir, join(repo.root, '.git'), clone?.lfsStore ?? []].flat();
  return [
    ...[
      '--ro-bind',
      '/',
      '/',
      '--dev',
      '/dev',
      '--proc',
      '/proc',
      '--unshare-pid',
      '--unshare-ipc',
      '--cap-drop',
      'ALL',
    ],
    ...hidden.flatMap((path) => ['--tmpfs', path]),
    ...outermost.flatMap((path) => ['--ro-bind-try', path, path]),
    ...[...foldersDown(clone?.slot ?? repo.root, repo.root), ...(clone?.shared ?? [])].flatMap((path) => [
      command.isReadOnly ? '--ro-bind-try' : '--bind-try',
      path,
      path,
    ]),
    ...(command.writes ?? []).flatMap((path) => ['--bind', path, path]),
    ...gitFolders.flatMap((path) => [git, path, path]),
    ...[repo.hooksDir, join(repo.commonDir, 'config')].flatMap((path) =>
      gitFolders.length > 0 ? ['--ro-bind-try', path, path] : [],
    ),
    ...(confinement.holdouts && existsSync(confinement.holdouts) ? ['--tmpfs', confinement.holdouts] : []),
    ...['--chdir', workdir],
  ];
}

/** Each is mounted, so that no command can move it and put a link in its place. */
function foldersDown(top: string, bottom: string): string[] {
  return bottom.length > top.length ? [...foldersDown(top, dirname(bottom)), bottom] : [top];
}

/** For the engine's own commands. They go without the place's `env`, whose PATH leads to programs that an agent can write. */
export function unconfined({ workdir, repo, confinement }: Place): Place {
  return { workdir, repo, confinement: { ...confinement, kind: 'none' } };
}
