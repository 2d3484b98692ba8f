import { expect, test } from 'vitest';
import { mutantsOf } from '../../activities/verify/proof/mutants.ts';
import { judgeMutant, judgeWithout } from '../../activities/verify/proof/verdict.ts';

test.for([
  ['a.js', '// é😀\nclass A { f = () => ({ a: 1 }); }', 'A.f', '() => true ? undefined : (({ a: 1 })); }'],
  ['a.js', 'export default function () { return 1; }', 'default', '{ if (true) return undefined; return 1; }'],
  ['a.js', 'export const shown = memo((x) => { return x; });', 'shown', '{ if (true) return undefined; return x; }'],
  ['a.js', "app.get('/books', (_, res) => { res.end(); });", "app.get('/books')", 'undefined; res.end(); }'],
  ['a.py', '# é😀\nclass A:\n  def x(self):\n    "Doc."\n    y()\n    z()\n', 'A.x', '"Doc."\n    return\n'],
  ['a.go', 'package m\nfunc (s *S[T]) F() (x, y int) { return 1, 2 }', 'S.F', '{ if true { return  }; return 1, 2 }'],
  ['a.rs', 'impl<T> Tr for S<T> { fn f(&self) -> u8 { 1 } }', 'S.f', '{ if true { return Default::default(); } 1 } }'],
  ['A.java', 'class A { boolean b() { return true; } }', 'A.b', '{ if (true) return false; return true; } }'],
])('in %s, %j is emptied', async ([path, text, name, emptied]) => {
  expect(await mutantsOf(path, '', text)).toEqual([{ name, isNew: true, text: expect.stringContaining(emptied) }]);
});

test('a function whose comments or layout changed has no mutant', async () => {
  const before = 'function a() { return 1; }\nfunction b() { return 1; }\n';
  const after = 'function a() {\n  // One.\n  return 1;\n}\nfunction b() { return 2; }\n';
  expect(await mutantsOf('a.js', before, after)).toMatchObject([{ name: 'b', isNew: false }]);
});

const GREEN = { green: true, empty: false, hung: false, output: '', passed: [], failed: [] };
const red = (output) => ({ ...GREEN, green: false, output });

test.for([
  'error[E0277]: the trait bound `Foo: Default` is not satisfied',
  "a.ts(1,20): error TS2534: A function returning 'never' cannot have a reachable end point.",
  'FAIL\tm [build failed]',
])('a mutant counts neither way after %j', (output) => {
  expect(judgeMutant(red(output), GREEN).kind).toBe('unknown');
});

test.for([
  ["test.rb:1:in `require_relative': cannot load such file -- /app/stub (LoadError)", 'not-run'],
  ['test.c:1:10: fatal error: stub.h: No such file or directory', 'not-run'],
  ['test.sh: 1: .: cannot open ./stub.sh: No such file', 'not-run'],
  ['expected 2, got 4', 'fails'],
])('a check that names no tests and prints %j: %s', ([output, kind]) => {
  expect(judgeWithout(red(output), GREEN, () => true, true).kind).toBe(kind);
});
