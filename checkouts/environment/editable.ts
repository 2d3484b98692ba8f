import { dirname, join, relative } from 'node:path';
import { distinct } from '../../core/lists.ts';
import { readText } from '../../system/disk/files.ts';
import { isInside, movePath, realPath } from '../../system/disk/paths.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import type { Equipping } from './equipping.ts';
import { ask } from './projects.ts';

// An editable install in a Python that is no virtual environment, such as conda's or pyenv's, and so cannot be copied.

/** Python runs only the first `sitecustomize.py` on its path. With this, that one runs the next. */
export const RUN_NEXT_SITECUSTOMIZE = `
import os, sys
from importlib import machinery, util
following = machinery.PathFinder.find_spec("sitecustomize", sys.path[sys.path.index(os.path.dirname(__file__)) + 1:])
if following:
    following.loader.exec_module(util.module_from_spec(following))
`;

/** Without this, a module that the checkout lacks would still be found in the person's folder. */
const redirecting = (places: Record<string, string>): string => `${RUN_NEXT_SITECUSTOMIZE}
places = ${JSON.stringify(places)}
sys.path[:] = [places.get(path, path) for path in sys.path]
for name, finder in list(sys.modules.items()):
    if name.startswith("__editable__"):
        for module, path in getattr(finder, "MAPPING", {}).items():
            folder, last = os.path.split(path)
            finder.MAPPING[module] = os.path.join(places.get(folder, folder), last)
`;

/** What PYTHONPATH must begin with for the project to be imported from the clone. */
export async function editablePaths(equipping: Equipping): Promise<string[]> {
  const { clone, root, origin, tracked } = equipping;
  const theirs = tracked.named(/^(pyproject\.toml|setup\.py)$/).length > 0 ? await editableFolders(equipping) : [];
  if (theirs.length === 0) return [];
  const places = Object.fromEntries(theirs.map((path) => [path, movePath(realPath(path), origin, root)]));
  const file = join(clone.slot, 'ralph-imports', 'sitecustomize.py');
  if (readText(file) !== redirecting(places)) writeAtomically(file, redirecting(places));
  return [dirname(file), ...Object.values(places)];
}

/** Prints where Python imports from, and where it finds the modules that it is given. It runs none of them. */
const FIND_IMPORTS = `
import sys
del sys.path[0]
import os, importlib.util
print(*sys.path, sep="\\n")
for name in sys.argv[1:]:
    try:
        spec = importlib.util.find_spec(name)
        print(os.path.dirname([*(spec.submodule_search_locations or []), spec.origin][0]))
    except Exception:
        pass
`;

/** The folders of the person's from which a Python outside the repository imports, through an editable install. */
async function editableFolders(equipping: Equipping): Promise<string[]> {
  const { clone, origin, tracked } = equipping;
  const packages = tracked.named(/^__init__\.py$/).map(dirname);
  const modules = [...packages, ...tracked.named(/\.py$/).filter((path) => /^(src\/)?[^/]+$/.test(path))];
  const names = modules
    .filter((path) => !tracked.has(`${dirname(path)}/__init__.py`))
    .map((path) => /([^/.]+)(\.py)?$/.exec(path)?.[1]);
  const answer = await ask(equipping, clone.project.workdir, ['python3', '-B', '-c', FIND_IMPORTS, ...distinct(names)]);
  return distinct(answer.split('\n')).filter(
    (path) =>
      path.startsWith('/') && isInside(origin, realPath(path)) && tracked.has(relative(origin, realPath(path)) || '.'),
  );
}
