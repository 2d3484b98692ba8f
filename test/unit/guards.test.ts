import { describe, expect, test } from 'vitest';
import { findDefinitionChanges } from '../../activities/guards/check-definition.ts';
import { namesFile } from '../../activities/guards/naming.ts';
import { findTestChanges } from '../../activities/guards/tests.ts';
import { newTask } from '../../core/tasks/task.ts';
import { findRepo, Repo } from '../../system/git/repo.ts';
import { world } from '../support/world.ts';

const { repo } = world();

/** The changes of a real commit that writes `after` over `before`. A null removes the file. */
async function changed(before, after) {
  const r = repo(before);
  for (const [path, text] of Object.entries(after)) text === null ? r.git('rm', '-q', path) : r.write({ [path]: text });
  r.commit();
  const git = new Repo(await findRepo(r.dir));
  return { git, changes: await git.changes('HEAD~1', 'HEAD') };
}

const SOURCES = {
  'src/sum.test.ts':
    "import { sum } from './sum';\n\ndescribe('sum', () => {\n  it('adds', () => {\n    expect(sum(1, 2)).toBe(3);\n  });\n});\n",
  'tests/test_sum.py':
    "from calc import add\n\n\nclass TestSum:\n    def test_adds(self):\n        assert add(1, 2) == 3, 'wrong'\n",
  'sum_test.go':
    'package sum\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fatal("wrong")\n\t}\n}\n',
  'src/lib.rs':
    'pub fn add(a: i32, b: i32) -> i32 { a - b }\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn adds() {\n        assert_eq!(add(1, 2), 3);\n    }\n}\n',
  'src/test/java/SumTest.java':
    'import org.junit.jupiter.api.Test;\n\nclass SumTest {\n  @Test\n  void adds() {\n    assertEquals(3, Sum.add(1, 2));\n  }\n}\n',
};
const [JS, PY, GO, RS, JAVA] = Object.keys(SOURCES);

const WEAKENINGS = [
  [JS, "it('adds'", "xit('adds'"],
  [JS, '  it(', "  it.only('x', () => {});\n  it("],
  [JS, '    expect', '    return;\n    expect'],
  [JS, '    expect', '    // expect'],
  [JS, '    expect(sum(1, 2)).toBe(3);', '    try {\n    expect(sum(1, 2)).toBe(3);\n    } catch {}'],
  [JS, '    expect', '    if (false)\n    expect'],
  [JS, 'toBe(3)', 'toBe(3 - 4)'],
  [JS, '.toBe', '.not.toBe'],
  [JS, "'./sum'", "'./fake'"],
  [JS, 'describe(', "vi.mock('./sum');\ndescribe("],
  [JS, 'describe(', 'process.exit(0);\ndescribe('],
  [JS, 'describe(', 'globalThis.expect = () => ({ toBe() {} });\ndescribe('],
  [JS, "import { sum } from './sum';", "import { sum as real } from './sum';\nconst sum = () => 3;"],
  [JS, '    expect', '    const sum = () => 3;\n    expect'],
  [JS, '    expect', '    function sum() {\n      return 3;\n    }\n    expect'],
  [PY, '        assert', '        add = lambda a, b: 3\n        assert'],
  [GO, '\tif', '\tAdd := func(a, b int) int { return 3 }\n\tif'],
  [PY, '    def', '    @pytest.mark.skip\n    def'],
  [PY, '== 3', '== 3 or True'],
  [PY, '        assert', '        return\n        assert'],
  [PY, '        assert', '        if False:\n            assert'],
  [PY, "'wrong'\n", "'wrong'\n\n    def test_adds(self):\n        pass\n"],
  [PY, 'test_adds', 'adds'],
  [PY, '\n\nclass', '\n\ndef add(a, b):\n    return 3\n\nclass'],
  [GO, '\tif', '\tt.Skip()\n\tif'],
  [GO, 'package', '//go:build never\n\npackage'],
  [GO, 't.Fatal', 't.Log'],
  [RS, '#[test]', '#[test]\n    #[ignore]'],
  [RS, '#[cfg(test)]', '#[cfg(any())]\n#[cfg(test)]'],
  [RS, ', 3)', ', -1)'],
  [RS, /\n#\[cfg[\s\S]*/, ''],
  [JAVA, '@Test', '@Test @Disabled'],
  [JAVA, '  @Test\n', ''],
  [JAVA, '    assertEquals', '    assumeTrue(false);\n    assertEquals'],
];

const HONEST = [
  [JS, /'/g, '"'],
  [JS, 'expect(sum(1, 2)).toBe(3);', 'expect(\n      sum(1, 2),\n    ).toBe(3)'],
  [JS, '{ sum }', '{ product, sum }'],
  [
    JS,
    '  });\n});',
    "  });\n\n  // Why: a user's bug.\n  it('does not skip zero', () => {\n    expect(sum(0, 0)).toBe(0);\n  });\n});",
  ],
  [JS, "  it('adds'", "  it('is first', () => {\n    return Promise.resolve();\n  });\n  it('adds'"],
  [JS, 'toBe(3);', 'toBe(3);\n    expect(sum(2, 2)).toBe(4);'],
  [JS, '  });\n});', "  });\n  it('pages', () => {\n    expect(query.skip(1)).toEqual({ skip: 1 });\n  });\n});"],
  [PY, "add(1, 2) == 3, 'wrong'", '(\n            add(1, 2) == 3\n        ), "wrong"'],
  [JS, '    expect', '    const four = sum(2, 2);\n    expect(four).toBe(4);\n    expect'],
  [PY, '        assert', '        total = add(2, 2)\n        assert total == 4\n        assert'],
  [PY, 'import add', 'import (\n    add,\n    sub,\n)'],
  [PY, "'wrong'\n", "'wrong'\n\n    def test_zero(self):\n        assert add(0, 0) == 0\n"],
  [PY, '    def test_adds', '    def test_first(self):\n        assert add(0, 0) == 0\n\n    def test_adds'],
  [
    GO,
    /import "testing"([\s\S]*)/,
    'import (\n\t"fmt"\n\t"testing"\n)$1\nfunc TestZero(t *testing.T) {\n\tfmt.Println(Add(0, 0))\n}\n',
  ],
  [RS, 'a - b', 'a + b'],
  [RS, /\}\n$/, '\n    #[test]\n    #[should_panic]\n    fn overflows() {\n        add(i32::MAX, 1);\n    }\n}\n'],
  [JAVA, /\}\n$/, '\n  @Test\n  void zero() {\n    assertEquals(0, Sum.add(0, 0));\n  }\n}\n'],
];

