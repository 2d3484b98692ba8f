import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { STYLES, styleOf, USUAL_CONVENTION, wordingsOf } from '../../core/tasks/commit-message.ts';
import { parsePlan } from '../../plan/index.ts';
import { intentOf, withIntent } from '../../plan/intent.ts';
import { draftComposeFile } from '../../project/builds/packages.ts';
import { flagsToAllow, permissionsFor } from '../../project/checks/permissions.ts';
import { watcherIn } from '../../project/survey/behind.ts';
import { Survey } from '../../project/survey/index.ts';
import { shielded, unshielded } from '../../store/shield.ts';
import { writeFiles } from '../support/world.ts';

function folderWith(files) {
  const folder = mkdtempSync(join(tmpdir(), 'ralph-survey-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFiles(folder, files);
  return folder;
}
const node = (scripts, more = {}) => ({ 'package.json': JSON.stringify({ scripts, ...more }) });
const GO = ['go vet ./...', '! gofmt -l . | grep .'];

test.for([
  [{ 'Package.swift': '', '.swiftlint.yml': '' }, ['swift test'], ['swiftlint lint']],
  [{ 'Shop.sln': '', 'Shop.csproj': '', 'src/Lib/Lib.csproj': '' }, ['dotnet test Shop.sln'], []],
  [{ 'mix.exs': '', '.formatter.exs': '' }, ['mix test'], ['mix format --check-formatted']],
  [{ Gemfile: '', '.rspec': '', '.rubocop.yml': '' }, ['bundle exec rspec'], ['bundle exec rubocop']],
  [{ Gemfile: '', Rakefile: '', 'test/a_test.rb': '' }, ['bundle exec rake test'], []],
  [
    { 'composer.json': '{}', 'phpunit.xml.dist': '', 'phpstan.neon': '' },
    ['vendor/bin/phpunit'],
    ['vendor/bin/phpstan analyse'],
  ],
  [
    { 'pubspec.yaml': 'dependencies:\r\n  flutter:\r\n    sdk: flutter', 'test/a.dart': '' },
    ['flutter test'],
    ['flutter analyze', expect.any(String)],
  ],
  [
    { 'deno.jsonc': '// tasks\n{"tasks": {"test": "deno test"}}' },
    ['deno task test'],
    ['deno lint', 'deno check .', 'deno fmt --check'],
  ],
  [
    { 'CMakeLists.txt': 'enable_testing()', '.gitignore': 'build/\n' },
    [expect.stringMatching(/^cmake -S . -B build .*ctest/)],
    [],
  ],
  [{ 'CMakeLists.txt': 'project(a)' }, [], []],
  [
    { Justfile: 'x := "1"\n\ntest *args:\r\n  go test\r\nlint:\n  vet\n', 'go.mod': '' },
    ['just test'],
    ['just lint', GO[1]],
  ],
  [
    { 'go.mod': '', 'Cargo.toml': '' },
    ['cargo test', 'go test ./...'],
    ['cargo clippy --all-targets', GO[0], 'cargo fmt --check', GO[1]],
  ],
  [{ ...node({ test: 'jest' }), Makefile: 'test:\n\tnpm test' }, ['npm test'], []],
  [
    { ...node({ test: 'jest' }), 'api/go.mod': '', 'examples/Cargo.toml': '' },
    ['npm test', '(cd api && go test ./...)'],
    GO.map((one) => `(cd api && ${one})`),
  ],
  [
    { 'uv.lock': '', 'pyproject.toml': '[tool.pytest]\n[tool.ruff]' },
    ['uv run pytest'],
    ['uv run ruff check --no-fix .', 'uv run ruff format --check .'],
  ],
  [
    node(
      { lint: 'eslint --fix .', 'check-types': 'tsc', format: 'prettier -w .' },
      { devDependencies: { prettier: '3' } },
    ),
    [],
    ['npm run check-types', 'npx --no -- prettier --check .'],
  ],
  [
    { 'package.json': `\ufeff${node({ test: 'tap', format: 'prettier --check .' })['package.json']}` },
    ['npm test'],
    ['npm run format'],
  ],
  [{ 'package.json': '{ not json', 'check.sh': '' }, ['sh check.sh'], []],
])('%o is tested with %o', ([files, tests, checks]) => {
  const survey = new Survey(folderWith(files));
  expect({ tests: survey.tests, checks: survey.checks }).toEqual({ tests, checks });
});

test('a watcher is found behind scripts, unless the command turns it off', () => {
  const folder = folderWith(node({ test: 'npm run unit', unit: 'jest --watchAll', once: 'jest --watchman' }));
  const commands = ['npm test', 'npm test -- --watchAll=false', 'npm run once'];
  expect(commands.map((command) => watcherIn(command, folder))).toEqual(['--watchAll', null, null]);
});

test("each component of a drafted build runs its own package's tests", () => {
  const members = {
    'packages/a/package.json': '{"name": "a"}',
    'packages/b/package.json': '{"name": "b", "scripts": {"test": "tap"}}',
  };
  const { components, integration } = parse(
    draftComposeFile(folderWith({ ...node({ test: 'vitest run' }, { workspaces: ['packages/*'] }), ...members })),
  );
  expect([...components, integration].map(({ validation }) => validation)).toEqual([
    'npm test -- packages/a/',
    'npm test --workspace packages/b',
    'npm test',
  ]);
});

test.for([
  ['python3 -m pip install x', ['--allow-install']],
  ['ls && curl -s http://localhost | psql shop', ['--allow-cmd curl', '--allow-cmd "psql shop"']],
  ['mvn -B deploy', ['--allow-cmd "mvn -B deploy"']],
  ['npm run pages', ['--allow-cmd "npm run pages"']],
  ['cat /etc/hosts', ['--allow-dangerous']],
])('a denied `%s` is allowed by %o', ([command, flags]) => {
  const workdir = folderWith({ ...node({ pages: 'gh-pages -d dist' }), 'pom.xml': '', 'pyproject.toml': '' });
  const permissions = (options) =>
    permissionsFor({ workdir, repo: { root: workdir, gitDir: workdir, commonDir: workdir }, options }, ['mvn -B test']);
  expect(flagsToAllow(command, permissions({}))).toEqual(flags);
  const allowCmd = flags.flatMap((flag) => /^--allow-cmd "?([^"]*)/.exec(flag)?.[1] ?? []);
  // With the flags, no rule of the engine's is left in its way.
  expect(flagsToAllow(command, permissions({ allowCmd, allowInstall: flags.includes('--allow-install') }))).toEqual([
    '--allow-dangerous',
  ]);
});

