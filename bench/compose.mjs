// Measures composed builds against the lower bound on their time, and one of 200 components. Linux only.
// Usage: node bench/compose.mjs [seconds that an agent sleeps]
import { Bed, machine, printTable, succeed } from './bed.mjs';

const SECONDS = Number(process.argv[2] ?? 5);
const PARALLEL = 3;
const MANY = 200;

const leaves = (amount, needs) =>
  Object.fromEntries(Array.from({ length: amount }, (_, index) => [`leaf${index}`, needs]));
const GRAPHS = {
  diamond: { base: [], left: ['base'], right: ['base'], top: ['left', 'right'] },
  fan: leaves(6, []),
  // The leaves come first in the file, so starting in file order would hold up the chain.
  lopsided: { ...leaves(5, []), a: [], b: ['a'], c: ['b'], d: ['c'] },
};

const bed = new Bed();

async function build(graph, seconds, parallel) {
  const component = ([name, needs]) =>
    `  - { name: ${name}, task: Build it., depends_on: [${needs}], validation: test -f work/${name} }`;
  const repo = bed.repo({ 'c.yml': `components:\n${Object.entries(graph).map(component).join('\n')}\n` });
  const agent = `cat > /dev/null; sleep ${seconds}; mkdir -p work; echo done > work/$RALPH_COMPONENT`;
  const { ms, stdout } = await succeed(
    repo.ralph('compose', 'c.yml', '--agent-cmd', agent, '--review', 'off', '--parallel', String(parallel), '--json'),
  );
  return { seconds: ms / 1000, ...JSON.parse(stdout) };
}

function lowerBound(graph) {
  const depth = (name) => 1 + Math.max(0, ...graph[name].map(depth));
  return SECONDS * Math.max(...Object.keys(graph).map(depth), Object.keys(graph).length / PARALLEL);
}

try {
  await succeed(bed.ralph('server', 'start'));
  await build({ warm: [] }, 0, 1);
  const rows = [];
  for (const [name, graph] of Object.entries(GRAPHS)) {
    const { seconds } = await build(graph, SECONDS, PARALLEL);
    rows.push([
      name,
      `${lowerBound(graph)} s`,
      `${seconds.toFixed(1)} s`,
      `${(seconds / lowerBound(graph)).toFixed(2)}×`,
    ]);
  }
  // These mostly sleep, and are held to no goal, so they run side by side.
  const serial = await Promise.all(Object.values(GRAPHS).map((graph) => build(graph, SECONDS, 1)));
  console.log(`${machine}, agents that sleep ${SECONDS} s\n`);
  printTable([
    ['Graph', 'Lower bound', `\`--parallel ${PARALLEL}\``, 'Ratio', '`--parallel 1`'],
    ...rows.map((row, index) => [...row, `${serial[index].seconds.toFixed(1)} s`]),
  ]);

  const many = Object.fromEntries(
    Array.from({ length: MANY }, (_, index) => [`c${index}`, index < 10 ? [] : [`c${index - 10}`]]),
  );
  const { result, samples } = await bed.watchingMemory(build(many, 0, PARALLEL));
  const lengths = bed
    .workflows(`WorkflowId = '${result.workflowId}'`)
    .map(({ historyLength }) => Number(historyLength));
  const peak = (from, to) => Math.round(Math.max(...samples.slice(samples.length * from, samples.length * to)));
  console.log(
    `\n${MANY} components: ${result.state} in ${Math.round(result.seconds)} s, over ${lengths.length} executions of at most ${Math.max(...lengths)} events.`,
  );
  console.log(
    `The worker's memory peaked at ${peak(0, 0.5)} MiB in the first half, and at ${peak(0.5, 1)} MiB in the second.`,
  );
} finally {
  await bed.close();
}
