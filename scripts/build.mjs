// Builds dist/: the command line, the library, the worker, the workflow bundle, the types and the schema of ralph.yml.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';

const root = join(dirname(fileURLToPath(import.meta.url)), '..');
const dist = (name) => join(root, 'dist', name);
rmSync(dist(''), { recursive: true, force: true });

// Libraries are bundled because loading their hundreds of files would be most of a command's time.
const shared = {
  absWorkingDir: root,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  external: ['@temporalio/*'],
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
  legalComments: 'linked',
  logLevel: 'warning',
};
await build({
  ...shared,
  entryPoints: {
    ralph: 'client/cli/main.ts',
    index: 'client/index.ts',
    worker: 'worker/main.ts',
    keeper: 'worker/keeper.ts',
    options: 'core/options.ts',
  },
});
writeFileSync(dist('ralph.js'), `#!/usr/bin/env node\n${readFileSync(dist('ralph.js'))}`);
chmodSync(dist('ralph.js'), 0o755);

const { configJsonSchema } = await import(pathToFileURL(dist('options.js')));
writeFileSync(dist('ralph.schema.json'), `${JSON.stringify(configJsonSchema(), null, 2)}\n`);
rmSync(dist('options.js'));

const { code } = await bundleWorkflowCode({
  workflowsPath: join(root, 'workflows', 'index.ts'),
  payloadConverterPath: join(root, 'workflows', 'payloads.ts'),
  logger: new DefaultLogger('ERROR'),
});
writeFileSync(dist('workflows.js'), code);

const typescript = dirname(createRequire(import.meta.url).resolve('typescript/package.json'));
execFileSync(
  process.execPath,
  [join(typescript, 'bin', 'tsc'), '--declaration', '--emitDeclarationOnly', '--outDir', dist('types')],
  { cwd: root, stdio: 'inherit' },
);
