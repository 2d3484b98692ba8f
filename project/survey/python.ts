import { findProgram } from '../../system/process/find.ts';
import { type Ecosystem, each } from './ecosystem.ts';
import type { Folder } from './folder.ts';
import { pythonEnvironments, virtualEnvironmentOf } from './python-environment.ts';

const MANAGERS = { 'uv.lock': 'uv', 'poetry.lock': 'poetry', 'Pipfile.lock': 'pipenv' };
const PYTHONS = ['python', 'python3', '.venv/bin/python'];
const TOOLS = 'pytest ruff mypy pyright black isort flake8 pylint coverage pre-commit'.split(' ');

function managerOf(folder: Folder): string {
  const locks = Object.entries(MANAGERS);
  return folder.upwards.flatMap((one) => locks.filter(([lockfile]) => one.has(lockfile)))[0]?.[1] ?? 'pip';
}

/** How a tool of the project's environment is started. */
export function inEnvironment(folder: Folder, command: string): string {
  const manager = managerOf(folder);
  return manager === 'pip' ? command : `${manager} run ${command}`;
}

function testFolderOf(folder: Folder): string | undefined {
  return ['.', 'tests', 'test'].find((one) =>
    (one === '.' ? folder.names : folder.list(one)).some((name) => /^test_.*\.py$|_test\.py$/.test(name)),
  );
}

/** An argument would take the place of what its settings name. */
function namesMypysFiles(folder: Folder): boolean {
  return ['mypy.ini', '.mypy.ini', 'pyproject.toml', 'setup.cfg'].some((file) =>
    /^\[(tool\.)?mypy\].*\n(?:(?!\[).*\n)*? *(files|packages|modules) *=/m.test(folder.text(file)),
  );
}

export const python: Ecosystem = {
  name: 'Python',
  manifest: /^(pyproject\.toml|setup\.(py|cfg)|requirements.*\.txt|Pipfile|pytest\.ini)$/,
  programs: /^(python[\d.]*|pytest|uv|poetry|pipenv)$/,
  caches: ['.cache', 'Library/Caches', '.local/share/uv'],
  isIn: (folder) => testFolderOf(folder) !== undefined,
  packageManager: managerOf,
  environments: pythonEnvironments,
  namesSiblings: /^(pyproject\.toml|requirements.*\.txt|Pipfile)$/,

  test(folder) {
    const tests = testFolderOf(folder);
    const virtual = virtualEnvironmentOf(folder);
    const hasPytest =
      folder.has('pytest.ini') ||
      /pytest/.test(folder.text('pyproject.toml')) ||
      (tests && findProgram('pytest', virtual && `${virtual}/bin`));
    if (hasPytest) return managerOf(folder) === 'pip' ? 'python3 -m pytest' : inEnvironment(folder, 'pytest');
    return tests ? `python3 -m unittest discover -s ${tests}` : null;
  },

  coverage(folder) {
    const virtual = virtualEnvironmentOf(folder);
    const isLocked = folder.upwards.some((one) =>
      one.text(/^((uv|poetry)\.lock|Pipfile\.lock)$/).includes('"coverage"'),
    );
    const tests = /pytest|unittest.*/.exec(python.test(folder) ?? '')?.[0];
    if (!tests || !(isLocked || findProgram('coverage', virtual && `${virtual}/bin`))) return null;
    const tool = inEnvironment(folder, 'coverage');
    const omitted = "--omit='tests/*,test/*,*/tests/*,test_*,*_test.py,conftest.py,setup.py,.venv/*,venv/*'";
    const isSetUp =
      folder.has('.coveragerc') ||
      /^\[(tool\.)?coverage/m.test(folder.text('pyproject.toml') + folder.text('setup.cfg'));
    return `${tool} run ${isSetUp ? '' : `--source=. ${omitted} `}-m ${tests} >&2 && ${tool} report --format=total --precision=2 --fail-under=0`;
  },

  checks(folder) {
    const settings = ['pyproject.toml', 'setup.cfg', 'tox.ini', /^requirements.*dev.*\.txt$/, '.pre-commit-config.yaml']
      .map((file) => folder.text(file))
      .join('\n')
      .replace(/(^|\s)#.*/gm, '');
    // By its own section, its hook, or as a dependency. `flake8-bugbear` and `profile = "black"` are only mentions.
    const isNamed = (tool: string): boolean =>
      new RegExp(
        `^\\[(tool\\.)?${tool}[\\].]|\\bid: *${tool}(-check|-format)? *$|(^\\s*["']?|[[,] *["'])${tool}(["'[]| *[<>=~!;]| *$)`,
        'm',
      ).test(settings.replace(/additional_dependencies:.*(\n +- [^:\n]+$)*/gm, ''));
    // A tool that only pre-commit installs is in no environment of the project's.
    const locked = folder.upwards.map((one) => one.text(/^((uv|poetry)\.lock|Pipfile\.lock)$/)).join('');
    const check = (command: string): string | false => {
      const [tool = ''] = command.split(' ');
      const isUsed = isNamed(tool) || folder.has(new RegExp(`^\\.?${tool}(config)?(\\.\\w+)?$`));
      return (
        isUsed &&
        (!locked || locked.includes(`"${tool}"`) || findProgram(tool) !== null) &&
        inEnvironment(folder, command)
      );
    };
    return {
      lint: [check('ruff check --no-fix .'), check('flake8')],
      types: [check(namesMypysFiles(folder) ? 'mypy' : 'mypy .') || check('pyright')],
      format: [check('black --check .') || check('ruff format --check .')],
    };
  },

  commands(folder) {
    const manager = managerOf(folder);
    const fetching = ['pip', 'pip3', '.venv/bin/pip', 'uv pip', ...PYTHONS.map((one) => `${one} -m pip`)];
    return {
      works: [...PYTHONS, ...TOOLS, ...TOOLS.map((tool) => `.venv/bin/${tool}`), manager !== 'pip' && `${manager} run`],
      installs: [
        ...fetching.flatMap((one) => each(one, 'install uninstall')),
        ...each('uv', 'add remove sync lock'),
        'uv run --with',
        ...each('poetry', 'add remove install lock update'),
        ...each('pipenv', 'install uninstall sync lock'),
      ],
      ships: [
        'uv publish',
        'poetry publish',
        'twine',
        `${manager} run twine`,
        ...PYTHONS.map((one) => `${one} -m twine`),
      ],
    };
  },
};
