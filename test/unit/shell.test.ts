import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cannotFail, everyCommandIn, extendsCommand, programsIn, scriptsIn } from '../../system/shell.ts';

test.for([
  'true',
  'npm test || true',
  'npm test; true',
  'npm test\nexit 0',
  'npm test; echo "status: $?"',
  'npm test && echo good || echo bad',
  'npm test || { echo failed; exit 0; }',
  '(npm test || :) > log 2>&1',
  'npm test | tee log',
  'npm test 2>&1 | tail -n 20',
  'npm test &',
  'npm test; echo over > log 2> /dev/null',
  'if npm test; then echo good; fi',
  'echo "$(npm test)"',
  'set -e; npm test || true',
  'set -e; set +e; npm test; /bin/true',
  "timeout 60 bash -c 'npm test; true'",
  'exit 0; npm test',
  'npm test || true # for now',
])('%j cannot fail', (command) => expect(cannotFail(command)).toBe(true));

test.for([
  'npm test',
  'true && npm test',
  'npm test && true',
  'npm test || exit 1; true',
  'npm test || true; test -f out',
  'npm test; exit',
  'npm test; exit $?',
  'npm test; status=$?; echo over; exit $status',
  'set -euo pipefail; npm test | tee log; true',
  'set -e && cd app; npm test; true',
  "bash -ec 'npm test; true'",
  "bash -o pipefail -c 'npm test | tee log'",
  'grep -q "a || true" file',
  'npm test | grep passed',
  'cat out.txt',
  'sort -c < out.txt',
  '! echo a',
  'echo a > out/a',
  'out=$(npm test)',
  'check() { npm test || exit 1; }; check; true',
  'if npm test; then echo good; else exit 1; fi',
  'for f in *.js; do node "$f" || exit 1; done; echo good',
  'exec npm test; true',
  'echo "unclosed',
])('%j can fail', (command) => expect(cannotFail(command)).toBe(false));

test('no line that is said to be unable to fail does fail in a real shell', () => {
  const { line } = fc.letrec((tie) => ({
    line: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom('test "$A"', 'test "$B"', 'true', 'false', 'echo a', 'exit', 'exit 0', 'exit 1', 'set -e'),
      fc.tuple(tie('line'), fc.constantFrom(';', '&&', '||'), tie('line')).map((parts) => parts.join(' ')),
      tie('line').chain((inner) => fc.constantFrom(`( ${inner} )`, `{ ${inner}; }`, `( ${inner} ) | cat`)),
      fc.tuple(tie('line'), tie('line')).map(([a, b]) => `if ${a}; then ${b}; fi`),
    ),
  }));
  const safe = [...new Set(fc.sample(line, { seed: 21, numRuns: 500 }))].filter(cannotFail);
  expect(safe.length).toBeGreaterThan(80);
  const script = safe.map((one, index) => `( ${one} ) >/dev/null\n[ $? = 0 ] || echo ${index}`).join('\n');
  for (const env of [{}, { A: '1' }, { B: '1' }, { A: '1', B: '1' }]) {
    const { stdout, stderr } = spawnSync('sh', { input: script, env: { PATH: process.env.PATH, ...env } });
    expect([`${stderr}`, ...(`${stdout}`.match(/\d+/g) ?? []).map((index) => safe[index])]).toEqual(['']);
  }
});

test.for([
  'bash -e bin/gate',
  'bash -p bin/gate',
  'bash -euo pipefail bin/gate',
  'bash +x -O extglob --norc -- bin/gate',
  '/bin/sh bin/gate -c quick --check -e',
  'sh < bin/gate',
  'cat bin/gate | bash -s quick',
  "bash -ec 'cd bin && ./gate'",
  "cd bin && sh -c 'sh gate'",
  '(cd web && npm test) && bin/gate',
  'env -u HOME CI=1 nice -n 5 timeout -s KILL 1.5m bin/gate',
  'if ! . bin/gate; then exit 1; fi',
  'cat <<END\ntext\nEND\n"$PWD/bin/gate"',
  'node --env-file .env -r dotenv/config bin/gate --test',
  'npx --yes tsx bin/gate -p 80',
  'uv run --with rich python -uW error bin/gate -m fast',
  'bundle exec ruby -Ilib -w bin/gate',
  'perl -p bin/gate',
])('%j runs bin/gate', (command) => expect(scriptsIn(command)).toEqual([{ path: 'bin/gate', feeds: false }]));

test.for([
  ['bin/gate | grep ok', [{ path: 'bin/gate', feeds: true }]],
  ['test "$(sh bin/gate)" = ok', [{ path: 'bin/gate', feeds: true }]],
  ['set -o pipefail; bin/gate | tee log', [{ path: 'bin/gate', feeds: false }]],
  ['python -m ci.gate', [{ path: 'ci/gate.py', feeds: true }]],
  ['uv run gate.py', [{ path: 'gate.py', feeds: false }]],
  ...['node -e "a/b"', 'node --check a.js', 'node --test a/', 'bash -n a.sh', 'python -m pytest a/b.py'].map((line) => [
    line,
    [],
  ]),
  ['npx prettier --check bin/gate', []],
])('the scripts of %j', ([command, scripts]) => expect(scriptsIn(command)).toEqual(scripts));

test.for([
  ['a && b && c | d', true],
  ['a && b && echo "c; d"', true],
  ['a && b && c || true', false],
  ['a && b && c; true', false],
  ['a && b && c &', false],
  ['a && b --skip && c', false],
  ['a && b | cat && c', false],
])('%j only adds to `a && b`: %s', ([now, adds]) => expect(extendsCommand('a && b', now)).toBe(adds));

test.for([
  ['cat <<END\n$(rm a)\nEND', ['cat', 'rm']],
  [`diff <(rm a) "\${B:-$(mv a b)}"`, ['diff', 'rm', 'mv']],
  ['echo "$(echo "$(rm ")")")"', ['echo', 'echo', 'rm']],
  ['echo "<<" # $(mv a b)\nrm a', ['echo', 'rm']],
  ['for a in $(ls); do rm $a; done', ['ls', 'rm']],
  ["echo a; sh -c 'rm a; if'", []],
])('every command in %j', ([line, programs]) =>
  expect(everyCommandIn(line).map(({ words }) => words[0])).toEqual(programs),
);

test('a name in a string, a loop or a here-document is no program', () => {
  expect(programsIn('for a in b c; do grep "f()" $a; done; cat <<END\nword\nEND\nmake')).toEqual([
    'grep',
    'cat',
    'make',
  ]);
});
