// Builds the package when npm installs it from a checkout or a git URL.
import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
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

function installDependencies() {
  const inherited = /^npm_config_(global|location|prefix|local_prefix|omit|include|only|production)$/i;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !inherited.test(name)));
  const args = ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  execFileSync('npm', args, { cwd: here, env, stdio: ['ignore', 2, 2] });
}

// For a git URL, npm runs this script while it installs its clone, and again to pack it. A global install leaves
// everything to the second run. Any other builds in both: as a git dependency of a git dependency, it cannot tell
// them apart, because npm then sets this variable for both.
const insideCloneInstall = Boolean(process.env._PACOTE_NO_PREPARE_);
const link = strayLink();
if (!(link && insideCloneInstall)) {
  if (link) {
    // Nothing is being unpacked through the link only because package.json has `bundleDependencies`: npm finishes
    // with such a package before it begins on the package's other dependencies.
    unlinkSync(link);
    mkdirSync(link);
  }
  if (!existsSync('node_modules/esbuild')) installDependencies();
  await import('./build.mjs');
}
