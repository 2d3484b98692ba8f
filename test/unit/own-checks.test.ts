import { expect, test, vi } from 'vitest';
import { missingProgramIn } from '../../project/checks/missing-program.ts';
import { Survey } from '../../project/survey/index.ts';
import { useMachine, write } from '../support/clones.ts';

const machine = useMachine();
const ci = (steps, on = '[push]') => ({
  '.github/workflows/ci.yml': JSON.stringify({
    jobs: { a: { steps: steps.map((run) => (run.length ? { run } : run)) } },
  }).replace('{', `{on: ${on}, `),
});
const node = (scripts, ...tools) => ({
  'package.json': JSON.stringify({ scripts, devDependencies: Object.fromEntries(tools.map((name) => [name, '1'])) }),
  'tsconfig.json': '{}',
});
const PYTHON = { 'pyproject.toml': '[tool.mypy]\n[tool.black]\n' };

test.for([
  [
    'a CI with its own flags',
    {
      'Cargo.toml': '',
      ...ci(['cargo test', 'cargo clippy --all-features -- -D warnings', 'cargo clippy', 'cargo publish']),
    },
    ['cargo clippy --all-features -- -D warnings'],
  ],
  [
    'a CI that installs, rewrites and tolerates',
    {
      ...node({ format: 'prettier --write .', unused: 'knip', ship: 'eslint . && vercel' }, 'prettier'),
      ...ci([
        'npm ci\nnpm run format\nnpm run unused\nnpm run ship\nnpx tsc\nnpx eslint . || true',
        { run: 'npx oxlint', 'continue-on-error': true },
      ]),
    },
    ['npm run unused', 'npx --no -- prettier --check .'],
  ],
  [
    'a build that checks the types',
    {
      ...node({ build: 'tsc', lint: 'own-linter', all: 'knip' }, 'typescript'),
      ...ci(['npm run all', 'npm run build', 'npx turbo run lint']),
    },
    ['npm run all', 'npm run lint', 'npx --no -- tsc --noEmit'],
  ],
  ['a CI of tests only', { ...PYTHON, ...ci(['pytest']) }, ['mypy .', 'black --check .']],
  ['a nightly workflow', { ...PYTHON, ...ci(['mypy old'], '{schedule: []}') }, ['mypy .', 'black --check .']],
  [
    'a value that only the CI knows',
    { ...PYTHON, ...ci([`mypy $\{{ matrix.folder }}`]) },
    ['mypy .', 'black --check .'],
  ],
  ['a damaged workflow', { ...PYTHON, '.github/workflows/ci.yml': 'on: [\n' }, ['mypy .', 'black --check .']],
  ['an action', { 'go.mod': '', ...ci([{ uses: 'golangci/golangci-lint-action@v4' }]) }, ['golangci-lint run']],
  [
    'a project in a subfolder',
    {
      'api/pyproject.toml': '',
      'api/uv.lock': '',
      ...ci([{ run: 'python -m mypy app', 'working-directory': './api/' }]),
    },
    ['(cd api && uv run mypy app)'],
  ],
  ['GitLab', { ...PYTHON, '.gitlab-ci.yml': 'lint:\n  script:\n    - pip install .\n    - mypy src\n' }, ['mypy src']],
  [
    'tox',
    {
      ...PYTHON,
      'tox.ini': '[testenv:lint]\r\ncommands =\r\n  ruff check {posargs:src}\r\n  ruff format src\r\n  mypy -p a\r\n',
    },
    ['ruff check --no-fix src', 'mypy -p a', 'black --check .'],
  ],
  [
    'nox, run by the CI',
    {
      ...PYTHON,
      ...ci(['nox']),
      'noxfile.py': 'session.run(\n  "mypy",\n  "src",\n)\nsession.run("flake8", *FILES)\n',
    },
    ['mypy src'],
  ],
  [
    'a hook of its own',
    {
      ...PYTHON,
      '.pre-commit-config.yaml': 'repos:\n- hooks:\n  - {id: types, entry: mypy src, pass_filenames: false}\n',
    },
    ['mypy src', 'black --check .'],
  ],
])('the checks of a project with %s', ([, files, checks]) => {
  write(machine.top, files);
  vi.stubEnv('PATH', '');
  expect(new Survey(machine.top).checks).toEqual(checks);
});

test("a script is the project's own check only if its CI, where it has one, runs it", () => {
  const isOwn = (files) => {
    write(machine.top, files);
    return new Survey(machine.top).isOwnCheck('npm run lint');
  };
  expect([node({ lint: 'own-linter' }), ci(['npm test']), ci(['npm run lint'])].map(isOwn)).toEqual([
    true,
    false,
    true,
  ]);
});

test.for([
  ['sh: 1: eslint: not found', 'eslint'],
  ['/usr/bin/python3: No module named pytest', 'pytest'],
  ['error: Failed to spawn: `mypy`', 'mypy'],
  ['error: no such command: `clippy`', 'clippy'],
  ['Command not found: ruff', 'ruff'],
  ['error Command "knip" not found.', 'knip'],
  ["ModuleNotFoundError: No module named 'shop'", null],
  ['sh: 1: ./check.sh: not found', null],
])('%j lacks %s', ([output, program]) => expect(missingProgramIn(`before\n${output}\n`)).toBe(program));