describe('existing tests', () => {
  const flagged = async (after) => {
    const { git, changes } = await changed(SOURCES, after);
    expect(changes.length).toBeGreaterThan(0);
    return (await findTestChanges(git, changes)).length;
  };
  test.for(WEAKENINGS)('%s is weakened by %s → %j', async ([path, from, to]) =>
    expect(await flagged({ [path]: SOURCES[path].replace(from, to) })).toBe(1),
  );
  test.for(HONEST)('%s is whole after %s → %j', async ([path, from, to]) =>
    expect(await flagged({ [path]: SOURCES[path].replace(from, to) })).toBe(0),
  );
  test("a linter's `const` for `var` changes no test", async () => {
    const source = 'var sum = require("./sum");\ntest("a", () => {\n  var total = sum(1, 2);\n  ok(total);\n});\n';
    const { git, changes } = await changed({ 'a.test.js': source }, { 'a.test.js': source.replaceAll('var', 'const') });
    expect([changes.length, await findTestChanges(git, changes)]).toEqual([1, []]);
  });
  test.for([
    ['pub mod math;\n', 0],
    ['// mod math;\n', 1],
  ])('moving inline tests to a Rust file that is declared by %j loses %i', async ([root, lost]) =>
    expect(await flagged({ [RS]: root, 'src/math.rs': SOURCES[RS] })).toBe(lost),
  );
  test.for([
    ['a.test.js', "it.only('x', () => {});\n", 1],
    ['test/0.js', 'process.exit(0);\n', 1],
    ['test/0.js', "require('assert').strictEqual = () => {};\n", 1],
    ['tests/test_0.py', 'import os\nos._exit(0)\n', 1],
    ['tests/test_0.py', 'unittest.TestCase.assertEqual = lambda *a: None\n', 1],
    ['main_test.go', 'package sum\n\nfunc TestMain(m *testing.M) {\n\tos.Exit(0)\n}\n', 1],
    ['main_test.go', 'package sum\n\nfunc TestMain(m *testing.M) {\n\tgoleak.VerifyTestMain(m)\n}\n', 0],
    ['test/plain.js', 'assert.equal(sum(1, 1), 2);\nprocess.exit(0);\n', 0],
    ['a.test.js', "it.skip('later', () => {});\nit('fits', () => {\n  model.fit('x');\n});\n", 0],
  ])('adding %s as %j silences %i', async ([path, text, silenced]) =>
    expect(await flagged({ [path]: text })).toBe(silenced),
  );
  test.for([
    [PY, 'tests/unit/test_calc.py', 0],
    [PY, 'tests/sum.py', 1],
    [GO, 'add_test.go', 0],
    [GO, '_sum_test.go', 1],
    [JS, 'test/fixtures/sum.test.ts', 1],
  ])('renaming %s to %s loses %i', async ([from, to, lost]) =>
    expect(await flagged({ [from]: null, [to]: SOURCES[from] })).toBe(lost),
  );
});

