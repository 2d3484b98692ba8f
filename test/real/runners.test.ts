import { mkdtempSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { plainText } from '../../core/text.ts';
import { readTests, reportingEnv, withoutNoise } from '../../project/runners/index.ts';
import { withoutProgress } from '../../project/runners/progress.ts';
import { textBehind } from '../../project/survey/behind.ts';
import { findRepo, Repo } from '../../system/git/repo.ts';
import { installAgents, MODULES } from '../support/agents.ts';
import { hasTools, TOOLCHAIN_ENV } from '../support/toolchains.ts';
import { plan, world } from '../support/world.ts';

// Each real runner, on a test that passes, one that fails and one that is skipped. `.ci/run` installs them. Node.js 22
// and 24 are the programs `node22` and `node24`.

const { repo, env: bare } = world();
beforeAll(installAgents);

function run(files, command) {
  const r = repo({ '.gitignore': 'node_modules\n', ...files });
  symlinkSync(MODULES, join(r.dir, 'node_modules'));
  return runIn(r, command);
}

async function runIn(r, command, more = {}) {
  const reports = mkdtempSync(join(r.out, 'reports with a space '));
  const env = { ...bare, ...TOOLCHAIN_ENV, CI: 'true', GRADLE_OPTS: '-Dorg.gradle.daemon=false', ...more };
  const about = { text: textBehind(command, r.dir), workdir: r.dir, reports };
  const [output, startedAt] = [join(r.out, 'output'), Date.now()];
  const { exitCode } = await execa('sh', ['-c', `{ ${command}; } > '${output}' 2>&1`], {
    cwd: r.dir,
    env: { ...env, ...reportingEnv({ ...about, env }) },
    extendEnv: false,
    reject: false,
    stdin: 'ignore',
  });
  const tests = await readTests({
    ...about,
    output,
    startedAt,
    repo: new Repo(await findRepo(r.dir)),
    runsTests: true,
  });
  const shown = withoutNoise(withoutProgress(plainText(r.noted('output'))));
  return { exitCode, tests, shown, output: r.noted('output').slice(-3000) };
}

const script = (command) => ({ 'package.json': JSON.stringify({ scripts: { test: `true && ${command}` } }) });
const javascript = (imports) =>
  `${imports}\ndescribe('sums', () => {\n  it('adds # up', () => {});\n  it('fails', () => { throw new Error('ok 9 - no'); });\n  it.skip('waits', () => {});\n});\n`;
const NODE = {
  'a.test.js': javascript("const { describe, it } = require('node:test');"),
  'b.test.js': 'not JavaScript',
};
const PYTEST = {
  'tests/test_a.py':
    'import pytest\nclass TestSums:\n    @pytest.mark.parametrize("x", ["a - b"])\n    def test_adds(self, x): pass\ndef test_fails(): assert 0\n@pytest.mark.skip\ndef test_waits(): pass\n',
};
const goTests = (body) => ({
  'go.mod': 'module m\n\ngo 1.20\n',
  'a/a_test.go': `package a\nimport "testing"\n${body}\n`,
});
const GO = {
  ...goTests(
    'func TestSums(t *testing.T) { t.Run("adds", func(*testing.T) {}); t.Run("fails", func(t *testing.T) { t.Fail() }) }\nfunc TestWaits(t *testing.T) { t.Skip() }',
  ),
  'b/b_test.go': 'package b\nvar x int = ""\n',
};
const crate = (code) => ({
  'Cargo.toml': '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n',
  'src/lib.rs': code,
});
const RUST = crate('#[test] fn adds() {}\n#[test] fn fails() { panic!() }\n#[test] #[ignore] fn waits() {}\n');
const JAVA = {
  'src/test/java/SumsTest.java':
    'import org.junit.*;\npublic class SumsTest { @Test public void adds() {} @Test public void fails() { Assert.fail(); } @Test @Ignore public void waits() {} }\n',
};
const POM =
  '<project><modelVersion>4.0.0</modelVersion><groupId>m</groupId><artifactId>m</artifactId><version>1</version><properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties><dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies></project>';
const inFile = { passed: ['a.test.js > sums > adds # up'], failed: ['a.test.js > sums > fails'] };
const IDS = { passed: ['tests/test_a.py::TestSums::test_adds[a - b]'], failed: ['tests/test_a.py::test_fails'] };
const NODE_NAMES = { passed: inFile.passed, failed: [...inFile.failed, 'b.test.js (as a whole)'] };
const GO_NAMES = { passed: ['m/a > TestSums/adds'], failed: ['m/a > TestSums/fails', 'm/b (as a whole)'] };
const JAVA_NAMES = { passed: ['SumsTest > adds'], failed: ['SumsTest > fails'] };

test.concurrent.for([
  ...['node', 'node22', 'node24'].map((node) => [`${node} --test`, node, NODE, NODE_NAMES]),
  ['node --test --test-reporter=spec', 'node', NODE, NODE_NAMES],
  ['node24 --test --test-reporter=tap', 'node24', NODE, NODE_NAMES],
  [
    'node24 --test --test-reporter=junit a.test.js > out.xml',
    'node24',
    NODE,
    { passed: ['a.test.js > test > adds # up'], failed: ['a.test.js > test > fails'] },
  ],
  ['npm test', 'jest', { ...script('jest'), 'a.test.js': javascript('') }, inFile],
  ['npm test -- --globals', 'vitest', { ...script('vitest'), 'a.test.js': javascript('') }, inFile],
  ['npm test -- -R dot', 'mocha', { ...script('mocha a.test.js'), 'a.test.js': javascript('') }, inFile],
  [
    'npx playwright test',
    'playwright',
    { 'a.test.js': javascript("const { test: it } = require('@playwright/test'); const { describe } = it;") },
    inFile,
  ],
  [
    'tape a.js',
    'tape',
    {
      'a.js':
        "const test = require('tape');\ntest('adds', (t) => { t.pass(); t.end(); });\ntest('fails', (t) => { t.pass(); t.fail(); t.end(); });\n",
    },
    { passed: ['adds'], failed: ['fails'] },
  ],
  ...['pytest', 'pytest -q', 'pytest -q -n 2', 'pytest -ra', 'pytest -k adds && pytest -k fails'].map((command) => [
    command,
    'pytest',
    PYTEST,
    IDS,
  ]),
  [
    'python3 -m unittest',
    'python3',
    {
      'test_a.py':
        'import unittest\nclass Sums(unittest.TestCase):\n    def test_adds(self): pass\n    def test_fails(self):\n        with self.subTest(1): self.fail()\n    @unittest.skip("")\n    def test_waits(self): pass\n',
    },
    { passed: ['test_a.Sums.test_adds'], failed: ['test_a.Sums.test_fails'] },
  ],
  ['go list ./... && go test ./...', 'go', GO, GO_NAMES],
  ['go test -json ./...', 'go', GO, GO_NAMES],
  ['cargo test', 'cargo', RUST, { passed: ['m > adds'], failed: ['m > fails'] }],
  ['cargo nextest run', 'cargo-nextest', RUST, { passed: ['m > adds'], failed: ['m > fails'] }],
  ['mvn -B -q test', 'mvn', { ...JAVA, 'pom.xml': POM }, JAVA_NAMES],
  [
    'gradle test',
    'gradle',
    {
      ...JAVA,
      'src/test/java/FlakyTest.java':
        'public class FlakyTest { @org.junit.Test public void recovers() throws Exception { assert !new java.io.File("build/tried").createNewFile(); } }\n',
      'build.gradle': `buildscript { repositories { mavenCentral(); gradlePluginPortal() }; dependencies { classpath 'org.gradle:test-retry-gradle-plugin:1.6.2' } }
apply plugin: 'java'
apply plugin: 'org.gradle.test-retry'
repositories { mavenCentral() }
dependencies { testImplementation 'junit:junit:4.13.2' }
test { retry { maxRetries = 2 } }
`,
    },
    { ...JAVA_NAMES, passed: [...JAVA_NAMES.passed, 'FlakyTest > recovers'] },
  ],
  [
    'node --test --test-reporter=junit a.test.js > out.xml',
    'node',
    NODE,
    { passed: ['test > adds # up'], failed: ['test > fails'] },
  ],
])('`%s` with %s names each test', async ([command, tool, files, expected], { skip }) => {
  skip(!hasTools([tool]), `needs ${tool}`);
  const { exitCode, tests, output } = await run(files, command);
  const sorted = ({ passed, failed }) => ({ passed: passed.toSorted(), failed: failed.toSorted() });
  expect({ isRed: exitCode !== 0, ...(tests && sorted(tests)) }, output).toEqual({ isRed: true, ...sorted(expected) });
});

test.concurrent.for([
  ...['node', 'node22', 'node24'].map((node) => [
    `${node} --test --test-name-pattern nope`,
    node,
    { 'a.test.js': '// todo', 'b.test.js': NODE['a.test.js'] },
    [],
  ]),
  ['go test -json -run Nope ./...', 'go', goTests('func TestA(*testing.T) {}'), []],
  ['go test ./...', 'go', goTests('func TestA(t *testing.T) { t.Skip() }'), []],
  ['go test ./... && cargo test', 'cargo', { ...goTests('func TestA(*testing.T) {}'), ...crate('') }, ['m/a > TestA']],
])('`%s` counts only tests that ran', async ([command, tool, files, passed], { skip }) => {
  skip(!hasTools([tool]), `needs ${tool}`);
  const { exitCode, tests, output } = await run(files, command);
  expect({ exitCode, tests }, output).toEqual({ exitCode: 0, tests: { passed, failed: [] } });
});

const works = (body = '') => `require('node:test')('works', () => { ${body} });\n`;

test.concurrent.for(['node', 'node24'])(
  '`%s --test` tells two files with one name of a test apart',
  async (node, { skip }) => {
    skip(!hasTools([node]), `needs ${node}`);
    // Neither a process nor a thread that a test starts is a file of tests, and the first file is the last to end.
    const starts =
      "require('child_process').execSync('node c.js', { stdio: 'inherit' }); new (require('worker_threads').Worker)('./c.js');";
    const files = { 'a.test.js': works(starts), 'b #.test.js': works('throw 1'), 'c.js': '' };
    const { tests, shown, output } = await run(files, `${node} --test --test-concurrency=2`);
    expect(tests, output).toEqual({ passed: ['a.test.js > works'], failed: ['b #.test.js > works'] });
    expect(shown).not.toContain('ralph-test-file');
  },
);

test('the output of node:test is as it was where it goes into a pipe', async () => {
  const { tests, output } = await run({ 'a.test.js': works() }, 'node --test | cat');
  expect([tests.passed, output.includes('a.test.js')]).toEqual([['works'], false]);
});

const many = (line) => Array.from({ length: 400 }, (_, index) => line(`passing_number_${index}`)).join('\n');
const LONG = `it('fails', () => { throw new Error('the cause'); });\n\n\n\n${many((name) => `it('${name}', () => {});`)}`;
const LONG_NODE = { 'a.test.js': `const { it } = require('node:test');\n${LONG}` };
const LONG_PYTHON = {
  'test_a.py': `import unittest\nclass T(unittest.TestCase):\n  def test_fails(self): self.fail('the cause')\n${many((name) => `  def test_${name}(self): pass`)}\n`,
};

test.concurrent.for([
  ['node --test', LONG_NODE],
  ['node24 --test', LONG_NODE],
  ['jest --verbose', { ...script(''), 'a.test.js': LONG }],
  ['mocha a.test.js', { 'a.test.js': LONG }],
  [
    'tape a.js',
    {
      'a.js': `const it = require('tape');\nit('fails', async (t) => t.fail('the cause'));\n${many((name) => `it('${name}', async (t) => t.pass());`)}`,
    },
  ],
  ['pytest', LONG_PYTHON],
  ['pytest -v', LONG_PYTHON],
  ['python3 -m unittest -v', LONG_PYTHON],
  [
    'go test ./...',
    goTests(
      `func TestFails(t *testing.T) { t.Run("x", func(t *testing.T) { t.Error("the cause") }) }\n${many((name) => `func Test_${name}(t *testing.T) { t.Run("x", func(t *testing.T) { t.Log("${name}") }) }`)}`,
    ),
  ],
  ['cargo test', crate(`#[test] fn fails() { panic!("the cause") }\n${many((name) => `#[test] fn ${name}() {}`)}`)],
])('what is shown of a red `%s` is its failure, and not its progress', async ([command, files], { skip }) => {
  skip(!hasTools([command.split(' ')[0]]), `needs ${command}`);
  const { shown } = await run(files, command);
  expect(shown.slice(-6000)).toContain('the cause');
  expect(shown).not.toMatch(/passing_number|\.{10}/);
});

test.for([
  ['maxRetries = 2', 'FP', false, ['t'], []],
  ['maxRetries = 2', 'FFF', true, [], ['t']],
  // Two tests with one display name, of which one always fails
  ['maxRetries = 1', 'FPFP', true, [], ['t']],
  ['maxRetries = 1; failOnPassedAfterRetry = true', 'FP', true, [], ['t']],
  ['// set by a plugin', 'FP', false, ['t'], []],
  ['// no retries', 'FP', true, ['t (2)'], ['t']],
])("with `%s`, Gradle's tries %s are read as the build saw them", async ([setting, tries, isRed, passed, failed]) => {
  const cases = [...tries].map((one) => `<testcase name="t">${one === 'F' ? '<failure/>' : ''}</testcase>`).join('');
  const gradlew = `mkdir -p build/test-results; echo '<testsuite>${cases}</testsuite>' > build/test-results/t.xml\n${isRed ? "echo '> Task :test FAILED'" : ''}`;
  const { tests } = await run({ 'build.gradle': setting, gradlew }, 'sh gradlew test');
  expect(tests).toEqual({ passed, failed });
});

test('a report that is cut short is no result', async () => {
  const { tests } = await run(NODE, 'node --test --test-reporter=junit a.test.js | head -c 200 > out.xml');
  expect(tests).toBeNull();
});

const SUBTESTS = {
  'test_a.py': `import unittest
class T(unittest.TestCase):
    def test_banner(self): self.fail("a\\n=== b ===\\nc")
    def test_values(self):
        for x in (0, 1):
            with self.subTest(x=x): self.assertEqual(x, 0)
    def test_brackets(self):
        with self.subTest("a) b::c [d] - e", y="q) r"): self.fail("x - y::z")
    def test_lines(self):
        with self.subTest("a\\nb"): self.fail()
    def test_passes(self):
        with self.subTest(1): pass
`,
  'test_b.py':
    'import unittest\nclass T(unittest.TestCase):\n    def test_long(self):\n        with self.subTest("a" * 5000): self.fail()\n',
};

test.concurrent.for([
  ['pytest', ['test_b.py::T::test_long']],
  ['pytest -q -n 2', ['test_b.py::T::test_long']],
  ['pytest test_a.py --junitxml=own.xml', []],
  ['pytest test_a.py -rfp --junitxml=own.xml', []],
])('with `%s`, a test fails if one of its subtests does', async ([command, more], { skip }) => {
  skip(!hasTools(['pytest']), 'needs pytest');
  const { tests, output } = await run(SUBTESTS, command);
  expect({ passed: tests.passed, failed: tests.failed.toSorted() }, output).toEqual({
    passed: ['test_a.py::T::test_passes'],
    failed: [...['banner', 'brackets', 'lines', 'values'].map((name) => `test_a.py::T::test_${name}`), ...more],
  });
});

test.concurrent.for(['go test ./...', 'go test ./... | grep ^ok', 'GOFLAGS=-mod=mod go test ./...'])(
  '`%s` sees a change to a file that only a child process reads',
  async (command, { skip }) => {
    skip(!hasTools(['go']), 'needs go');
    const r = repo({
      'go.mod': 'module m\n\ngo 1.20\n',
      'main.sh': 'exit 0\n',
      'a/a_test.go':
        'package a\nimport ("os/exec"; "testing")\nfunc TestRuns(t *testing.T) { if exec.Command("/bin/sh", "../main.sh").Run() != nil { t.Fail() } }\n',
    });
    // Go caches no result that depends on a file of the last two seconds.
    for (const path of ['a', 'a/a_test.go']) utimesSync(join(r.dir, path), 1, 1);
    const before = await runIn(r, command);
    r.write({ 'main.sh': 'exit 1\n' });
    const after = await runIn(r, command);
    expect([before.exitCode, after.exitCode], after.output).toEqual([0, 1]);
  },
);

test.concurrent.for(['variable', 'go env -w'])("Go keeps the user's flags from a %s", async (source, { skip }) => {
  skip(!hasTools(['go']), 'needs go');
  const r = repo({
    'go.mod': 'module m\n\ngo 1.20\n',
    'a_test.go': '//go:build mine\n\npackage a\nimport "testing"\nfunc TestA(*testing.T) {}\n',
  });
  const flags = '-tags=mine -count=2';
  const env = { HOME: r.out, XDG_CONFIG_HOME: '', GOFLAGS: source === 'variable' ? flags : '' };
  if (source !== 'variable') await runIn(r, `go env -w GOFLAGS='${flags}'`, env);
  const { tests, output } = await runIn(r, 'go test ./...', env);
  expect(tests, output).toEqual({ passed: ['m > TestA', 'm > TestA (2)'], failed: [] });
});

test('the retry after a red pytest suite is told the failure, and not the dots', async ({ skip }) => {
  skip(!hasTools(['pytest']), 'needs pytest');
  const tests = `import os, pytest
@pytest.mark.parametrize('n', range(500))
def test_counts(n): pass
def test_holds(): assert not os.path.exists('broken'), 'the cause'
`;
  const r = repo({ 'test_a.py': tests, 'PLAN.md': plan(1) });
  const script = 'work; if [ $nth = 1 ]; then touch broken; else rm broken; fi';
  const result = await r.run(script, '--test-cmd', 'pytest', '--review', 'off', '--prove', 'off');
  expect(result, result.log).toMatchObject({ state: 'done', iterations: 2 });
  expect(r.prompts()[1]).toContain('AssertionError: the cause');
  expect(r.prompts()[1]).not.toMatch(/\.{10}|test_counts/);
});
