import { createHash } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { execa } from 'execa';
import { equip } from '../../checkouts/environment/index.ts';
import { confine } from '../../system/confinement.ts';
import { statOf, walk } from '../../system/disk/files.ts';

/** Runs a command as the engine would in a place. A line `FAILED name` of its output is a failing test. */
export async function runIn(place, command, env = {}) {
  const launch = confine(place, { argv: ['sh', '-c', command], env });
  const options = { cwd: launch.cwd, env: launch.env, extendEnv: false, reject: false, all: true };
  const { failed, exitCode, all } = await execa(launch.argv[0], launch.argv.slice(1), { ...options, stdin: 'ignore' });
  const names = [...String(all).matchAll(/^FAILED (.+)/gm)].map(([, name]) => name);
  const result = { green: !failed, interrupted: false, summary: `exit ${exitCode}`, output: String(all) };
  return { ...result, failed: names.length > 0 ? names : null };
}

/** Equips a clone, and also gives the commands that this ran. */
export async function equipped(clone, options = {}) {
  const ran = [];
  const run = (place, _name, command, env) => {
    ran.push(command);
    return runIn(place, command, env);
  };
  return { ...(await equip(clone, run, options)), ran };
}

/** Every file under some folders with its content, apart from git's own. */
export function contentsOf(...folders) {
  const content = (path) =>
    statOf(path).isSymbolicLink() ? readlinkSync(path) : createHash('sha1').update(readFileSync(path)).digest('hex');
  const paths = folders.flatMap((folder) => walk(folder)).filter((path) => !/\/\.git\/(?!hooks\/|config$)/.test(path));
  return Object.fromEntries(paths.map((path) => [path, content(path)]));
}
