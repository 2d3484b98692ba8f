import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isSameCode, rustTests, weakening } from '../../activities/guards/test-source.ts';

// Each row is a file's extension, its old text and its new text.

const py = (body) => `def test_a():\n    ${body}\n`;
const js = (body) => `it('a', async () => {\n  ${body}\n});\n`;
const go = (body) => `package a\n\nfunc TestA(t *testing.T) {\n\t${body}\n}\n`;
const rs = (body) => `#[test]\nfn a() {\n    ${body}\n}\n`;
const java = (body) => `class ATest {\n  @Test\n  void a() {\n    ${body}\n  }\n}\n`;
const kt = (body) => `class ATest {\n  @Test\n  fun a() {\n    ${body}\n  }\n}\n`;
const rb = (body) => `class ATest < Minitest::Test\n  def test_a\n    ${body}\n  end\nend\n`;
const php = (body) => `<?php\nclass ATest {\n  public function testA() {\n    ${body}\n  }\n}\n`;
const cs = (body) => `class ATest {\n  [Fact]\n  public void A() {\n    ${body}\n  }\n}\n`;
const cpp = (body) => `TEST(A, B) {\n  ${body}\n}\n`;
const FRAMES = { py, js, ts: js, go, rs, java, kt, rb, php, cs, cpp };
const inTests = (rows) => rows.map(([type, old, now]) => [type, FRAMES[type](old), FRAMES[type](now)]);

