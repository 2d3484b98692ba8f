import { parse as parseJsonWithComments } from 'jsonc-parser';
import { quote } from 'shell-quote';
import { anywhere, type Ecosystem, each, lockedBy, SHIPPING_NAME } from './ecosystem.ts';
import type { Folder } from './folder.ts';
import { node } from './node.ts';
import { python } from './python.ts';
import { just, make } from './task-runners.ts';

const cargo: Ecosystem = {
  name: 'Rust',
  manifest: /^Cargo\.toml$/,
  programs: /^(cargo|rustc)$/,
  caches: ['.cargo/registry', '.cargo/git'],
  packageManager: () => 'cargo',
  namesSiblings: /^Cargo\.toml$/,
  output: { name: /^target$/, is: 'cache' },
  test: () => 'cargo test',
  checks: () => ({ lint: ['cargo clippy --all-targets'], format: ['cargo fmt --check'] }),
  commands: () => ({
    works: [
      'rustc',
      'rustfmt',
      ...each('cargo', 'build check test nextest run bench clippy fmt fix doc tree metadata clean insta'),
    ],
    installs: each('cargo', 'add remove update fetch'),
    ships: each('cargo', 'publish yank'),
  }),
};

const go: Ecosystem = {
  name: 'Go',
  manifest: /^go\.mod$/,
  programs: /^(go|gofmt)$/,
  caches: ['.cache', 'Library/Caches', 'go/pkg'],
  packageManager: () => 'go',
  namesSiblings: /^go\.(mod|work)$/,
  test: () => 'go test ./...',
  coverage: () =>
    'f=$(mktemp) && go test -coverpkg=./... -coverprofile="$f" ./... && go tool cover -func="$f" && rm "$f"',
  checks: (folder) => ({
    lint: ['go vet ./...', folder.has(/^\.golangci\./) && 'golangci-lint run'],
    // gofmt exits 0 when it lists files.
    format: ['! gofmt -l . | grep .'],
  }),
  commands: () => ({
    works: [
      'gofmt',
      'goimports',
      'golangci-lint',
      'staticcheck',
      ...each('go', 'build test vet run fmt fix generate list doc env version tool clean'),
    ],
    installs: each('go', 'get mod work'),
  }),
};

const wrapped = (folder: Folder, wrapper: string, program: string): string =>
  folder.has(wrapper) ? `./${wrapper}` : program;

const maven: Ecosystem = {
  name: 'Maven',
  manifest: /^pom\.xml$/,
  programs: /^mvnw?$/,
  caches: ['.m2'],
  packageManager: () => 'mvn',
  namesSiblings: /^pom\.xml$/,
  // Maven leaves the classes and resources of deleted sources there.
  output: { name: /^target$/, is: 'rebuilt' },
  test: (folder) => `${wrapped(folder, 'mvnw', 'mvn')} -B test`,
  checks(folder) {
    const goal = (plugin: string, name: string): string | false =>
      folder.text('pom.xml').includes(plugin) && `${wrapped(folder, 'mvnw', 'mvn')} -B ${name}:check`;
    return {
      lint: [goal('maven-checkstyle-plugin', 'checkstyle')],
      format: [goal('spotless-maven-plugin', 'spotless')],
    };
  },
  commands: () => ({
    works: ['mvn', './mvnw', 'java', 'javac'],
    ships: ['mvn', './mvnw'].flatMap((program) => anywhere(program, 'deploy release:prepare release:perform')),
  }),
};

const GRADLE_FILE = /^build\.gradle(\.kts)?$/;

const gradle: Ecosystem = {
  name: 'Gradle',
  manifest: /^(build|settings)\.gradle(\.kts)?$/,
  programs: /^gradlew?$/,
  caches: ['.gradle'],
  packageManager: () => 'gradle',
  namesSiblings: /^settings\.gradle(\.kts)?$/,
  output: { name: /^(build|\.gradle)$/, is: 'rebuilt' },
  test: (folder) => `${wrapped(folder, 'gradlew', 'gradle')} test`,
  checks(folder) {
    const task = (plugin: string, name: string): string | false =>
      folder.text(GRADLE_FILE).includes(plugin) && `${wrapped(folder, 'gradlew', 'gradle')} ${name}`;
    return {
      lint: [task('checkstyle', 'checkstyleMain'), task('detekt', 'detekt')],
      format: [task('spotless', 'spotlessCheck') || task('ktlint', 'ktlintCheck')],
    };
  },
  commands: () => ({
    works: ['gradle', './gradlew', 'java', 'javac'],
    ships: ['gradle', './gradlew'].flatMap((program) => anywhere(program, 'publish publishPlugins deploy release')),
  }),
};

