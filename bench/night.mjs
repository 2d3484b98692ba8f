// Measures a whole run at its defaults against a shell loop, and the wait for its first call. Linux only.
// Usage: node bench/night.mjs [night] [first]
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Bed, machine, plan, printTable, succeed, wanted } from './bed.mjs';
import { AGENT, flags } from './loops.mjs';

const TASKS = 10;
const SLOW_AGENT = `cat > /dev/null; t=$RALPH_TASK_ID
if [ $RALPH_ROLE = review ]; then sleep 3; echo '{"verdict": "RUGGED", "why": "fine"}'; exit; fi
sleep 4; mkdir -p src; echo 'exports.double = (n) => { return 2 * n; };' > src/$t.js
echo "const { double } = require('../src/$t.js'); require('node:test')('$t', () => require('node:assert').equal(double(2), 4));" > test/$t.test.js`;
const SHELL_LOOP = `for n in $(seq ${TASKS}); do
  RALPH_ROLE=implement RALPH_TASK_ID=T$n sh -c "$0" < PLAN.md && npm test > /dev/null && git add -A &&
  git diff --cached | RALPH_ROLE=review sh -c "$0" | grep -q RUGGED && git commit -qm "feat: T$n" || exit
done`;

const bed = new Bed();
const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;

function timed(work) {
  const started = performance.now();
  work();
  return performance.now() - started;
}

/** Each task adds a module and its test. The agent takes 4 s, the suite 3 s and the reviewer 3 s. */
async function night() {
  const fresh = () =>
    bed.repo({
      'PLAN.md': Array.from({ length: TASKS }, (_, index) => `- [ ] Add part ${index + 1}\n`).join(''),
      'package.json': '{"scripts": {"test": "node --test"}}',
      'test/slow.test.js': "require('node:test')('slow', () => new Promise((resolve) => setTimeout(resolve, 3000)));",
    });
  const [forShell, forEngine] = [fresh(), fresh()];
  const shell = timed(() =>
    execFileSync('sh', ['-c', SHELL_LOOP, SLOW_AGENT], { cwd: forShell.dir, env: forShell.env }),
  );
  const { ms, stdout } = await succeed(forEngine.ralph('run', '--agent-cmd', SLOW_AGENT, '--json'));
  const result = JSON.parse(stdout);
  if (result.freshCheckout !== 'green' || result.tasks.some(({ evidence }) => evidence !== 'proven'))
    throw new Error(`The run left out a proof or the fresh checkout: ${stdout}`);
  return [['A night', seconds(shell), seconds(ms), `${(ms / shell).toFixed(2)}×`, '1.15×']];
}

/** 500 MB in 25,000 files. The baseline is `cp -a` of them. */
async function firstCall() {
  const repo = bed.repo({ 'PLAN.md': plan(1), '.gitignore': 'node_modules/\n', 'package.json': '{}' });
  for (let n = 0; n < 25_000; n++) {
    const folder = join(repo.dir, 'node_modules', `package${Math.floor(n / 50)}`, `part${Math.floor(n / 10)}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `file${n}.js`), Buffer.alloc(20_000, `// ${n}\n`));
  }
  execFileSync('sync');
  const copy = timed(() => execFileSync('cp', ['-a', join(repo.dir, 'node_modules'), join(repo.out, 'copy')]));
  const wait = async () => {
    execFileSync('sync');
    const started = Date.now();
    await succeed(repo.ralph('run', ...flags(AGENT, { reviews: true })));
    return Number(repo.noted('starts').at(-1)) - started;
  };
  const cold = await wait();
  writeFileSync(join(repo.dir, 'PLAN.md'), plan(2).replace('pending', 'done'));
  const warm = await wait();
  return [
    ['To the first call, in a new checkout', seconds(copy), seconds(cold), `${(cold / copy).toFixed(1)}×`, '1×'],
    ['The same in a used one', '', seconds(warm), '', '3 s'],
  ];
}

try {
  await succeed(bed.ralph('server', 'start'));
  const rows = [...(wanted('night') ? await night() : []), ...(wanted('first') ? await firstCall() : [])];
  console.log(`${machine}\n`);
  printTable([['Measure', 'Baseline', '`ralph`', 'Ratio', 'Goal'], ...rows]);
} finally {
  await bed.close();
}