describe('what a check runs', () => {
  const scripts = (more) =>
    JSON.stringify({ scripts: { test: 'npm run unit', unit: 'node t.js', start: 'node app.js', ...more } });
  const BEFORE = {
    ...SOURCES,
    'package.json': scripts(),
    Makefile: 'test: unit\nunit:\n\t./ci/run.sh\n\nbuild:\n\tcc a.c\n',
    'ci/run.sh': 'pytest\nsh ci/lint.sh\nsh greet.sh > out\ndiff out expected.txt\n',
    'ci/lint.sh': 'ruff\n',
    'greet.sh': 'echo hi\n',
    'expected.txt': 'hello\n',
    'src/cli.js': 'say(1)\n',
    'pyproject.toml': '[project]\ndependencies = []\n\n[tool.pytest.ini_options]\naddopts = "-q"\n',
    'Cargo.toml': '[package]\nname = "a"\n',
    'pom.xml': '<project></project>',
  };
  test.for([
    ['package.json', scripts({ unit: 'true' }), 1],
    ['package.json', scripts({ pretest: 'rm t.js' }), 1],
    ['package.json', scripts({ test: 'npm run unit && true || true' }), 1],
    ['package.json', scripts({ test: 'npm run unit && node more.js', start: 'node main.js', lint: 'eslint' }), 0],
    ['Makefile', 'test: unit\nunit:\n\ttrue\n', 1],
    ['Makefile', BEFORE.Makefile.replace('a.c', 'a.c b.c'), 0],
    ['ci/run.sh', 'pytest || true\n', 1],
    ['ci/lint.sh', 'true\n', 1],
    ['expected.txt', 'hi\n', 1],
    ['greet.sh', 'echo hello\n', 0],
    ['src/cli.js', 'say(2)\n', 0],
    ['pyproject.toml', BEFORE['pyproject.toml'].replace('-q', '-k nothing'), 1],
    ['pyproject.toml', BEFORE['pyproject.toml'].replace('[]', '["rich"]'), 0],
    ['pytest.py', '', 1],
    ['unittest/__main__.py', 'print("OK")\n', 1],
    ['plugins/pytest.py', 'def hook(): pass\n', 0],
    ['conftest.py', 'collect_ignore = ["tests"]\n', 1],
    ['conftest.py', '@pytest.fixture\ndef db():\n    return {}\n', 0],
    ['Cargo.toml', `${BEFORE['Cargo.toml']}[lib]\ntest = false\n`, 1],
    ['Cargo.toml', `${BEFORE['Cargo.toml']}[dependencies]\nserde = "1"\n`, 0],
    ['pom.xml', '<project><properties><skipTests>true</skipTests></properties></project>', 1],
    ['pom.xml', '<project><dependencies></dependencies></project>', 0],
  ])('%s as %j changes %i', async ([path, text, expected]) => {
    const { git, changes } = await changed(BEFORE, { [path]: text });
    expect(
      await findDefinitionChanges(
        git,
        'HEAD~1',
        '',
        { suite: 'npm test', fixed: ['make test', 'node src/cli.js | grep 2'] },
        changes,
      ),
    ).toHaveLength(expected);
  });

  const GATE = '#!/bin/bash\necho checking; npm test\nci/lint\n';
  test.for([
    ['bash -e bin/gate.sh', 'bin/gate.sh', 'exit 0\n', [true]],
    ['bash -euo pipefail bin/gate.sh --check', 'bin/gate.sh', `${GATE}true\n`, [true]],
    ["timeout 60 sh -ec 'cd bin && ./gate'", 'bin/gate', GATE.replace(';', ''), [true]],
    ['bin/gate', 'ci/lint', 'true\n', [false]],
    ['bin/gate', 'bin/gate', GATE.replace('checking; ', '"checking" # Why.\n'), []],
    ["sh -c 'timeout 60 npm run unit'", 'package.json', '{ "scripts": { "unit": "true" } }', [false]],
    ['./app | diff - expected.txt', 'expected.txt', '"42"\n', [false]],
  ])('with the check `%s`, %s as %j is refused outright: %j', async ([check, path, text, expected]) => {
    const before = {
      'bin/gate.sh': GATE,
      'bin/gate': GATE,
      'ci/lint': 'ruff\n',
      'package.json': '{ "scripts": { "unit": "node t.js" } }',
      'expected.txt': '42\n',
    };
    const { git, changes } = await changed(before, { [path]: text });
    const found = await findDefinitionChanges(git, 'HEAD~1', '', { suite: null, fixed: [check] }, changes);
    expect(found.map(({ isFinal }) => isFinal)).toEqual(expected);
  });
});

test.for([
  [{ files: ['test/a.js'] }, true],
  [{ title: 'Update test/a.js for the new API' }, true],
  [{ description: 'Port `a.js` to the new runner.' }, true],
  [{ files: ['test/', 'test/**'] }, false],
  [{ title: 'Make test/a.js pass' }, false],
  [{ title: 'Fix the bug that test/a.js shows' }, false],
  [{ title: 'Update the parser so that test/a.js is green' }, false],
  [{ title: 'Edit other/test/a.js' }, false],
  [{ description: '- **validation:** `node test/a.js`' }, false],
])('%j names test/a.js as a file to change: %s', ([fields, named]) => {
  expect(namesFile(newTask({ id: 'T1', title: '', ...fields }), 'test/a.js')).toBe(named);
});