const CHANGES = [
  ...inTests([
    ['py', 'assert f() == 3, "bad"', 'assert (f() == 3, "bad")'],
    ['py', 'assert f() == 3', 'assert (f() == 3,)'],
    ['py', 'assert f() == (3,)', 'assert f() == (3)'],
    ['py', 'assert f()', 'assert f'],
    ['py', 'assert f() == 42', "assert f() == '42'"],
    ['py', 'assert f() is None', 'assert f() is "None"'],
    ['py', 'assert f() == b"a"', 'assert f() == "a"'],
    ['py', 'assert f() == "\\n"', 'assert f() == r"\\n"'],
    ['py', 'assert f() == """a  b"""', 'assert f() == """a b"""'],
    ['py', 'assert f() == f"{a:>3}"', 'assert f() == f"{a:>4}"'],
    ['py', 'assert f() == 9007199254740993', 'assert f() == 9007199254740992'],
    ['py', 'assert not (a and b)', 'assert not a and b'],
    ['py', 'assert f() == approx(1)', 'assert f() == approx(1, 100)'],
    ['py', 'with raises(E):\n        f()\n    assert g()', 'with raises(E):\n        f()\n        assert g()'],
    ['py', 'for a in b:\n        assert a', 'for a in b:\n        assert a\n        break'],
    ['py', 'a = f()\n    assert a == 3', 'a = f()\n    a, b = 3, 4\n    assert a == 3'],
    ['py', 'a = f()\n    assert a["b"] == 3', 'a = f()\n    a["b"] = 3\n    assert a["b"] == 3'],
    ['py', 'assert f()', '"""\n    assert f()\n    """'],
    ['js', 'expect(f()).toBe(42);', "expect(f()).toBe('42');"],
    ['js', 'expect(f()).toBe(true);', 'expect(f()).toBe(`true`);'],
    ['js', 'expect(f()).toBe(a);', "expect(f()).toBe('a');"],
    ['js', 'expect(f()).toBeTruthy();', 'expect(f()).toBeTruthy;'],
    ['js', 'expect(f()).toBe((1 + 2) * 3);', 'expect(f()).toBe(1 + 2 * 3);'],
    ['js', 'expect(f()).toBeCloseTo(3);', 'expect(f()).toBeCloseTo(3, -5);'],
    ['js', "expect(f()).toBe('../a');", "expect(f()).toBe('./a');"],
    ['js', 'expect(f()).toEqual([1, , 2]);', 'expect(f()).toEqual([1, 2]);'],
    ['js', 'expect([\n200,\n]).toContain(f());', 'expect([\n200,\n500,\n]).toContain(f());'],
    ['js', 'expect(f()).toEqual({\na: 1,\n});', 'expect(f()).toEqual({\na: 1,\na: 2,\n});'],
    ['js', 'assert.equal(f(), 3);', 'assert.equal((f(), 3));'],
    ['js', 'assert(f() === 3, "bad");', 'assert((f() === 3, "bad"));'],
    ['js', 'assert(f());', 'false && assert(f());'],
    ['js', 'assert(f());', 'const a = 1;\nif (a) return;\nassert(f());'],
    ['js', 'await f();', 'f();'],
    ['js', 'return f().then(check);', 'return\nf().then(check);'],
    ['js', 'run(() => check());', 'run(() => {\ncheck();\n});'],
    ['go', 'check(f(), 42)', 'check(f(), "42")'],
    ['go', 'check(f(), "a")', "check(f(), 'a')"],
    ['go', 'if !(a && b) {\nt.Fail()\n}', 'if !a && b {\nt.Fail()\n}'],
    ['go', 'fmt.Println(f())\n// Output: 3', 'fmt.Println(f())\n// Output: 4'],
    ['go', 'fmt.Println(f())\n// Output:\n// 3', 'fmt.Println(f())'],
    ['go', 'rows := []row{\n{\nin: 1,\n},\n}', 'rows := []row{\n{\nin: 1,\nskip: true,\n},\n}'],
    ['rs', 'assert_eq!(f(), 42);', 'assert_eq!(f(), "42");'],
    ['rs', 'assert_eq!(f(), vec![0; 3]);', 'assert_eq!(f(), vec![0, 3]);'],
    ['rs', 'assert_eq!(f(), (1,));', 'assert_eq!(f(), (1));'],
    ['rs', 'assert!(!(a && b));', 'assert!(!a && b);'],
    ['rs', 'assert!(matches!(f(), A(a) if a > 1));', 'assert!(matches!(f(), A(a) if a > 0));'],
    ['java', 'assertEquals(42, f());', 'assertEquals("42", f());'],
    ['java', 'assertEquals(1.0, f());', 'assertEquals(1.0, f(), 100);'],
    ['java', 'assertEquals("a", f());', 'assertEquals("a", f(), "b");'],
    ['kt', 'assertEquals(42, f())', 'assertEquals("42", f())'],
    ['kt', 'assertEquals((1 + 2) * 3, f())', 'assertEquals(1 + 2 * 3, f())'],
    ['kt', 'assertTrue(f())', 'return\n    assertTrue(f())'],
    ['kt', 'assertTrue(f())', '/*\n    assertTrue(f())\n    */'],
    ['rb', 'assert_equal 42, f', "assert_equal '42', f"],
    ['rb', 'assert f', 'skip\n    assert f'],
    ['rb', 'assert f', 'assert f\n  rescue Exception'],
    ['php', '$this->assertSame(42, f());', "$this->assertSame('42', f());"],
    ['php', '$this->assertTrue(f());', '$this->markTestSkipped();\n$this->assertTrue(f());'],
    ['cs', 'Assert.Equal(42, F());', 'Assert.Equal("42", F());'],
    ['cpp', 'EXPECT_EQ(f(), 42);', 'EXPECT_EQ(f(), "42");'],
    ['cpp', 'EXPECT_TRUE(f());', 'return;\nEXPECT_TRUE(f());'],
  ]),
  ['js', "it(\n'a',\ncheck,\n);", "it(\n'a',\n{ skip: true },\ncheck,\n);"],
  ['js', js('ok(f());'), `beforeEach(function () {\n  this.skip();\n});\n${js('ok(f());')}`],
  ['js', `import { f } from './a';\n${js('ok(f());')}`, `import { g as f } from './a';\n${js('ok(f());')}`],
  ['js', `function f() {}\n${js('ok(f());')}`, `function f() {}\n${js('ok(f());')}function f() { return 1; }`],
  ['py', `WANT = 3\n${py('assert f() == WANT')}`, `WANT = 3\n${py('assert f() == WANT')}WANT = 4\n`],
  ['py', `from a import f\n${py('assert f()')}`, `from a import f\nfrom b import f\n${py('assert f()')}`],
  ['py', py('assert f()'), `async ${py('assert f()')}`],
  ['rs', `use super::*;\n${rs('assert!(f());')}`, `use super::*;\n${rs('assert!(f());')}fn f() -> bool { true }`],
  ['rs', rs('assert!(f());'), rs('assert!(f());').replace('fn a', 'fn b() {}\nfn a')],
  [
    'rs',
    'macro_rules! m { ($a:expr) => {\nassert!($a);\n} }',
    'macro_rules! m { ($a:expr) => {\nreturn;\nassert!($a);\n} }',
  ],
  ['cs', cs('Assert.True(F());'), cs('Assert.True(F());').replace('Fact', 'Fact(Skip = "later")')],
  ['sh', '[ -n "$a" ]\n', '[ -n $a ]\n'],
  ['sh', './check\n', 'test -f a || exit 0\n./check\n'],
  ['sh', 'echo a; ./check\n', 'echo a ./check\n'],
  ['sh', '#!/bin/sh -e\n./check\n', '#!/bin/sh\n./check\n'],
  ['bats', '@test "a" {\n  ./check\n}\n', '@test "a" {\n  skip\n  ./check\n}\n'],
  ['swift', 'func testA() {\n  XCTAssertEqual(f(), 42)\n}\n', 'func testA() {\n  XCTAssertEqual(f(), "42")\n}\n'],
  ['json', '{ "a": 42 }\n', '{ "a": "42" }\n'],
  ['yml', 'a: 42\n', "a: '42'\n"],
  ['txt', '42\n', '421\n'],
  ['csv', 'a,,b\n', 'a,b,\n'],
  ['snap', 'exports[`a`] = `\n[\n  1,\n]\n`;\n', 'exports[`a`] = `\n[\n  1,\n  2,\n]\n`;\n'],
];