const words = fc.oneof(fc.string({ unit: 'grapheme', maxLength: 300 }), fc.lorem({ maxCount: 60 }));

test('every wording of a commit has short lines, and the first is in the style of the repository', () => {
  const property = fc.property(words, fc.constantFrom(...STYLES), (text, style) => {
    const facts = {
      id: 'T1',
      title: `Add ${text}`,
      type: null,
      proposed: null,
      area: 'api',
      body: [text],
      trailers: { Run: 'r' },
    };
    const wordings = wordingsOf(facts, { ...USUAL_CONVENTION, style, ticket: 'AB-1', signer: 'A <a@b>' });
    expect(wordings.flatMap((one) => one.split('\n')).filter((line) => [...line].length > 72)).toEqual([]);
    if (style !== 'plain') expect(styleOf(wordings[0])).toBe(style);
  });
  fc.assert(property, { seed: 11, numRuns: 200 });
});

test('any request comes back out of the plan whole, and adds no task', () => {
  const request = fc
    .array(fc.oneof(words, fc.constantFrom('```', '- [ ] a box', '### T9 — a task', '<!--', '-->', '')))
    .map((lines) => `Do:\n${lines.join('\n')}`.replace(/\r/g, '').trim());
  const property = fc.property(
    request,
    fc.constantFrom('# Plan\n\nNo globals.\n\n- [ ] One\n', '### T1 — One\r\n'),
    (text, draft) => {
      const plan = parsePlan(
        withIntent(parsePlan(draft, 'PLAN.md'), { request: text, preamble: 'No globals.' }),
        'PLAN.md',
      );
      expect({ titles: plan.tasks.map(({ title }) => title), ...intentOf(plan) }).toEqual({
        titles: ['One'],
        request: text,
        preamble: '# Plan\n\nNo globals.',
      });
    },
  );
  fc.assert(property, { seed: 11, numRuns: 200 });
});

test("shielding a record keeps a person's lines, and does not pile up", () => {
  for (const text of [
    '# Mine\n\n- mine\n\n- T1, iteration 1: x\n',
    '# P\r\n\r\n<!-- ralph v1 a#1 -->\r\n## It\r\n',
    'only mine',
  ]) {
    expect({ back: unshielded(shielded(text)), again: shielded(shielded(text)) }).toEqual({
      back: text,
      again: shielded(text),
    });
  }
});
