// Measures an iteration against a shell loop's. Linux only.
// Usage: node bench/iteration.mjs [small] [tracked]
import { execFileSync } from 'node:child_process';
import { Bed, machine, plan, printTable, succeed, wanted } from './bed.mjs';
import { engineIteration, shellIteration } from './loops.mjs';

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

try {
  await succeed(bed.ralph('server', 'start'));
  const rows = [
    ...(wanted('small') ? await againstShell('An iteration', {}, 40, '10×') : []),
    ...(wanted('tracked') ? await againstShell('50,000 tracked files', manyFiles('src', 50_000), 8, '3×') : []),
  ];
  console.log(`${machine}\n`);
  printTable([['Measure', 'Baseline', '`ralph`', 'Ratio', 'Goal'], ...rows]);
} finally {
  await bed.close();
}
