// Measures composed builds against the lower bound on their time, and one of 200 components. Linux only.
// Usage: node bench/compose.mjs [5] [10] [many]
import { Bed, machine, median, printTable, succeed, wanted } from './bed.mjs';

const PARALLEL = 3;
const MANY = 200;
const WINDOW_MS = 10_000;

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
  // The slow component is in its call until all others have started, and so at every continue-as-new.
  const agent = `date +%s%3N >> "$OUT/starts"; cat > /dev/null; sleep ${seconds}
while [ $RALPH_COMPONENT = slow ] && [ $(wc -l < "$OUT/starts") -lt ${MANY} ]; do sleep 1; done
mkdir -p work; echo done > work/$RALPH_COMPONENT`;
  const { ms, stdout } = await succeed(
    repo.ralph('compose', 'c.yml', '--agent-cmd', agent, '--review', 'off', '--parallel', String(parallel), '--json'),
  );
  const starts = repo.noted('starts').map(Number);
  return { seconds: ms / 1000, fromFirstCall: (Date.now() - starts[0]) / 1000, starts, ...JSON.parse(stdout) };
}

/** The lower bound on a build's time, in agent calls. */
function levelsOf(graph) {
  const depth = (name) => 1 + Math.max(0, ...graph[name].map(depth));
  return Math.max(...Object.keys(graph).map(depth), Object.keys(graph).length / PARALLEL);
}

async function againstLowerBound(sleep) {
  const rows = [];
  for (const [name, graph] of Object.entries(GRAPHS)) {
    const { seconds, fromFirstCall } = await build(graph, sleep, PARALLEL);
    const bound = sleep * levelsOf(graph);
    const against = (time) => `${time.toFixed(1)} s, ${(time / bound).toFixed(2)}×`;
    rows.push([name, `${sleep} s`, `${bound} s`, against(fromFirstCall), against(seconds)]);
  }
  return rows;
}

async function manyComponents() {
  const graph = { slow: [], ...leaves(MANY - 1, []) };
  const { result, samples } = await bed.watchingMemory(build(graph, 1, PARALLEL + 1));
  const executions = bed.workflows(`WorkflowId = '${result.workflowId}'`);
  const longest = Math.max(...executions.map(({ historyLength }) => Number(historyLength)));
  const handovers = executions.map(({ startTime }) => Date.parse(startTime)).filter((at) => at > result.starts[0]);
  const within = (from) => result.starts.filter((at) => at >= from && at < from + WINDOW_MS).length;
  const peak = (from, to) => Math.round(Math.max(...samples.slice(samples.length * from, samples.length * to)));
  console.log(`
${MANY} components: ${result.state} in ${Math.round(result.seconds)} s, over ${executions.length} executions of at most ${longest} events.
Agents started in ${WINDOW_MS / 1000} s: ${median(result.starts.map((at) => within(at - WINDOW_MS / 2)))} as a rule, and ${handovers.map((at) => within(at - WINDOW_MS / 2)).join(', ')} around each continue-as-new.
The worker's memory peaked at ${peak(0, 0.5)} MiB in the first half, and at ${peak(0.5, 1)} MiB in the second.`);
}

try {
  await succeed(bed.ralph('server', 'start'));
  await build({ warm: [] }, 0, 1);
  console.log(`${machine}\n`);
  const rows = [];
  for (const sleep of [5, 10].filter((seconds) => wanted(String(seconds))))
    rows.push(...(await againstLowerBound(sleep)));
  if (rows.length > 0)
    printTable([['Graph', 'Agents sleep', 'Lower bound', 'From the first call', 'Whole command'], ...rows]);
  if (wanted('many')) await manyComponents();
} finally {
  await bed.close();
}
