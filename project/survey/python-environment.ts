import { basename, dirname, join } from 'node:path';
import { quote } from 'shell-quote';
import { parse as parseToml } from 'smol-toml';
import { isFile, listDirectory } from '../../system/disk/files.ts';
import { realPath } from '../../system/disk/paths.ts';
import type { Environment, Environments } from './ecosystem.ts';
import type { Folder } from './folder.ts';

const REQUIREMENTS = /^requirements.*\.txt$/;
const MANIFEST = /^(pyproject\.toml|setup\.(py|cfg)|requirements.*\.txt|Pipfile)$/;

type Groups = Record<string, unknown>;

interface Pyproject {
  'build-system'?: unknown;
  'dependency-groups'?: Groups;
  project?: { name?: unknown; dependencies?: unknown; scripts?: unknown; 'entry-points'?: unknown } & {
    'optional-dependencies'?: Groups;
  };
  tool?: { poetry?: unknown; uv?: unknown; setuptools?: unknown };
}

function pyprojectIn(text: string): Pyproject {
  try {
    return parseToml(text);
  } catch {
    return {};
  }
}

/** The name of the package in a requirement or in the name of a `.dist-info` folder, in one spelling. */
export function packageName(requirement: string): string {
  return (/^[\w.-]*/.exec(requirement.trim().replace(/-[^-]+\.dist-info$/, ''))?.[0] ?? '')
    .toLowerCase()
    .replace(/[-_.]+/g, '_');
}

export function isVirtualEnvironment(path: string): boolean {
  return isFile(join(path, 'pyvenv.cfg'));
}

/** The virtual environment in a folder: the activated one, or else the one with the most usual name. */
export function virtualEnvironmentIn(folder: string): string | undefined {
  const { VIRTUAL_ENV: active } = process.env;
  const names = [...(active && dirname(realPath(active)) === folder ? [basename(active)] : []), '.venv', 'venv'];
  return [...names, ...listDirectory(folder)].map((name) => join(folder, name)).find(isVirtualEnvironment);
}

/** The one that a project's commands get, whether or not it is activated. */
export function virtualEnvironmentOf(folder: Folder): string | undefined {
  return folder.upwards.map(({ path }) => virtualEnvironmentIn(path)).find(Boolean);
}

function environmentOf(folder: Folder, installed: readonly string[]): Environment | null {
  const { project, 'dependency-groups': groups } = pyprojectIn(folder.text('pyproject.toml'));
  const isInstalled = (requirement: unknown): boolean =>
    typeof requirement !== 'string' || requirement.includes(';') || installed.includes(packageName(requirement));
  // Tests often need an extra or a group, and no file says which of them the person asked for.
  const chosen = (among: Groups = {}): string[] =>
    Object.entries(among).flatMap(([name, list]) =>
      installed.length > 0 && Array.isArray(list) && list.every(isInstalled) ? [name] : [],
    );
  const extras = chosen(project?.['optional-dependencies']);
  const flags = (flag: string, names: string[]): string => names.map((name) => ` ${quote([flag, name])}`).join('');

  if (folder.has('uv.lock')) {
    const install = `uv sync --frozen --link-mode copy${flags('--extra', extras)}${flags('--group', chosen(groups))}`;
    return { holds: [], install, update: `${install} --inexact`, virtual: { isMadeByTool: true } };
  }
  if (folder.has('poetry.lock')) {
    const install = `poetry install --no-interaction${flags('--extras', extras)}`;
    return { holds: [], install, update: install, virtual: { locate: ['poetry', 'env', 'info', '--path'] } };
  }
  if (folder.has('Pipfile.lock')) {
    const install = 'pipenv sync --dev';
    return { holds: [], install, update: install, virtual: { locate: ['pipenv', '--venv'] } };
  }
  if (!folder.has(MANIFEST) || (installed.length === 0 && folder.parent?.upwards.some((one) => one.has(MANIFEST))))
    return null;

  const lists = folder.names.filter(
    (name) => name === 'requirements.txt' || (REQUIREMENTS.test(name) && /dev|test/.test(name)),
  );
  const isPackage = project ? isInstalled(project.name) : installed.length > 0 && folder.has('setup.py');
  const needed = Array.isArray(project?.dependencies) ? project.dependencies.map(String) : [];
  const wanted = [
    ...lists.flatMap((name) => ['-r', name]),
    ...(isPackage ? ['-e', extras.length > 0 ? `.[${extras.join(',')}]` : '.'] : needed),
  ];
  // An environment that uv made has no pip.
  const pip = installed.length === 0 || installed.includes('pip') ? 'python -m pip' : 'uv pip';
  return {
    holds: [],
    install: null,
    update: wanted.length > 0 ? `${pip} install ${quote(wanted)}` : null,
    virtual: {},
  };
}

export const pythonEnvironments: Environments = {
  inputs: new RegExp(`${MANIFEST.source}|^(uv|poetry|Pipfile)\\.lock$`),
  essence(name, text) {
    if (name !== 'pyproject.toml') return text;
    const { project = {}, tool = {}, ...rest } = pyprojectIn(text);
    return [
      [project.name, project.dependencies, project['optional-dependencies'], project.scripts, project['entry-points']],
      [tool.poetry, tool.uv, tool.setuptools, rest['build-system'], rest['dependency-groups']],
    ];
  },
  of: environmentOf,
};
