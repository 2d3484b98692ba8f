import { delimiter, join, relative, resolve } from 'node:path';
import { quote } from 'shell-quote';
import { distinct } from '../../core/lists.ts';
import { isDirectory } from '../../system/disk/files.ts';
import { textBehind } from './behind.ts';
import { asCheck, checkersBehind } from './checkers.ts';
import { commandsOfCi, commandsOfRunners, type Declared } from './declared.ts';
import type { Checks, Ecosystem } from './ecosystem.ts';
import { ECOSYSTEMS } from './ecosystems.ts';
import { Folder, openFolder } from './folder.ts';
import { virtualEnvironmentOf } from './python-environment.ts';

/** Folders that hold someone else's code, output, or samples, and so no project of their own. */
const NO_PROJECT =
  /^(\.|_|node_modules$|(vendor|third[-_]party|external|deps|examples?|samples?|demos?|docs?|website|tests?|e2e|spec|fixtures|testdata|templates?|bench\w*|scripts|tools|build|dist|out|target|iterations|ralph|scenarios|v?env)$)/i;
/** Folders that hold one project in each of their subfolders. */
const GROUPS = /^(apps|services|packages|libs|crates|src)$/;
const MOST_FOLDERS = 100;
const CHECK_SCRIPTS = ['check.sh', 'test.sh', 'scripts/check.sh', 'scripts/test.sh'];

const NAMES_NO_TOOL = /^(\W.*|npm|npx|pnpm|yarn|bun|uv|poetry|pipenv|cargo|go|make|just|bundle|run|exec|check|grep)$/;

interface Check {
  command: string;
  folder: Folder;
}

/** One ecosystem in one folder. */
export interface Project {
  ecosystem: Ecosystem;
  folder: Folder;
}

/** What a repository is, by its files: its projects, and the commands that install and check them. It runs nothing. */
export class Survey {
  readonly folder: Folder;
  /** Those of the workdir, then those of other ecosystems in its subfolders. */
  readonly projects: Project[];

  constructor(workdir: string, root = workdir) {
    this.folder = openFolder(workdir, root);
    const own = projectsIn(this.folder);
    // A project's own tool looks after its workspace members.
    const below = subfoldersOf(this.folder)
      .flatMap(projectsIn)
      .filter(({ ecosystem, folder }) => folder.has(ecosystem.manifest) && !ecosystem.isTaskRunner)
      .filter(({ ecosystem }) => !own.some((one) => one.ecosystem === ecosystem));
    this.projects = [...own, ...below];
  }

  get packageManagers(): string[] {
    return distinct(this.projects.map(({ ecosystem, folder }) => ecosystem.packageManager?.(folder)));
  }

  /** The variables that activate the virtual environment at or above the workdir, or else the only one below it. */
  get activation(): { VIRTUAL_ENV?: string; PATH?: string } {
    const all = distinct(this.projects.map(({ folder }) => virtualEnvironmentOf(folder)));
    const found = virtualEnvironmentOf(this.folder) ?? (all.length === 1 ? all[0] : undefined);
    return found ? { VIRTUAL_ENV: found, PATH: distinct([join(found, 'bin'), process.env.PATH]).join(delimiter) } : {};
  }

  /** Where a check's programs are looked for. */
  get searchPath(): string | undefined {
    return this.activation.PATH ?? process.env.PATH;
  }

  /** A test command for each project. The target of a task runner stands for all those that it can be taken to run. */
  get tests(): string[] {
    const tested = this.projects.filter(({ ecosystem, folder }) => ecosystem.test(folder));
    const runner = tested.find(({ ecosystem }) => ecosystem.isTaskRunner);
    const others = tested.filter(({ ecosystem }) => !ecosystem.isTaskRunner);
    const scripted = others.find(({ ecosystem, folder }) => ecosystem.name === 'Node.js' && folder === this.folder);
    const runsScript = runner && /\b(npm|pnpm|yarn|bun)\b/.test(this.folder.text(runner.ecosystem.manifest));
    const chosen =
      !runner || (scripted && others.length === 1) ? others : scripted && !runsScript ? [scripted, runner] : [runner];
    if (chosen.length > 0)
      return chosen.map(({ ecosystem, folder }) => this.startedIn(folder, ecosystem.test(folder) ?? ''));
    const script = CHECK_SCRIPTS.find((file) => this.folder.has(file));
    return script ? [`${/^#!.*bash/.test(this.folder.text(script)) ? 'bash' : 'sh'} ${script}`] : [];
  }

