// Builds the package when npm installs it from a checkout or a git URL. For `npm install -g git+…`, npm runs this in a
// clone without the build's dependencies, so those are installed first.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';

if (!existsSync('node_modules/esbuild') || !existsSync('node_modules/typescript')) {
  // The outer npm passes its settings down, among them that it is installing globally.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^npm_config_(global|location|prefix|omit|only|production)$/i.test(name),
    ),
  );
  execFileSync('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--global=false'], {
    env,
    stdio: ['ignore', 2, 2],
  });
}
await import('./build.mjs');