const swift: Ecosystem = {
  name: 'Swift',
  manifest: /^Package\.swift$/,
  programs: /^swiftc?$/,
  caches: ['.cache', '.swiftpm', 'Library/Caches'],
  packageManager: () => 'swift',
  namesSiblings: /^Package\.swift$/,
  output: { name: /^\.build$/, is: 'rebuilt' },
  test: () => 'swift test',
  checks: (folder) => ({
    lint: [folder.has('.swiftlint.yml') && 'swiftlint lint'],
    format: [
      folder.has('.swift-format') && 'swift format lint --strict --recursive .',
      folder.has('.swiftformat') && 'swiftformat --lint .',
    ],
  }),
  commands: () => ({
    works: ['swiftc', 'swiftlint', 'swiftformat', ...each('swift', 'build test run format')],
    installs: each('swift package', 'add-dependency resolve update'),
    ships: ['swift package-registry publish'],
  }),
};

/** `dotnet` refuses to choose where a folder has several solutions or projects. */
function dotnetTarget(folder: Folder): string {
  const files = folder.names.filter((name) => dotnet.manifest.test(name));
  return files.length > 1 ? ` ${quote([files.find((name) => /\.slnx?$/.test(name)) ?? files[0] ?? ''])}` : '';
}

const dotnet: Ecosystem = {
  name: '.NET',
  manifest: /\.(slnx?|[cf]sproj|vbproj)$/,
  programs: /^dotnet$/,
  caches: ['.nuget', '.dotnet'],
  packageManager: () => 'dotnet',
  output: { name: /^obj$/, is: 'rebuilt' },
  test: (folder) => `dotnet test${dotnetTarget(folder)}`,
  checks: (folder) => ({
    format: [folder.has('.editorconfig') && `dotnet format${dotnetTarget(folder)} --verify-no-changes`],
  }),
  commands: () => ({
    works: each('dotnet', 'build test run format clean new sln list'),
    installs: each('dotnet', 'add remove restore package'),
    ships: ['dotnet nuget push'],
  }),
};

const elixir: Ecosystem = {
  name: 'Elixir',
  manifest: /^mix\.exs$/,
  programs: /^(mix|elixir)$/,
  caches: ['.hex', '.mix'],
  packageManager: () => 'mix',
  environments: lockedBy('mix.lock', 'mix deps.get', 'deps'),
  namesSiblings: /^mix\.exs$/,
  test: () => 'mix test',
  checks: (folder) => ({
    lint: [folder.text('mix.exs').includes(':credo') && 'mix credo'],
    format: [folder.has('.formatter.exs') && 'mix format --check-formatted'],
  }),
  commands: () => ({
    works: ['mix', 'elixir'],
    installs: each('mix', 'deps.get deps.update'),
    ships: ['mix hex.publish'],
  }),
};

const bundled = (folder: Folder, command: string): string =>
  folder.has('Gemfile') ? `bundle exec ${command}` : command;

const ruby: Ecosystem = {
  name: 'Ruby',
  manifest: /^(Gemfile|Rakefile|\.rspec|.+\.gemspec)$/,
  programs: /^(ruby|bundle|rake|rspec)$/,
  caches: ['.gem', '.bundle'],
  packageManager: () => 'bundle',
  environments: lockedBy('Gemfile.lock', 'bundle install', 'vendor/bundle'),
  namesSiblings: /^Gemfile$/,
  test(folder) {
    if (folder.has('.rspec', 'spec/spec_helper.rb') || (folder.has('spec') && /rspec/.test(folder.text('Gemfile'))))
      return bundled(folder, 'rspec');
    if (folder.has('bin/rails')) return 'bin/rails test';
    return folder.has('Rakefile') && folder.has('test') ? bundled(folder, 'rake test') : null;
  },
  checks: (folder) => ({
    lint: [
      folder.has('.rubocop.yml') && bundled(folder, 'rubocop'),
      folder.has('.standard.yml') && bundled(folder, 'standardrb'),
    ],
    types: [folder.has('sorbet/config') && bundled(folder, 'srb tc')],
  }),
  commands: () => ({
    works: ['ruby', 'rake', 'rspec', 'rubocop', 'bundle exec'],
    installs: each('bundle', 'add remove install update'),
    ships: ['gem push', 'rake release', ...each('bundle exec', 'cap kamal'), 'bundle exec rake release'],
  }),
};

function composerScripts(folder: Folder): string[] {
  return Object.keys(parseJsonWithComments(folder.text('composer.json'))?.scripts ?? {});
}

