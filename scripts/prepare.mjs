// Builds the package when npm installs it from a checkout or a git URL.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, lstatSync, mkdirSync, mkdtempSync, realpathSync, rmSync, unlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';

const here = realpathSync('.');

/**
 * For `npm install -g git+…`, npm prepares its clone by installing that globally as well. The clone so gets no
 * dependencies, and the place of the real installation becomes a link to the clone, which npm is about to delete.
 */
function strayLink() {
  const place = join(
    process.env.npm_config_global_prefix ?? process.env.npm_config_prefix ?? '',
    'lib',
    'node_modules',
    'durable-ralph',
  );
  const isLink =
    basename(here).startsWith('git-clone') && lstatSync(place, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink && existsSync(place) && realpathSync(place) === here ? place : null;
}

function npm(cwd, ...args) {
  const inherited = /^npm_config_(global|location|prefix|local_prefix|omit|include|only|production)$/i;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !inherited.test(name)));
  execFileSync('npm', [...args, '--ignore-scripts', '--no-audit', '--no-fund'], { cwd, env, stdio: ['ignore', 2, 2] });
}

const link = strayLink();
if (!link) {
  if (!existsSync('node_modules/esbuild')) npm(here, 'ci', '--include=dev');
  await import('./build.mjs');
} else if (!process.env._PACOTE_NO_PREPARE_) {
  // npm runs this script twice, and this is the last time. It is writing into the clone's node_modules through the
  // link, so the build is made in a copy, whose dependencies then take the link's place.
  const copy = mkdtempSync(join(tmpdir(), 'durable-ralph-'));
  cpSync(here, copy, { recursive: true, filter: (path) => !['node_modules', '.git'].includes(basename(path)) });
  npm(copy, 'ci', '--include=dev');
  npm(copy, 'run', 'build');
  npm(copy, 'prune', '--omit=dev');
  cpSync(join(copy, 'dist'), join(here, 'dist'), { recursive: true });
  unlinkSync(link);
  mkdirSync(link);
  cpSync(join(copy, 'node_modules'), join(link, 'node_modules'), { recursive: true, verbatimSymlinks: true });
  rmSync(copy, { recursive: true });
}
