// Lands once, and kills its own process group just before its Nth git command or change to the disk.
import processes from 'node:child_process';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { land } from '../../system/git/landing/land.ts';
import { Repo } from '../../system/git/repo.ts';

const { landing, killAt } = JSON.parse(process.argv[2]);
let steps = 0;
for (const [module, names] of [
  [processes, ['execFile']],
  [fs, ['renameSync', 'linkSync', 'symlinkSync', 'rmSync', 'rmdirSync']],
]) {
  for (const name of names) {
    const original = module[name];
    module[name] = (...args) => {
      const isIdle = name === 'rmSync' && !fs.lstatSync(args[0], { throwIfNoEntry: false });
      if (!isIdle && ++steps === killAt) process.kill(-process.pid, 'SIGKILL');
      return original(...args);
    };
  }
}
syncBuiltinESMExports();
await land({ ...landing, repo: new Repo(landing.repo.info) });
