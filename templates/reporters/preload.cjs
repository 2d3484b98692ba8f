// durable-ralph has Node.js load this into each process of a check. In a test runner it adds a reporter that names
// every test. In any other program it does nothing.
const { readdirSync, readFileSync, realpathSync } = require('node:fs');
const { join } = require('node:path');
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

try {
  const program = realpathSync(process.argv[1]);
  const [, addReporter] = RUNNERS.find(([pattern]) => pattern.test(program)) ?? [];
  // A task runner may pass NODE_OPTIONS on, and no other variable.
  if (process.env.RALPH_TEST_REPORTS) addReporter?.();
  // A runner that a test starts is that test's business.
  if (addReporter || process.env.NODE_TEST_CONTEXT)
    process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(/ ?--require "[^"]*preload\.cjs"/, '');
} catch {
  // There is no script, as with `node -e`. Nothing here may keep a check from running.
}
