import { execFileSync } from 'node:child_process';
import { obtainTemporal } from '../../worker/program.ts';

/** The tests drive the built command line, on the server that a user would get. */
export default async function setup() {
  execFileSync(process.execPath, ['scripts/build.mjs'], { stdio: 'inherit' });
  process.env.RALPH_TEMPORAL_BIN = await obtainTemporal(console.log);
}