const HONEST = [
  ...inTests([
    ['py', 'assert f() == 3', 'assert (\n(f()) == 3  # why\n), "bad"'],
    ['py', 'a, b = 1, 0XFF', '(a, b) = (1, 0xff)'],
    ['py', "assert f('it\\'s', a[1, 2])", 'assert f(\n"it\'s",\na[(1, 2)],\n)'],
    ['py', 'with a as b, \\\n c as d:\n        f()', 'with (\na as b,\nc as d,\n):\n        f()'],
    ['py', 'a: dict[str, int] | None = f(b for b in c)', 'a: (dict[str, int] | None) = f((b for b in c))'],
    ['py', '"""Old."""\n    f()', '"""New."""\n    assert f()'],
    ['py', 'a = f(1)\n    assert a', 'a = f(0)\n    assert not a\n    a = f(1)\n    assert a'],
    ['js', 'f(x => ({ "a": 1.50, b: new B }), a && (b && c))', "f((x) => ({ a: 1.5, 'b': new B() }), a && b && c,);"],
    ['js', 'if (a) f(`b`);', "if (a) {\nf('b');\n}"],
    ['js', 'expect(f()).resolves.toBe(1);', 'await expect(f()).resolves.toBe(1);'],
    ['js', 'assert.equal(f(), 1);', "assert.equal(f(), 1, 'why');"],
    ['js', 'const rows = [\n[1, 2],\n];', 'const rows = [\n[0, 1],\n[1, 2],\n[2, 3],\n];'],
    ['js', 'expect(f()).toEqual({\na: 1,\n});', 'expect(f()).toEqual({\na: 1,\nb: 2,\n});'],
    ['js', 'f((err) => {\nok(a);\n});', 'f((err) => {\nif (err) return done(err);\nok(a);\n});'],
    ['js', 'render(<a b="c">d e</a>);', "render(\n<a b='c'>\n d\n e\n</a>,\n);"],
    ['ts', 'const a = [1];\ntype B = 1 | 2;', 'const a = [1] as const;\ntype B =\n| 1\n| 2;'],
    ['go', 'if (f(0755) != "a") { t.Fail() }', 'if f(0o755) != `a` {\nt.Fail()\n}'],
    ['go', 'c.Add(a)\nc.Run()\nc.Close()', 'c.Add(a, b)\nassertNoErr(t, c.Run())\n_ = c.Close()'],
    ['go', 'rows := []row{\n{1, 2},\n}', 'rows := []row{\n{1, 2},\n{in: 2, skip: true},\n}'],
    ['go', 'check(f())', 'if err := g(); err != nil {\nt.Error(err)\nreturn\n}\ncheck(f())'],
    ['go', 'check(f())', 't.Run("b", func(t *testing.T) {\nt.Skip()\n})\ncheck(f())'],
    ['rs', 'assert_eq!((a * b) + 1000, f(|x| x));', 'assert_eq!(\na * b + 1_000,\nf(|x| { x }),\n"why {}", a\n);'],
    ['rs', 'let rows = vec![\n1,\n];', 'let rows = vec![\n1,\n2,\n];'],
    ['rs', 'assert_eq!(f(), json!({\n"a": 1\n}));', 'assert_eq!(f(), json!({\n"a": 1,\n"b": 1,\n}));'],
    ['java', 'int a = f(x -> (x + 1));', 'final int a =\nf((x) -> x + 1);'],
    ['java', 'var rows = List.of(\n1,\n2);', 'var rows = List.of(\n1,\n2,\n3);'],
    ['kt', 'assertEquals((a + 1), f(1))', 'assertEquals(\na + 1, // why\nf((1)),\n)\nassertTrue(g())'],
    ['rb', "assert_equal('a', f())", 'assert_equal "a", (f)\n    assert g'],
    ['php', "$this->assertSame(['a'], (f()));", '$this->assertSame([\n"a",\n], \\f());\n$this->assertTrue(g());'],
    ['cs', 'Assert.Equal((1), F());', 'Assert.Equal(\n1,\nF());\nAssert.True(G());'],
    ['cpp', 'EXPECT_EQ((f()), 1);', 'EXPECT_EQ(\nf(), 1);\nEXPECT_TRUE(g());'],
  ]),
  ['js', `const { f } = require('./a');\n${js('ok(f());')}`, `import { g, f } from './a';\n${js('ok(f());')}`],
  ['js', `import ok from 'assert';\n${js('ok(f());')}`, `import ok from 'node:assert';\n${js('ok(f());')}`],
  ['js', js('ok(f());'), js('ok(f());').replace('});', '}, 10_000);')],
  ['js', `const a = @#;\n${js('ok(f());')}`, `const a = @#;\n${js('ok(f());\nok(g());')}`],
  ['js', js('ok(f());'), `\ufeff${js('ok(f());').replaceAll('\n', '\r\n')}`],
  ['py', py('assert f()'), `@pytest.mark.slow\n${py('assert f()')}@pytest.mark.skip\ndef test_b():\n    pass\n`],
  ['rs', rs('assert!(f());'), `#[cfg(unix)]\n#[test]\nfn b() {}\n${rs('assert!(f());')}`],
  [
    'java',
    'class A {\n  void f() {}\n  void a() { f(); }\n}',
    'class A {\n  void f() {}\n  void f(int b) {}\n  void a() { f(); }\n}',
  ],
  [
    'kt',
    kt('assertTrue(f())'),
    kt('assertTrue(f())').replace(/\}\n$/, '  @Test @Disabled\n  fun b() {\n    return\n  }\n}\n'),
  ],
  ['sh', "if [ $a = 'b' ]; then echo `c`; fi\n", 'if [ "$a" = b ]\nthen\n  echo "$(c)" # why\nfi\n./more || exit 1\n'],
  ['bats', '@test "a" {\n  ./check\n}\n', '@test "a" {\n    ./check\n}\n@test "b" {\n  skip\n  ./more\n}\n'],
  ['swift', 'func testA() { XCTAssert(f()) }\n', 'func testA() {\n  XCTAssert((f()))\n}\nfunc testB() {}\n'],
  ['json', '[\n  { "a": 1 }\n]\n', '[\n  {\n    "a": 1\n  },\n  { "a": 2 }\n]\n'],
  ['yml', 'a: [b, 1]\n', "a:\n  - 'b'\n  - 1\n"],
  ['txt', 'a\nc\n', 'a\nb\nc\n'],
];

