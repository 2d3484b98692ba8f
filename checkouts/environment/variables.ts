import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { distinct } from '../../core/lists.ts';
import { isVirtualEnvironment, virtualEnvironmentIn } from '../../project/survey/python-environment.ts';
import { readText } from '../../system/disk/files.ts';
import { isInside, movePath, realPath } from '../../system/disk/paths.ts';
import { sitePackagesOf } from '../copying/listing.ts';
import { editablePaths } from './editable.ts';
import type { Equipping } from './equipping.ts';
import type { Dependent } from './projects.ts';

type Variables = Record<string, string | undefined>;

/** Variables that list paths. One that leads into the person's folder would have a checkout run their code. */
const PATH_LISTS = ['PATH', 'PYTHONPATH', 'NODE_PATH', 'GOWORK', 'CLASSPATH', 'RUBYLIB', 'PERL5LIB', 'BUNDLE_GEMFILE'];

/** What every command in the clone gets, on top of the person's environment. */
export async function variablesOf(equipping: Equipping, dependents: readonly Dependent[]): Promise<Variables> {
  const { clone, root, origin } = equipping;
  const { env } = process;
  const variables: Variables = {};
  // A container has paths of its own.
  if (clone.project.options.devcontainer) return variables;

  const moved = (path: string): string => {
    const place = path.startsWith('/') ? movePath(realPath(path), origin, root) : path;
    return isInside(root, place) && existsSync(place) ? place : path;
  };
  for (const name of PATH_LISTS) {
    const value = env[name]?.split(delimiter).map(moved).join(delimiter);
    if (value !== env[name]) variables[name] = value;
  }
  const prepend = (name: string, paths: readonly string[]): void => {
    if (paths.length > 0) variables[name] = distinct([...paths, variables[name] ?? env[name]]).join(delimiter);
  };

  // In a build folder that both use, each would run the other's binaries.
  const cargoSettings = readText(join(env.CARGO_HOME ?? join(homedir(), '.cargo'), 'config.toml'));
  if (env.CARGO_TARGET_DIR || env.CARGO_BUILD_TARGET_DIR || /^\s*target-dir/m.test(cargoSettings))
    variables.CARGO_TARGET_DIR = join(clone.slot, 'ralph-cargo');
  if (env.UV_PROJECT_ENVIRONMENT) variables.UV_PROJECT_ENVIRONMENT = undefined;

  const virtual = activeOf(equipping, dependents);
  if (virtual) {
    variables.VIRTUAL_ENV = virtual;
    prepend('PATH', [join(virtual, 'bin')]);
  } else if (env.VIRTUAL_ENV && dependents.some((one) => one.virtual && isVirtualEnvironment(one.virtual)))
    variables.VIRTUAL_ENV = undefined;
  if (!virtual || /^include-system-site-packages *= *true/m.test(readText(join(virtual, 'pyvenv.cfg')))) {
    const editable = await editablePaths(equipping);
    // Programs such as pytest are started by the Python outside, which would not see what is installed here.
    prepend('PYTHONPATH', [...editable, ...(virtual ? sitePackagesOf(virtual) : [])]);
  }
  return variables;
}

/** The virtual environment that commands in the workdir get. Of several in its subfolders, none is. */
function activeOf({ clone, root, origin }: Equipping, dependents: readonly Dependent[]): string | undefined {
  const { VIRTUAL_ENV: active } = process.env;
  const activated = active && isInside(origin, realPath(active)) ? movePath(realPath(active), origin, root) : null;
  if (activated && isVirtualEnvironment(activated)) return activated;
  const having = dependents.filter(({ virtual, isNear }) => virtual && isNear && isVirtualEnvironment(virtual));
  const above = having.filter(({ folder }) => isInside(folder, clone.workdir));
  const chosen =
    above.sort((a, b) => b.folder.length - a.folder.length)[0] ??
    having.find(({ virtual }) => having.length === 1 || !isInside(root, virtual ?? root));
  return chosen?.virtual ?? virtualEnvironmentIn(clone.workdir);
}
