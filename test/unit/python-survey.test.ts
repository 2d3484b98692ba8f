import { expect, test, vi } from 'vitest';
import { Survey } from '../../project/survey/index.ts';
import { useMachine, write } from '../support/clones.ts';

const machine = useMachine();
const RUFF = ['ruff check --no-fix .', 'ruff format --check .'];

test.for([
  [
    "another tool's rules",
    { 'pyproject.toml': '[tool.ruff.lint]\nselect = ["B"]  # flake8-bugbear\n[tool.ruff.lint.flake8-tidy-imports]\n' },
    RUFF,
  ],
  [
    "mypy's own files, and a tool in a comment",
    { 'pyproject.toml': '[tool.mypy]\nstrict = true\nfiles = ["src"]\n# once: ["flake8"]\n' },
    ['mypy'],
  ],
  ["another tool's profile", { 'pyproject.toml': '[tool.isort]\nprofile = "black"\n' }, []],
  [
    "another hook's dependency",
    {
      'setup.py': '',
      '.pre-commit-config.yaml':
        '- id: ruff-format\n- id: blacken-docs\n  additional_dependencies: ["black==25.1.0"]\n',
    },
    RUFF,
  ],
  [
    'dependencies',
    { 'pyproject.toml': 'dev = ["flake8>=7",\n  "mypy",\n]\n', 'requirements-dev.txt': 'black\n' },
    ['flake8', 'mypy .', 'black --check .'],
  ],
  [
    'a tool that the lockfile lacks',
    { 'pyproject.toml': '[tool.mypy]\n[tool.pyright]\n', 'uv.lock': 'name = "mypy"' },
    ['uv run mypy .'],
  ],
  ['only tools that the lockfile lacks', { 'pyproject.toml': '[tool.pyright]\n', 'uv.lock': 'name = "six"' }, []],
])("a Python project's checks, with %s", ([, files, checks]) => {
  write(machine.top, files);
  vi.stubEnv('PATH', '');
  expect(new Survey(machine.top).checks).toEqual(checks);
});
