import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { quote } from 'shell-quote';
import type { Permissions } from '../../agents/adapter.ts';
import { matches } from '../../agents/commands.ts';
import { installedAgents } from '../../agents/index.ts';
import { distinct } from '../../core/lists.ts';
import { candidatesIn } from '../../core/options/candidates.ts';
import type { Options } from '../../core/options/options.ts';
import { rulesFor } from '../../core/tasks/origins.ts';
import type { Attempt } from '../../store/attempt.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { SCRATCH } from '../../store/files.ts';
import { isDirectory } from '../../system/disk/files.ts';
import { isInside, realPath } from '../../system/disk/paths.ts';
import { allowedPrefixes, simpleCommandsIn } from '../../system/shell.ts';
import { type CommandKinds, each, SHIPPING_NAME } from '../survey/ecosystem.ts';
import { ECOSYSTEMS } from '../survey/ecosystems.ts';
import type { Folder } from '../survey/folder.ts';
import { surveyOf } from './commands.ts';

// What an implementing agent may run. It prevents accidents. It does not contain a hostile agent, whose code the checks run.

const EVERYDAY = [
  ...'ls cat head tail wc grep rg find sed awk sort uniq cut tr diff cmp jq tee'.split(' '),
  ...'cd pwd mkdir touch cp mv rm rmdir ln chmod stat file du tree which basename dirname realpath'.split(' '),
  ...'echo printf test true false sleep date'.split(' '),
  ...each('git', 'status diff log show blame grep ls-files rev-parse check-ignore add mv rm restore'),
];
/** With which an agent has its services restarted. */
export const SERVICES_COMMAND = `./${SCRATCH}/services`;
const NEVER = ['git push', 'docker push'];
const SCRIPT_FOLDERS = ['scripts', 'script', 'bin', 'tools'];

/** The project's own shell scripts and programs, in the ways that they are started. */
function ownScripts(folder: Folder): string[] {
  const paths = [
    ...folder.names.filter((name) => name.endsWith('.sh')),
    ...SCRIPT_FOLDERS.flatMap((one) =>
      folder
        .list(one)
        .slice(0, 40)
        .map((name) => `${one}/${name}`),
    ),
  ].filter(
    (path) => /^[\w./-]+$/.test(path) && !SHIPPING_NAME.test(basename(path)) && !/^install\b/.test(basename(path)),
  );
  return paths.flatMap((path) => [
    `./${path}`,
    ...(path.includes('/') ? [path] : []),
    ...(path.endsWith('.sh') ? ['sh', 'bash'].flatMap((shell) => [`${shell} ${path}`, `${shell} ./${path}`]) : []),
  ]);
}

export interface ProjectPermissions extends Permissions {
  /** The person's folder. */
  root: string;
  /** The programs of the project's toolchains, for the prompt. */
  toolchain: string[];
  /** The rules for what adds dependencies, whether or not it is allowed. */
  installs: string[];
  /** Whether an agent that may implement is limited by the lists, and whether one is limited by a sandbox with no network. */
  limits: { byList: boolean; byNetwork: boolean };
}

