// Measures an iteration against a shell loop's, and a run against its own test suite. Linux only.
// Usage: node bench/iteration.mjs [small] [tracked] [ignored] [suite]
import { execFileSync } from 'node:child_process';
import { Bed, machine, plan, printTable, succeed, wanted } from './bed.mjs';
import { engineIteration, flags, shellIteration } from './loops.mjs';

const bed = new Bed();

/** Fifty files to a folder, and fifty folders to a folder. */
function manyFiles(top, amount) {
  const pathOf = (n) => `${top}/a${Math.floor(n / 2500)}/b${Math.floor(n / 50)}/file${n}.js`;
  return Object.fromEntries(Array.from({ length: amount }, (_, n) => [pathOf(n), `export default ${n};\n`]));
}

async function againstShell(name, files, tasks, goal) {
  const rows = [];
  for (const reviews of [false, true]) {
    const fresh = () => bed.repo({ ...files, 'PLAN.md': plan(tasks) });
    const [forShell, forEngine] = [fresh(), fresh()];
    execFileSync('sync');
    const shell = shellIteration(forShell, tasks, { reviews });
    const engine = await engineIteration(forEngine, { reviews });
    const label = `${name}, ${reviews ? 'with review and proof' : 'without review and proof'}`;
    rows.push([label, `${shell} ms`, `${engine} ms`, `${(engine / shell).toFixed(1)}×`, goal]);
  }
  return rows;
}

/** Each task adds a module and its test to a suite that takes ten seconds. */
async function againstSuite() {
  const tasks = 10;
  const repo = bed.repo({
    'PLAN.md': Array.from({ length: tasks }, (_, index) => `- [ ] Add part ${index + 1}\n`).join(''),
    'package.json': '{"scripts": {"test": "node --test"}}',
    'test/slow.test.js': "require('node:test')('slow', () => new Promise((resolve) => setTimeout(resolve, 10_000)));",
  });
  const agent = `cat > /dev/null; t=$RALPH_TASK_ID
if [ $RALPH_ROLE = review ]; then echo '{"verdict": "RUGGED", "why": "fine"}'; exit; fi
mkdir -p src; echo 'exports.ok = true;' > src/$t.js
echo "require('node:test')('$t', () => require('node:assert')(require('../src/$t.js').ok));" > test/$t.test.js`;
  const { ms, stdout } = await succeed(repo.ralph('run', ...flags(agent, { reviews: true }), '--json'));
  const result = JSON.parse(stdout);
  if (result.freshCheckout !== 'green' || result.tasks.some(({ evidence }) => evidence !== 'proven'))
    throw new Error(`The run left out a proof or the fresh checkout: ${stdout}`);
  // Each baseline run is on the commit of one task, since the suite grows.
  const started = performance.now();
  for (const commit of repo.git('rev-list', `-${tasks}`, 'HEAD').split('\n')) {
    repo.git('checkout', '-q', commit);
    execFileSync('npm', ['test'], { cwd: repo.dir, env: repo.env });
  }
  const alone = performance.now() - started;
  const seconds = (time) => `${Math.round(time / 1000)} s`;
  return [['Ten tasks with a 10 s suite', seconds(alone), seconds(ms), `${(ms / alone).toFixed(2)}×`, '1.4×']];
}

try {
  await succeed(bed.ralph('server', 'start'));
  const tracked = () => manyFiles('src', 50_000);
  const ignored = () => ({ ...tracked(), ...manyFiles('node_modules', 30_000), '.gitignore': 'node_modules/\n' });
  const rows = [
    ...(wanted('small') ? await againstShell('An iteration', {}, 40, '10×') : []),
    ...(wanted('tracked') ? await againstShell('50,000 tracked files', tracked(), 12, '2×') : []),
    ...(wanted('ignored') ? await againstShell('30,000 ignored ones too', ignored(), 12, '2×') : []),
    ...(wanted('suite') ? await againstSuite() : []),
  ];
  console.log(`${machine}\n`);
  printTable([['Measure', 'Baseline', '`ralph`', 'Ratio', 'Goal'], ...rows]);
} finally {
  await bed.close();
}