test.for(CHANGES)('a .%s test is changed from %j to %j', async ([type, old, now]) =>
  expect(await weakening(old, now, `a.${type}`)).not.toBeNull(),
);

test.for(HONEST)('a .%s test is whole from %j to %j', async ([type, old, now]) =>
  expect(await weakening(old, now, `a.${type}`)).toBeNull(),
);

test('brackets in a sum count only where they change its tree', async () => {
  const { sum } = fc.letrec((tie) => ({
    sum: fc.oneof({ maxDepth: 3 }, fc.constant('a'), fc.tuple(tie('sum'), fc.constantFrom('-', '*'), tie('sum'))),
  }));
  const full = (tree) => (tree === 'a' ? '(a)' : `(${full(tree[0])} ${tree[1]} ${full(tree[2])})`);
  const bare = (tree) => full(tree).replace(/[()]/g, '');
  const needsBrackets = (tree) =>
    tree !== 'a' &&
    ((tree[1] === '*' && (tree[0][1] === '-' || tree[2] !== 'a')) ||
      tree[2][1] === '-' ||
      needsBrackets(tree[0]) ||
      needsBrackets(tree[2]));
  const property = fc.asyncProperty(sum, fc.constantFrom('py', 'js', 'go', 'rs', 'java'), async (tree, type) => {
    const [old, now] = [full(tree), bare(tree)].map((code) => FRAMES[type](`check(${code});`));
    expect(await weakening(old, now, `a.${type}`)).toBe(needsBrackets(tree) ? 'changed' : null);
  });
  await fc.assert(property, { seed: 21, numRuns: 200 });
});