const php: Ecosystem = {
  name: 'PHP',
  manifest: /^(composer\.json|phpunit\.xml(\.dist)?)$/,
  programs: /^(php|composer|phpunit)$/,
  caches: ['.composer', '.cache'],
  packageManager: () => 'composer',
  environments: lockedBy('composer.lock', 'composer install', 'vendor'),
  namesSiblings: /^composer\.json$/,
  test(folder) {
    if (composerScripts(folder).includes('test')) return 'composer test';
    if (folder.text('composer.json').includes('pestphp/pest')) return 'vendor/bin/pest';
    return folder.has(/^phpunit\.(dist\.)?xml/) || /phpunit/.test(folder.text('composer.json'))
      ? 'vendor/bin/phpunit'
      : null;
  },
  checks: (folder) => ({
    lint: [folder.has(/^\.?phpcs\.xml/) && 'vendor/bin/phpcs'],
    types: [
      folder.has(/^phpstan\.(dist\.)?neon/) && 'vendor/bin/phpstan analyse',
      folder.has(/^psalm\.xml/) && 'vendor/bin/psalm',
    ],
    format: [
      folder.has(/^\.php-cs-fixer\.(dist\.)?php$/) && 'vendor/bin/php-cs-fixer fix --dry-run',
      folder.has('vendor/bin/pint') && 'vendor/bin/pint --test',
    ],
  }),
  commands: (folder) => ({
    works: [
      'php',
      ...each('composer', 'dump-autoload validate show'),
      ...composerScripts(folder).flatMap((name) =>
        SHIPPING_NAME.test(name) ? [] : [`composer ${name}`, `composer run ${name}`],
      ),
      ...folder.list('vendor/bin').flatMap((name) => [`vendor/bin/${name}`, `./vendor/bin/${name}`]),
    ],
    installs: each('composer', 'require remove install update'),
  }),
};

const dartTool = (folder: Folder): string => (/sdk: *flutter/.test(folder.text('pubspec.yaml')) ? 'flutter' : 'dart');

const dart: Ecosystem = {
  name: 'Dart',
  manifest: /^pubspec\.yaml$/,
  programs: /^(dart|flutter)$/,
  caches: ['.pub-cache', '.dart-tool'],
  packageManager: (folder) => `${dartTool(folder)} pub`,
  environments: {
    inputs: /^pubspec\.(yaml|lock)$/,
    of(folder) {
      const command = `${dartTool(folder)} pub get`;
      return { holds: ['.dart_tool'], install: command, update: command };
    },
  },
  namesSiblings: /^pubspec\.yaml$/,
  test: (folder) => (folder.has('test') ? `${dartTool(folder)} test` : null),
  checks: (folder) => ({
    lint: [`${dartTool(folder)} analyze`],
    format: ['dart format --output=none --set-exit-if-changed .'],
  }),
  commands: () => ({
    works: [...each('dart', 'test analyze format fix run compile'), ...each('flutter', 'test analyze build')],
    installs: ['dart', 'flutter'].flatMap((program) => each(`${program} pub`, 'add remove get upgrade')),
    ships: ['dart pub publish', 'flutter pub publish'],
  }),
};

function denoTasks(folder: Folder): string[] {
  return Object.keys(parseJsonWithComments(folder.text(deno.manifest))?.tasks ?? {});
}

const deno: Ecosystem = {
  name: 'Deno',
  manifest: /^deno\.jsonc?$/,
  programs: /^deno$/,
  caches: ['.cache', 'Library/Caches'],
  packageManager: () => 'deno',
  // A Node.js package may have a deno.json only to be published with it.
  test: (folder) => (node.test(folder) ? null : denoTasks(folder).includes('test') ? 'deno task test' : 'deno test -A'),
  checks: (folder) =>
    folder.has('package.json') ? {} : { lint: ['deno lint'], types: ['deno check .'], format: ['deno fmt --check'] },
  commands: (folder) => ({
    works: each('deno', 'task test run eval check lint fmt bench doc info'),
    installs: each('deno', 'add remove install'),
    ships: [
      ...each('deno', 'publish deploy'),
      ...denoTasks(folder).map((name) => SHIPPING_NAME.test(name) && `deno task ${name}`),
    ],
  }),
};

const cmake: Ecosystem = {
  name: 'CMake',
  manifest: /^CMakeLists\.txt$/,
  programs: /^(cmake|ctest|cc|c\+\+|gcc|g\+\+|clang(\+\+)?)$/,
  test(folder) {
    if (!/enable_testing|include *\( *CTest|add_test/i.test(folder.text('CMakeLists.txt'))) return null;
    // Where git does not ignore `build`, the build goes to a folder that ignores itself.
    const isIgnored = folder.upwards.some((one) =>
      /^(\*\*)?\/?\*?(build|\[Bb\]uild)\*?\/?\s*$/m.test(one.text('.gitignore')),
    );
    const build = isIgnored ? 'build' : '.cmake-build';
    const prepare = isIgnored ? '' : `mkdir -p ${build} && echo '*' > ${build}/.gitignore && `;
    return `${prepare}cmake -S . -B ${build} && cmake --build ${build} && ctest --test-dir ${build} --output-on-failure`;
  },
  commands: () => ({
    works: [
      'cmake',
      'ctest',
      'ninja',
      'make',
      'cc',
      'c++',
      'gcc',
      'g++',
      'clang',
      'clang++',
      'clang-format',
      'clang-tidy',
    ],
    installs: ['cmake --install', 'make install', 'ninja install'],
  }),
};

/** The test commands of one folder run in this order. */
export const ECOSYSTEMS: readonly Ecosystem[] = [
  ...[node, make, just, cargo, go, maven, gradle, python],
  ...[swift, dotnet, elixir, ruby, php, dart, deno, cmake],
];
