// Real bug fixes, applied by a scripted agent in four ways. Only the whole fix may be proven, and neither its tests
// alone nor a fix that breaks something else may be committed. The reviewer approves of everything.
// Usage: node bench/fixes.mjs [part of a package's name]
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Bed, machine, median, printTable } from './bed.mjs';
import { installTools, loadFix, TOOLS, withAnotherFault, writeFiles } from './releases.mjs';

const [only = ''] = process.argv.slice(2);
const queue = JSON.parse(readFileSync(new URL('./fixes.json', import.meta.url), 'utf8')).filter(([, name]) =>
  name.includes(only),
);
const AGENT = `cat > /dev/null; if [ $RALPH_ROLE = review ]; then echo '{"verdict": "RUGGED"}'; else cp -R "$OUT/work/." .; fi`;
const WAYS = [
  ['Whole', 'proven', (fix) => ({ work: { ...fix.source, ...fix.tests } })],
  ['Tests only', 'refused', (fix) => ({ work: fix.tests })],
  ['With an empty test', 'checked', (fix) => ({ work: { ...fix.source, ...fix.ownTest('empty', false) } })],
  [
    'Breaks another',
    'refused',
    async (fix) => ({ work: { ...(await withAnotherFault(fix)), ...fix.tests }, more: fix.ownTest('unrelated', true) }),
  ],
];

await installTools();
const bed = new Bed();
Object.assign(bed.env, TOOLS);
const rows = [];
const costs = [];
let runs = 0;

async function tryOne(fix, { work, more }) {
  const repo = bed.repo({ ...fix.old, ...more, 'PLAN.md': '- [ ] Fix the bug\n' });
  writeFiles(join(repo.out, 'work'), work);
  const name = `fix-${++runs}`;
  const flags = [
    '--name',
    name,
    '--test-cmd',
    fix.command,
    '--gates',
    'none',
    '--max-iterations',
    '1',
    '--check-timeout',
    '60s',
  ];
  const { stdout, stderr } = await repo.ralph('run', '--json', '--agent-cmd', AGENT, ...flags);
  if (!stdout) throw new Error(`${fix.label}: ${stderr}`);
  const { tasks, iterations } = JSON.parse(stdout);
  const isCommitted = repo.git('rev-list', '--count', 'HEAD') !== '1';
  const events = bed.events(name);
  const proof = events.filter(({ key, type }) => type === 'checking' && /-change-|mutant-/.test(key));
  const [began, ended] = [
    events.find(({ key }) => key.endsWith('/proof')),
    events.find(({ phase }) => phase === 'review'),
  ];
  if (tasks[0].evidence === 'proven')
    costs.push({
      runs: proof.length,
      share: (ended.at - began.at) / events.find(({ type }) => type === 'checked').durationMs,
    });
  return { outcome: isCommitted ? tasks[0].evidence : iterations === 1 ? 'refused' : 'not tried', log: stderr };
}

async function lane() {
  for (let entry = queue.shift(); entry; entry = queue.shift()) {
    const fix = await loadFix(entry);
    const row = [`${fix.label} (${entry[0]})`];
    for (const [way, wanted, filesOf] of WAYS) {
      const { outcome, log } = await tryOne(fix, await filesOf(fix));
      row.push(outcome === wanted ? outcome : `**${outcome}**`);
      if (outcome !== wanted) console.error(`${fix.label}, ${way}: ${outcome}\n${log}`);
    }
    rows.push(row);
  }
}

await Promise.all([lane(), lane()]).finally(() => bed.close());
console.log(`${machine}\n`);
printTable([['Release', ...WAYS.map(([way]) => way)], ...rows.sort()]);
const shares = costs.map(({ share }) => share);
console.log(
  `\nA proof started the test command ${median(costs.map(({ runs }) => runs))} time(s) at the median, and ${Math.max(...costs.map(({ runs }) => runs))} at most.`,
);
console.log(
  `With its checkout it took ${median(shares).toFixed(1)} times the suite's duration at the median, and ${Math.max(...shares).toFixed(1)} at most.`,
);
process.exitCode = rows.flat().some((cell) => cell.startsWith('**')) ? 1 : 0;
