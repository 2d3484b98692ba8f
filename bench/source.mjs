import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

export const root = fileURLToPath(new URL('..', import.meta.url));

/** Imports modules of the source, such as `plan/index`, which the built package does not export. */
export async function importSource(name, modules) {
  const outfile = join(root, '.cache', `bench-${name}.mjs`);
  const stdin = { contents: modules.map((one) => `export * from './${one}.ts';`).join(''), resolveDir: root };
  await build({ stdin, bundle: true, packages: 'external', format: 'esm', platform: 'node', outfile });
  return import(outfile);
}
