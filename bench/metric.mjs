// How often `--metric` takes noise for a gain, and how often it finds a real one. The number is the time of a real loop.
//
//   npm run bench:metric [-- ATTEMPTS GAINS]
import { Bed, machine, printTable } from './bed.mjs';

const [attempts = '100', gains = '5'] = process.argv.slice(2);
const FILES = {
  'work.js':
    'const rounds = Math.round(12000000);\nmodule.exports = () => { let sum = 0; for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) % 1009; return sum; };\n',
  'bench.js':
    "const work = require('./work.js');\nconst from = performance.now();\nwork();\nconsole.log(performance.now() - from);\n",
};

const bed = new Bed();
try {
  const rows = [
    await tryOut('A comment', 'echo "// $RALPH_ITERATION" >> work.js', attempts),
    await tryOut('A tenth less work', `sed -i.old '1s/);/ * 0.9);/' work.js && rm work.js.old`, gains),
  ];
  console.log(`${machine}\n`);
  printTable([['Each attempt', 'Kept', 'Pairs of measurements, on average', 'The start, in ms'], ...rows]);
} finally {
  await bed.close();
}

async function tryOut(what, change, amount) {
  const name = `attempts-${amount}-${what.length}`;
  const { stdout } = await bed
    .repo(FILES)
    .ralph(
      ...['run', 'Make it faster', '--metric', 'node bench.js', '--minimize', '--name', name, '--json'],
      ...[
        '--agent-cmd',
        `cat > /dev/null; ${change}`,
        '--review',
        'off',
        '--max-iterations',
        amount,
        '--max-failures',
        amount,
      ],
    );
  const { history } = JSON.parse(stdout).metric;
  const texts = bed.events(name).flatMap(({ type, text }) => (type === 'measured' ? text : []));
  const pairs = texts.reduce((sum, text) => sum + Number(/medians of (\d+)/.exec(text)?.[1] ?? 0), 0);
  const kept = history.filter((one) => one.kept).length;
  return [what, `${kept} of ${history.length}`, (pairs / history.length).toFixed(1), texts[0].replace(/^\D+/, '')];
}
