// durable-ralph has Node.js load this into each process of a check. In a test runner it adds a reporter that names
// every test, and in a file of node:test it prints that file's name. In any other program it does nothing.
const { readdirSync, readFileSync, realpathSync, writeSync } = require('node:fs');
const { join } = require('node:path');
const { isMainThread } = require('node:worker_threads');
const { fileFor } = require('./report.cjs');

const args = process.argv.slice(2);
const hasFlag = (pattern) => args.some((arg) => pattern.test(arg));

function addFlags(...flags) {
  const end = args.indexOf('--');
  process.argv.splice(end < 0 ? process.argv.length : end + 2, 0, ...flags);
}

/** A reporter on the command line replaces those of the configuration, whose files something else may need. */
function vitestWritesFiles() {
  return readdirSync('.')
    .filter((name) => /^vite(st)?\.config\./.test(name))
    .some((name) => /reporters[\s\S]*(junit|json|html|blob|outputFile)/.test(readFileSync(name, 'utf8')));
}

const RUNNERS = [
  [
    /\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/,
    () => hasFlag(/^--(json|outputFile|listTests|showConfig)/) || addFlags('--json', `--outputFile=${fileFor('jest')}`),
  ],
  [
    /\/vitest\/vitest\.mjs$/,
    () => {
      const hasReporter = hasFlag(/^--reporter/);
      if (hasFlag(/^(--outputFile|(--reporter=)?json$|(list|bench|init)$)/) || (!hasReporter && vitestWritesFiles()))
        return;
      addFlags(
        ...(hasReporter ? [] : ['--reporter=default']),
        '--reporter=json',
        `--outputFile.json=${fileFor('vitest')}`,
      );
    },
  ],
  [/\/mocha\/bin\/_?mocha(\.js)?$/, () => addFlags('--require', join(__dirname, 'mocha.cjs'))],
  [
    /\/(@playwright\/test|playwright)\/cli\.js$/,
    () => {
      process.env.PW_TEST_REPORTER ??= join(__dirname, 'playwright.cjs');
    },
  ],
];

/** Turbo would end the other packages at the first failure, and which tests had passed by then is chance. */
function keepTurboGoing(program) {
  const [major, minor] = require(join(program, '../../package.json')).version.split('.').map(Number);
  const isRun = args[0] === 'run' || /^test/.test(args[0]);
  if (isRun && (major > 2 || (major === 2 && minor >= 4)) && !hasFlag(/^--continue/))
    addFlags('--continue=dependencies-successful');
}

try {
  const program = realpathSync(process.argv[1]);
  const [, addReporter] = RUNNERS.find(([pattern]) => pattern.test(program)) ?? [];
  // A task runner may pass NODE_OPTIONS on, and no other variable.
  if (process.env.RALPH_TEST_REPORTS) addReporter?.();
  if (process.env.RALPH_TEST_REPORTS && program.endsWith('/turbo/bin/turbo')) keepTurboGoing(program);
  // node:test prints each file's output and results together, and names no file that has tests.
  if (process.env.NODE_TEST_CONTEXT && process.env.RALPH_NAME_TEST_FILES && isMainThread) {
    delete process.env.RALPH_NAME_TEST_FILES;
    writeSync(1, `ralph-test-file: ${process.argv[1]}\n`);
  }
  // A runner that a test starts is that test's business.
  if (addReporter || process.env.NODE_TEST_CONTEXT)
    process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(/ ?--require "[^"]*preload\.cjs"/, '');
} catch {
  // There is no script, as with `node -e`. Nothing here may keep a check from running.
}