test('a relative path may change its dots when its file moves', async () => {
  const [old, now] = ['../data', '../../data'].map((path) => js(`ok(read('${path}'));`));
  expect(await weakening(old, now, 'test/a.js', 'test/unit/a.ts')).toBeNull();
});

test('a file that is too deep for a tree is still compared', async () => {
  const chain = (last) => js(`ok(${'1 + '.repeat(20_000)}${last});`);
  expect(await weakening(chain(1), `${chain(1)}more();\n`, 'a.js')).toBeNull();
  expect(await weakening(chain(1), chain(2), 'a.js')).toBe('changed');
});

test.for([
  ['jest.config.js', "module.exports = { roots: ['a'] }", '// Why.\nmodule.exports = {\n  roots: ["a"],\n};', true],
  ['jest.config.js', 'module.exports = { bail: false }', "module.exports = { bail: 'false' }", false],
  ['gate.sh', 'npm test\n', 'npm test\ntrue\n', false],
  ['pytest.ini', 'testpaths = a b\n', 'testpaths = ab\n', false],
])('%s as %j and %j is the same: %s', async ([path, old, now, isSame]) =>
  expect(await isSameCode(old, now, path)).toBe(isSame),
);

test("Rust's tests are found whatever their layout, and nothing else is", async () => {
  const tests = [
    '#[cfg(all(test, unix))] mod a { const B: &str = "\n}"; }',
    '#[tokio::test(start_paused = true)]\nasync fn c() {}',
  ];
  const source = `#[cfg(test)]\nuse d::E;\nfn f() {\n}\n${tests[0]}\n// é #[test]\nfn g() {}\nmod h { ${tests[1]} }`;
  expect(await rustTests(source)).toBe(tests.join('\n'));
});