/** `checks` are the commands that the engine will run, and `extra` the prefixes that this kind of task needs. */
export function permissionsFor(
  definition: RunDefinition,
  checks: readonly (string | null)[],
  extra: readonly string[] = [],
  place: Pick<RunDefinition, 'workdir' | 'repo'> = definition,
): ProjectPermissions {
  const { allowCmd = [], allowInstall = false, allowNetwork = false, metric = null, services } = definition.options;
  const shared = (definition.options.share ?? [])
    .map((path) => realPath(resolve(definition.workdir, path)))
    .filter(isDirectory);
  const survey = surveyOf(place);
  const programs = distinct(checks)
    .flatMap(simpleCommandsIn)
    .map(({ words }) => basename(words[0] ?? ''));
  const projects = [
    ...survey.projects,
    ...ECOSYSTEMS.filter((one) => programs.some((program) => one.programs.test(program)))
      .filter((one) => !survey.projects.some(({ ecosystem }) => ecosystem === one))
      .map((ecosystem) => ({ ecosystem, folder: survey.folder })),
  ];
  const kinds = projects.map(({ ecosystem, folder }) => ecosystem.commands(folder));
  const ofKind = (kind: keyof CommandKinds): string[] =>
    distinct(kinds.flatMap((one) => one[kind] ?? []).map((rule) => rule || null)).filter((rule) =>
      /^[\w./@:=+* -]+$/.test(rule),
    );
  const [works, installs] = [ofKind('works'), ofKind('installs')];
  const ofChecks = distinct([...checks, metric]).flatMap(allowedPrefixes);
  const given = [...allowCmd, ...extra];
  // A denial beats an allowance, so one that stands in the way of a check, or of what the user allows, is left out.
  const denied = distinct([...NEVER, ...ofKind('ships'), ...(allowInstall ? [] : installs)]).filter(
    (rule) => ![...ofChecks, ...given].some((one) => matches(rule, one)) && !given.some((one) => matches(one, rule)),
  );
  const mayInstall = allowInstall ? installs.filter((rule) => !rule.includes('*')) : [];
  return {
    allowed: distinct([
      ...ofChecks,
      ...given,
      ...EVERYDAY,
      ...(services ? ['curl', SERVICES_COMMAND] : []),
      ...works,
      ...ownScripts(survey.folder),
      ...mayInstall,
    ]).filter((prefix) => !denied.some((rule) => matches(rule, prefix))),
    denied,
    // Codex cannot open the network for one command, so allowing one does not open it.
    needsNetwork: allowInstall || allowNetwork || extra.length > 0,
    writable: distinct([
      place.repo.gitDir,
      // A clone stores large files in the person's LFS store.
      join(definition.repo.commonDir, 'lfs'),
      ...shared,
      ...projects.flatMap(({ ecosystem }) => ecosystem.caches ?? []).map((path) => join(homedir(), path)),
    ]),
    mayBrowse: allowNetwork,
    shared,
    root: definition.repo.root,
    toolchain: distinct(works.map((prefix) => prefix.split(' ')[0])).filter((program) => !program.includes('/')),
    installs,
    limits: limitsOf(definition.options),
  };
}

function limitsOf({ agent, agentCmd, acpCmd, fallbackAgent, candidates }: Options): ProjectPermissions['limits'] {
  const agents = distinct([
    acpCmd ?? agentCmd ?? agent ?? installedAgents()[0] ?? 'none',
    fallbackAgent ?? null,
    ...candidatesIn(candidates).map((one) => one.agent),
  ]);
  return { byList: agents.some((name) => name !== 'codex'), byNetwork: agents.includes('codex') };
}

export function permissionsOf(
  definition: RunDefinition,
  { task, suite, gates }: Attempt,
  place: Pick<RunDefinition, 'workdir' | 'repo'> = definition,
): ProjectPermissions {
  return permissionsFor(definition, [task.validation, suite, ...gates], rulesFor(task).extraCommands, place);
}

const INSTALL = '--allow-install';

/** The flags with which a command that was denied would have been allowed. */
export function flagsToAllow(command: string, permissions: ProjectPermissions): string[] {
  const { byList, byNetwork } = permissions.limits;
  if (/^Web(Fetch|Search)\b/.test(command)) return ['--allow-network'];
  // Claude Code's tools for files stay in the folders that it is given.
  const [, file] = /^(?:Read|Write|Edit) (\/(?!.*\/\.(?:git|claude|mcp\.json)\b).*)/.exec(command) ?? [];
  if (file && !isInside(permissions.root, file) && !isInside(dirname(file), permissions.root))
    return [`--agent-arg=--add-dir=${quote([dirname(file)])}`];
  const flags = flagsForLists(command, permissions);
  if (!byNetwork) return flags;
  return needsInstall(flags) ? (byList ? flags : [INSTALL]) : [...(byList ? flags : []), '--allow-network'];
}

function flagsForLists(command: string, { allowed, denied, installs }: ProjectPermissions): string[] {
  const flags = simpleCommandsIn(command).flatMap(({ words }) => {
    const text = words.join(' ');
    const rule = denied.find((one) => matches(one, text));
    if (!rule && allowed.some((one) => matches(one, text))) return [];
    if (installs.some((one) => matches(one, text))) return [INSTALL];
    const prefix =
      rule && !rule.includes('*')
        ? rule
        : rule
          ? text
          : words.slice(0, /^[a-z][\w:-]*$/.test(words[1] ?? '') ? 2 : 1).join(' ');
    return [`--allow-cmd ${quote([prefix]).replace(/^'([\w ./:@=-]+)'$/, '"$1"')}`];
  });
  // Every part is allowed, so the CLI objected to something else: a path outside the project, or a substitution.
  return flags.length > 0 && !/^[A-Z]/.test(command) ? distinct(flags) : ['--allow-dangerous'];
}

export function needsInstall(flags: readonly string[]): boolean {
  return flags.includes(INSTALL);
}
