// Two consecutive releases of a package from npm or PyPI, taken apart into the fix and its tests.
import { execFile } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';

const CACHE = join(tmpdir(), 'ralph-bench-releases');
const TEST = /(^|\/)(tests?\/|test_[^/]*\.py$|tests?\.(js|py)$)/;
const SOURCE = /^(?!(examples?|docs?|bench\w*|tools)\/|setup\.py$).*\.(js|py)$/;
/** What the packages and their tests import. */
const FROM_NPM =
  'tape@5 has-symbols has-tostringtag for-each object-inspect mock-property es-value-fixtures has-bigints safer-buffer iconv-lite@0.5';
const FROM_PYPI = 'pytest';

const exec = promisify(execFile);
const sh = (command, cwd, timeout = 0) =>
  exec('sh', ['-c', command], {
    cwd,
    env: { ...process.env, ...TOOLS },
    timeout,
    killSignal: 'SIGKILL',
    maxBuffer: 2 ** 28,
  });

export const TOOLS = {
  PATH: [join(CACHE, 'venv', 'bin'), join(CACHE, 'node_modules', '.bin'), process.env.PATH].join(delimiter),
  NODE_PATH: join(CACHE, 'node_modules'),
};

export async function installTools() {
  mkdirSync(CACHE, { recursive: true });
  if (!existsSync(join(CACHE, 'venv', 'bin', 'pytest')))
    await sh(
      `npm install --prefix . ${FROM_NPM} && python3 -m venv venv && venv/bin/pip install -q ${FROM_PYPI}`,
      CACHE,
    );
}

async function download(registry, name, version) {
  const folder = join(CACHE, `${name}-${version}`);
  if (!existsSync(join(folder, 'files'))) {
    mkdirSync(folder, { recursive: true });
    const fetch =
      registry === 'npm'
        ? `npm pack ${name}@${version}`
        : `pip download -q --no-deps --no-binary ${name} ${name}==${version}`;
    await sh(
      `${fetch} && mkdir -p unpacked && tar xzf *gz -C unpacked --strip-components 1 && mv unpacked files`,
      folder,
    );
  }
  const root = join(folder, 'files');
  const paths = readdirSync(root, { recursive: true }).filter((path) => statSync(join(root, path)).isFile());
  return Object.fromEntries(paths.map((path) => [path, readFileSync(join(root, path))]));
}

export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

export async function loadFix([registry, name, from, to]) {
  const [old, now] = [await download(registry, name, from), await download(registry, name, to)];
  const changed = Object.entries(now).filter(([path, content]) => !old[path]?.equals(content));
  const isPython = registry === 'pypi';
  const testFolder = Object.keys(old).find((path) => /(^|\/)test_[^/]*\.py$/.test(path));
  return {
    label: `${name} ${to}`,
    old,
    source: Object.fromEntries(changed.filter(([path]) => !TEST.test(path) && SOURCE.test(path))),
    tests: Object.fromEntries(changed.filter(([path]) => TEST.test(path))),
    command: isPython ? "python -m pytest -q -o addopts= -o 'pythonpath=. src'" : "tape 'test/*.js'",
    /** A test file with one test, which is empty or fails. */
    ownTest: (title, fails) =>
      isPython
        ? {
            [join(dirname(testFolder ?? '.'), `test_${title}.py`)]:
              `def test_${title}():\n    ${fails ? 'assert False' : 'pass'}\n`,
          }
        : {
            [`test/${title}.js`]: `require('tape')('${title}', (t) => {\n  t.${fails ? 'fail' : 'pass'}();\n  t.end();\n});\n`,
          },
  };
}

/** Runs the tests on some files, without the engine: `passes`, `fails` or `hangs`. */
export async function outcomeOf({ command }, files) {
  const folder = mkdtempSync(join(tmpdir(), 'ralph-fix-'));
  writeFiles(folder, files);
  const outcome = await sh(`exec ${command}`, folder, 15_000).then(
    () => 'passes',
    ({ killed }) => (killed ? 'hangs' : 'fails'),
  );
  rmSync(folder, { recursive: true, force: true });
  return outcome;
}

/** The fixed source with one comparison reversed, such that a test of the old release fails. */
export async function withAnotherFault(fix) {
  for (const [path, content] of Object.entries(fix.source)) {
    const text = content.toString();
    for (const { 0: operator, index } of [...text.matchAll(/(?<=\bif\b.*)( ===? | is None)/g)].slice(0, 12)) {
      const reversed = operator === ' is None' ? ' is not None' : operator.replace('=', '!');
      const source = { ...fix.source, [path]: text.slice(0, index) + reversed + text.slice(index + operator.length) };
      if ((await outcomeOf(fix, { ...fix.old, ...source })) === 'fails') return source;
    }
  }
  return null;
}
