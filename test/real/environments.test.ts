import { existsSync, statSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { execa } from 'execa';
import { beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { findMismatch } from '../../checkouts/rehearsal/index.ts';
import { withLock } from '../../system/process/lock.ts';
import { commit, git, read, useMachine, write } from '../support/clones.ts';
import { contentsOf, equipped, runIn } from '../support/equipped.ts';
import { TOOLCHAIN_ENV } from '../support/toolchains.ts';
import { ROOT } from '../support/world.ts';

// With each ecosystem's real tools: good code is green in a checkout, broken code is red, a new dependency is installed,
// and nothing of the person's changes.

const MANAGERS = join(ROOT, '.cache', 'toolchains', 'managers-1');
const machine = useMachine();
let registry: string;

async function shell(cwd, script) {
  return (await execa('sh', ['-ec', script], { cwd, stdin: 'ignore' })).stdout;
}

beforeAll(async () => {
  registry = await shell(ROOT, 'npm config get registry');
  await withLock(`${MANAGERS}.lock`, async () => {
    if (existsSync(join(MANAGERS, 'ready'))) return;
    await shell(
      ROOT,
      `mkdir -p '${MANAGERS}/bin'; cd '${MANAGERS}'
      python3 -m venv python; python/bin/pip install -q uv 'poetry>=2,<3'; ln -sf ../python/bin/uv ../python/bin/poetry bin
      npm install --prefix classic --no-audit yarn@1.22.22 pnpm@10.34.10; npm install --prefix berry --no-audit @yarnpkg/cli-dist@4.9.2
      touch ready`,
    );
  });
});

const putOnPath = (folder) => vi.stubEnv('PATH', [folder, process.env.PATH].join(delimiter));

beforeEach(() => {
  const caches = { POETRY_KEYRING_ENABLED: 'false', PIP_CACHE_DIR: join(MANAGERS, 'pip'), VIRTUAL_ENV: undefined };
  const yarn = { YARN_NPM_REGISTRY_SERVER: registry, YARN_ENABLE_TELEMETRY: '0', CI: undefined };
  for (const name of Object.keys(process.env))
    if (/^npm_(config_local_prefix|package|lifecycle)/i.test(name)) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries({ ...TOOLCHAIN_ENV, ...caches, ...yarn })) vi.stubEnv(name, value);
  write(machine.top, { 'home/.yarnrc': `registry "${registry}"\n` });
  putOnPath(join(MANAGERS, 'classic/node_modules/.bin'));
  putOnPath(join(MANAGERS, 'bin'));
});

const json = JSON.stringify;

const workspace = (version, add, more = {}) => ({
  files: {
    '.gitignore': 'node_modules\n.pnp.*\n.yarn\n',
    'package.json': json({
      private: true,
      workspaces: ['packages/*'],
      dependencies: { lib: version, semver: '7.6.3' },
      scripts: { test: 'semver 1.0.0 && node test.js' },
    }),
    'packages/lib/package.json': json({ name: 'lib', version: '1.0.0' }),
    'packages/lib/index.js': 'module.exports = 42;\n',
    'test.js': "require('assert').equal(require('lib'), 42);\n",
    ...more,
  },
  source: 'packages/lib/index.js',
  adding: `${add} ms@2.1.3; echo "require('ms');" >> test.js`,
});

const pyproject = (backend, more = '') =>
  `[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = [${more}]\n[project.optional-dependencies]\ntest = ["six"]\n[project.scripts]\nshop = "shop:main"\n[build-system]\n${backend}\n`;
const SETUPTOOLS = 'requires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"';

const pythonPackage = (folder, backend, add) => ({
  files: {
    '.gitignore': '.venv\nvenv\n*.egg-info\n__pycache__\n',
    'pyproject.toml': pyproject(backend),
    [`${folder}/__init__.py`]: 'import six, shop.part\ndef main():\n    assert 42 == 6 * 7\n',
    [`${folder}/part.py`]: '',
    'tests/run.py': 'import shop\nshop.main()\n',
  },
  source: `${folder}/__init__.py`,
  adding: `${add}; echo 'import iniconfig' >> ${folder}/__init__.py`,
});
const EDIT_PYPROJECT = `sed -i.old 's/^dependencies = .*/dependencies = ["iniconfig"]/' pyproject.toml; rm *.old`;

const PROJECTS = {
  'npm workspaces': { ...workspace('*', 'npm install'), install: 'npm install', check: 'npm test' },
  pnpm: {
    ...workspace('workspace:*', 'pnpm add -w', { 'pnpm-workspace.yaml': 'packages: [packages/*]\n' }),
    install: 'pnpm install',
    check: 'pnpm test',
  },
  'Yarn classic': { ...workspace('*', 'yarn add -W'), install: 'yarn install', check: 'yarn test' },
  'Yarn Berry': {
    ...workspace('workspace:*', 'yarn add'),
    before: () => putOnPath(join(MANAGERS, 'berry/node_modules/.bin')),
    install: 'yarn install',
    check: 'yarn test',
    installs: 1,
  },
  'an app with its own lockfile': {
    files: {
      '.gitignore': 'node_modules\n',
      'package.json': '{}',
      'tools/web/package.json': json({ dependencies: { semver: '7.6.3' } }),
      'tools/web/test.js': "require('assert').equal(require('semver').major('42.0.0'), 6 * 7);\n",
    },
    source: 'tools/web/test.js',
    install: 'npm install; cd tools/web; npm install',
    check: 'node tools/web/test.js',
    adding: `cd tools/web; npm install ms@2.1.3; echo "require('ms');" >> test.js`,
  },
  'a .venv that is not activated': {
    ...pythonPackage('shop', SETUPTOOLS, `${EDIT_PYPROJECT}; pip install -q iniconfig`),
    install: 'python3 -m venv .venv; .venv/bin/pip install -q -e .[test]',
    check: 'shop && python3 tests/run.py',
  },
  'an activated environment outside the repository': {
    ...pythonPackage('shop', SETUPTOOLS, `${EDIT_PYPROJECT}; pip install -q -e .`),
    install: 'python3 -m venv ../env; ../env/bin/pip install -q -e .[test]',
    after(root) {
      vi.stubEnv('VIRTUAL_ENV', join(root, '../env'));
      putOnPath(join(root, '../env/bin'));
    },
    check: 'shop && python3 tests/run.py',
  },
  "an editable install in the machine's Python": {
    ...pythonPackage('shop', SETUPTOOLS, EDIT_PYPROJECT),
    before: () => vi.stubEnv('PYTHONUSERBASE', join(machine.top, 'src/user')),
    install: 'python3 -m pip install -q --user --break-system-packages -e .[test]',
    check: 'python3 tests/run.py',
  },
  uv: {
    ...pythonPackage('src/shop', SETUPTOOLS, 'uv add -q iniconfig'),
    install: 'uv sync -q --extra test',
    check: 'uv run shop && python3 tests/run.py',
  },
  Poetry: {
    ...pythonPackage(
      'src/shop',
      'requires = ["poetry-core"]\nbuild-backend = "poetry.core.masonry.api"',
      'poetry add -q iniconfig@2.1.0',
    ),
    before: () => vi.stubEnv('POETRY_VIRTUALENVS_PATH', join(machine.top, 'src/environments')),
    install: 'poetry install -q --extras test',
    check: 'poetry run python tests/run.py',
  },
  Go: {
    files: {
      'go.mod': 'module app\ngo 1.21\nrequire lib v0.0.0\nreplace lib => ../lib\n',
      '.gitignore': 'go.work\n',
      'app.go': 'package app\nconst Answer = 42\n',
      'app_test.go':
        'package app\nimport ("testing"; "lib"; "extra")\nfunc TestIt(t *testing.T) { if Answer != lib.Six*extra.Seven { t.Fail() } }\n',
      'go.work': 'go 1.21\nuse (\n\t.\n\t../extra\n)\n',
      '../lib/go.mod': 'module lib\ngo 1.21\n',
      '../lib/lib.go': 'package lib\nconst Six = 6\n',
      '../extra/go.mod': 'module extra\ngo 1.21\n',
      '../extra/extra.go': 'package extra\nconst Seven = 7\n',
    },
    source: 'app.go',
    check: 'go test ./...',
  },
  Cargo: {
    files: {
      '.gitignore': 'target\n',
      'Cargo.toml':
        '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nsix = { path = "../six" }\n',
      'src/lib.rs':
        '#[test]\nfn it() { assert_eq!(42, six::SIX * 7); assert_eq!(std::env::current_dir().unwrap().to_str(), Some(env!("CARGO_MANIFEST_DIR"))); }\n',
      '../six/Cargo.toml': '[package]\nname = "six"\nversion = "0.1.0"\nedition = "2021"\n',
      '../six/src/lib.rs': 'pub const SIX: u8 = 6;\n',
    },
    source: 'src/lib.rs',
    install: 'cargo test --lib',
    check: 'cargo test --lib',
  },
  Maven: {
    files: {
      '.gitignore': 'target\n',
      '../pom.xml':
        '<project><modelVersion>4.0.0</modelVersion><groupId>x</groupId><artifactId>parent</artifactId><version>1</version><packaging>pom</packaging><properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties></project>',
      'pom.xml':
        '<project><modelVersion>4.0.0</modelVersion><parent><groupId>x</groupId><artifactId>parent</artifactId><version>1</version></parent><artifactId>app</artifactId></project>',
      'src/main/java/App.java':
        'public class App { public static void main(String[] a) { System.exit(42 - 6 * 7); } }\n',
    },
    source: 'src/main/java/App.java',
    install: 'mvn -B -q compile',
    check: 'mvn -B -q compile && java -cp target/classes App',
  },
};

async function setUp({ files, before, install = 'true', after }) {
  before?.();
  const root = machine.repository('app', files);
  await shell(root, install);
  after?.(root);
  return { root, start: commit(root) };
}

const outcomeOf = async (clone, check) => {
  const { green, output } = await runIn(clone, check);
  return green ? 'green' : `red: ${output}`;
};

async function prepared(root, at, purpose) {
  const clone = await machine.clone(root, {}, { run: 'run', purpose });
  await clone.fetch();
  await clone.moveTo(at);
  const { failure, warnings, ran } = await equipped(clone, purpose === 'fresh' ? { only: ['go.work'] } : {});
  expect({ failure, warnings, status: git(clone.workdir, 'status', '-s') }).toEqual({
    failure: null,
    warnings: [],
    status: '',
  });
  return { clone, ran };
}

test.for(Object.keys(PROJECTS))('%s', { timeout: 600_000 }, async (name) => {
  const { check, source, adding, installs = 0 } = PROJECTS[name];
  const { root, start } = await setUp(PROJECTS[name]);
  const before = contentsOf(dirname(root));
  const { clone: work, ran } = await prepared(root, start, 'work');
  expect([await outcomeOf(work, check), ran.length]).toEqual(['green', installs]);
  const rehearsed = [{ command: check, isSuite: true, green: true, output: '', failed: null }];
  expect(await findMismatch(work, start, rehearsed, (place, _name, command) => runIn(place, command))).toBeNull();

  write(work.workdir, { [source]: `${read(root, source).replace('42', '41')}\n` });
  expect([(await equipped(work)).ran, await outcomeOf(work, check)]).toEqual([[], expect.stringMatching(/^red/)]);

  if (source.endsWith('.py')) {
    await work.moveTo(start);
    expect(await outcomeOf(work, `rm ${dirname(source)}/part.py; ${check}`)).toMatch(/^red/);
  }
  if (adding) {
    await work.moveTo(start);
    expect(await outcomeOf(work, `set -e; ${adding}`)).toBe('green');
    const added = commit(work.workdir);
    await work.publish(added, 'refs/ralph/run/added');
    for (const purpose of ['trial', 'fresh'])
      expect([purpose, await outcomeOf((await prepared(root, added, purpose)).clone, check)]).toEqual([
        purpose,
        'green',
      ]);
  }
  expect(contentsOf(dirname(root))).toEqual(before);
});

test("pnpm's packages share no file with the person's store", async () => {
  const { root, start } = await setUp(PROJECTS.pnpm);
  for (const purpose of ['work', 'fresh']) {
    const { clone } = await prepared(root, start, purpose);
    expect(statSync(join(clone.workdir, 'node_modules/semver/index.js')).nlink).toBe(1);
  }
});