  /**
   * The lint, type and format checks. Those of the project's CI, tox, nox and pre-commit come first. The usual ones of its
   * ecosystems are added for other tools, but where its CI has checks, only for tools and scripts that the CI names.
   */
  get checks(): string[] {
    const { declared, namedByCi, ciHasChecks } = this.declared;
    const taken = new Set<string>();
    const isNew = ({ command, folder }: Check): boolean => {
      const tools = checkersBehind(command, folder).map((tool) => `${folder.path} ${tool}`);
      const isTaken = tools.length > 0 && tools.every((tool) => taken.has(tool));
      for (const tool of tools) taken.add(tool);
      return !isTaken;
    };
    const isNamed = ({ command }: Check): boolean => !ciHasChecks || isNamedIn(namedByCi, command);
    const all = [...declared, ...this.usualChecks.filter(isNamed)].filter(isNew);
    return distinct(all.map(({ command, folder }) => this.startedIn(folder, command)));
  }

  /** Whether the project runs this check itself, as it stands. If another one is red, the engine may have guessed wrongly. */
  isOwnCheck(check: string): boolean {
    const { ofCi, namedByCi } = this.declared;
    if (ofCi.some(({ command, folder }) => this.startedIn(folder, command) === check)) return true;
    const isScript = textBehind(check, this.folder.path) !== check;
    return isScript && (namedByCi.size === 0 || isNamedIn(namedByCi, check));
  }

  /** `namedByCi` are the words of all that the CI runs. */
  private get declared(): { declared: Check[]; ofCi: Check[]; namedByCi: Set<string>; ciHasChecks: boolean } {
    const folders = new Map(this.projects.map(({ folder }) => [folder.path, folder]));
    const checksAmong = (commands: Declared[]): Check[] =>
      commands.flatMap(({ words, directory }) => {
        const folder = folders.get(resolve(directory));
        const command = folder && asCheck(words, folder);
        return command ? [{ command, folder }] : [];
      });
    const ci = commandsOfCi(this.folder.upwards.at(-1) ?? this.folder);
    const [ofCi, ofRunners] = [checksAmong(ci), checksAmong([...folders.values()].flatMap(commandsOfRunners))];
    const named = new Set(ci.flatMap(({ words, directory }) => textBehind(quote(words), directory).split(/\s+/)));
    const ciHasChecks = ofCi.length > 0 || (ofRunners.length > 0 && (named.has('tox') || named.has('nox')));
    return { declared: [...ofCi, ...ofRunners], ofCi, namedByCi: named, ciHasChecks };
  }

  /** By kind: lint, types, format. A task runner's target of a kind stands for the others of that kind. */
  private get usualChecks(): Check[] {
    const all = this.projects.map((project) => ({
      ...project,
      checks: project.ecosystem.checks?.(project.folder) ?? {},
    }));
    const ofKind = (kind: keyof Checks): Check[] => {
      const having = all.filter(({ checks }) => checks[kind]?.some(Boolean));
      const runner = having.find(({ ecosystem }) => ecosystem.isTaskRunner);
      return (runner ? [runner] : having).flatMap(({ folder, checks }) =>
        (checks[kind] ?? []).flatMap((command) => (command ? [{ command, folder }] : [])),
      );
    };
    return [...ofKind('lint'), ...ofKind('types'), ...ofKind('format')];
  }

  /** The commands that make the projects' output. */
  get builds(): string[] {
    return this.projects.flatMap(({ ecosystem, folder }) => {
      const command = ecosystem.build?.(folder);
      return command ? [this.startedIn(folder, command)] : [];
    });
  }

  /** The install command of each lockfile in the workdir, above it, and in its projects' subfolders. */
  get installs(): string[] {
    const folders = new Set([...this.folder.upwards, ...this.projects.map(({ folder }) => folder)]);
    return [...folders].flatMap((folder) =>
      ECOSYSTEMS.flatMap(({ environments, manifest }) => {
        const command = folder.has(manifest) && environments?.of(folder, [])?.install;
        return command ? [this.startedIn(folder, command)] : [];
      }),
    );
  }

  private startedIn({ path }: Folder, command: string): string {
    return path === this.folder.path ? command : `(cd ${quote([relative(this.folder.path, path)])} && ${command})`;
  }
}

function isNamedIn(words: ReadonlySet<string>, command: string): boolean {
  return command.split(' ').some((word) => words.has(word) && !NAMES_NO_TOOL.test(word));
}

function projectsIn(folder: Folder): Project[] {
  return ECOSYSTEMS.filter((one) => folder.has(one.manifest) || one.isIn?.(folder)).map((ecosystem) => ({
    ecosystem,
    folder,
  }));
}

function subfoldersOf(parent: Folder, isGroup = false): Folder[] {
  return parent.names
    .filter((name) => !NO_PROJECT.test(name) && !/\.\w{1,4}$/.test(name))
    .slice(0, MOST_FOLDERS)
    .filter((name) => isDirectory(join(parent.path, name)))
    .flatMap((name) => {
      const folder = new Folder(join(parent.path, name), parent);
      // A submodule or a clone is another repository's business.
      if (folder.has('.git')) return [];
      return [folder, ...(!isGroup && GROUPS.test(name) ? subfoldersOf(folder, true) : [])];
    });
}
