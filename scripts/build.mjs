// Builds dist/: the command line, the library, the worker, the workflow bundle, the types and the schema of ralph.yml.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';

const root = join(dirname(fileURLToPath(import.meta.url)), '..');
const dist = (name) => join(root, 'dist', name);
rmSync(dist(''), { recursive: true, force: true });

// The other libraries are bundled because loading their hundreds of files would be most of a command's time.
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
  // The Temporal SDK is an ordinary dependency: it has native code, and starts a thread from a file of its own.
  external: ['@temporalio/*'],
  metafile: true,
  minifyWhitespace: true,
  sourcemap: 'linked',
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
  legalComments: 'linked',
  logLevel: 'warning',
};
const { metafile } = await build({
  ...shared,
  entryPoints: {
    ralph: 'client/cli/main.ts',
    index: 'client/library/index.ts',
    worker: 'worker/main.ts',
    keeper: 'worker/server-keeper.ts',
    courier: 'worker/courier.ts',
    reviver: 'worker/reviver.ts',
    'acp-bridge': 'agents/acp-bridge/main.ts',
    options: 'core/options.ts',
  },
});
chmodSync(dist('ralph.js'), 0o755);

const bundled = new Set(
  Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []),
);
const licences = [...bundled].sort().map((folder) => {
  const file = readdirSync(join(root, folder)).find((name) => /^licen[cs]e/i.test(name));
  const { name, version, license } = JSON.parse(readFileSync(join(root, folder, 'package.json'), 'utf8'));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(join(root, folder, file), 'utf8') : ''}`;
});
writeFileSync(dist('THIRD-PARTY-LICENSES.txt'), licences.join(`\n${'-'.repeat(80)}\n`));

const { configJsonSchema } = await import(pathToFileURL(dist('options.js')));
writeFileSync(dist('ralph.schema.json'), `${JSON.stringify(configJsonSchema(), null, 2)}\n`);
for (const name of ['options.js', 'options.js.map']) rmSync(dist(name));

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
