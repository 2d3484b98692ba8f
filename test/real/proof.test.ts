import { join } from 'node:path';
import { expect, test } from 'vitest';
import { hasTools, TOOLCHAIN_ENV } from '../support/toolchains.ts';
import { ROOT, world, writeFiles } from '../support/world.ts';

// In each language the work adds `twice`, which its test asserts, and `idle`, which nothing does. Without the change the
// test does not load or compile, so only the mutants tell the two apart.

const { repo } = world();
const FLAGS = ['--gates', 'none', '--fresh-checkout', 'off', '--max-iterations', '1'];
const POM =
  '<project><modelVersion>4.0.0</modelVersion><groupId>m</groupId><artifactId>m</artifactId><version>1</version><properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties><dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies></project>';
const nodeTest = (imports, name, body) =>
  `import assert from 'node:assert';\nimport test from 'node:test';\n${imports}\ntest('${name}', () => { ${body} });\n`;
const junit = (name, method, body) => `public class ${name} { @org.junit.Test public void ${method}() { ${body} } }\n`;
const goTest = (name, body) => `package m\n\nimport "testing"\n\nfunc ${name}(t *testing.T) { ${body} }\n`;

const PROJECTS = [
  {
    language: 'JavaScript',
    tool: 'node',
    command: 'node --test',
    old: { 'sums.mjs': 'export const one = 1;\n', 'test/old.test.mjs': nodeTest('', 'holds', '') },
    work: {
      'sums.mjs': 'export const one = 1;\nexport const twice = (n) => n * 2;\nexport function idle() { return 1; }\n',
      'test/new.test.mjs': nodeTest("import { twice } from '../sums.mjs';", 'doubles', 'assert.equal(twice(2), 4);'),
    },
  },
  {
    language: 'TypeScript',
    tool: 'node',
    command: `'${ROOT}node_modules/.bin/tsc' -p . && node --test dist/*.test.js`,
    old: {
      '.gitignore': 'dist\n',
      'tsconfig.json': JSON.stringify({
        compilerOptions: {
          ...{ strict: true, noUnusedParameters: true, allowUnreachableCode: false, skipLibCheck: true },
          ...{ module: 'nodenext', outDir: 'dist', types: ['node'], typeRoots: [`${ROOT}node_modules/@types`] },
        },
      }),
      'old.test.ts': nodeTest('', 'holds', 'assert.ok(1);'),
    },
    work: {
      'sums.ts':
        'export const twice = (n: number) => n * 2;\nexport function idle(n: number): string { return String(n); }\n',
      'new.test.ts': nodeTest("import { twice } from './sums';", 'doubles', 'assert.equal(twice(2), 4);'),
    },
  },
  {
    language: 'Python',
    tool: 'pytest',
    command: 'pytest -q',
    old: { 'sums.py': 'ONE = 1\n', 'test_old.py': 'def test_holds(): pass\n' },
    work: {
      'sums.py': 'ONE = 1\n\ndef twice(n):\n    """Doubles."""\n    return n * 2\n\ndef idle(): return 1\n',
      'test_new.py': 'from sums import twice\n\ndef test_doubles():\n    assert twice(2) == 4\n',
    },
  },
  {
    language: 'Go',
    tool: 'go',
    command: 'go test ./...',
    old: { 'go.mod': 'module m\n\ngo 1.20\n', 'sums.go': 'package m\n', 'old_test.go': goTest('TestHolds', '') },
    work: {
      'sums.go':
        'package m\n\nimport "strconv"\n\nfunc twice(n int) int { return n * 2 }\n\nfunc idle(s string) (int, error) {\n\treturn strconv.Atoi(s)\n}\n',
      'new_test.go': goTest('TestDoubles', 'if twice(2) != 4 { t.Error("not doubled") }'),
    },
  },
  {
    language: 'Rust',
    tool: 'cargo',
    command: 'cargo test --lib',
    old: {
      '.gitignore': 'target\nCargo.lock\n',
      'Cargo.toml': '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n',
      'src/lib.rs': '#[test]\nfn holds() {}\n',
    },
    work: {
      'src/lib.rs': 'pub mod sums;\n#[test]\nfn holds() {}\n',
      'src/sums.rs':
        'pub fn twice(n: i32) -> i32 { n * 2 }\npub fn idle() -> Result<u8, String> { Ok(1) }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn doubles() { assert_eq!(super::twice(2), 4); }\n}\n',
    },
  },
  {
    language: 'Java',
    tool: 'mvn',
    command: 'mvn -B -q test',
    old: { '.gitignore': 'target\n', 'pom.xml': POM, 'src/test/java/OldTest.java': junit('OldTest', 'holds', '') },
    work: {
      'src/main/java/Sums.java':
        'class Sums {\n  static int twice(int n) { return n * 2; }\n  static String idle() { return ""; }\n}\n',
      'src/test/java/NewTest.java': junit('NewTest', 'doubles', 'org.junit.Assert.assertEquals(4, Sums.twice(2));'),
    },
  },
];

test.concurrent.for(PROJECTS)(
  'in $language, a mutant tells a tested function from an untested one',
  async ({ tool, command, old, work }, { skip }) => {
    skip(!hasTools([tool]), `needs ${tool}`);
    const r = repo({ ...old, 'PLAN.md': '- [ ] Double\n' });
    Object.assign(r.env, TOOLCHAIN_ENV);
    writeFiles(join(r.out, 'work'), work);
    const result = await r.run('cp -R "$OUT/work/." .', '--test-cmd', command, ...FLAGS);
    expect(result.tasks[0], result.log).toMatchObject({
      evidence: 'proven',
      proof: { how: 'mutant', tests: [expect.stringMatching(/doubles$/i)], untested: [expect.stringMatching(/idle$/)] },
    });
    expect(result.attention).toContainEqual({
      kind: 'weak-evidence',
      text: expect.stringMatching(/is proven, but no test fails .*idle$/),
    });
    expect(r.calls('review')[0].prompt).toMatch(/function is emptied:\s+- .*doubles[^`]+```[^`]*doubles/i);
  },
);

test.concurrent('a rename in Go is proven by a mutant, and not by the compiler', async ({ skip }) => {
  skip(!hasTools(['go']), 'needs go');
  const filesWith = (name) => ({
    'sums.go': `package m\n\nfunc ${name}(n int) int { return n * 2 }\n`,
    'sums_test.go': goTest('TestDoubles', `if ${name}(2) != 4 { t.Error("not doubled") }`),
  });
  const plan = '- [ ] Rename double to twice, and update `sums_test.go`\n';
  const r = repo({ ...filesWith('double'), 'go.mod': 'module m\n\ngo 1.20\n', 'PLAN.md': plan });
  Object.assign(r.env, TOOLCHAIN_ENV);
  writeFiles(join(r.out, 'work'), filesWith('twice'));
  const result = await r.run('cp -R "$OUT/work/." .', '--test-cmd', 'go test ./...', ...FLAGS);
  expect(result.tasks[0].proof, result.log).toEqual({
    how: 'mutant',
    tests: [expect.stringMatching(/TestDoubles$/)],
    untested: [],
  });
});
