// Builds dist/: the command line, the library, the worker, the workflow bundle, the grammars, the types and the schema of ralph.yml.
import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { brotliCompressSync, constants } from 'node:zlib';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';

const root = join(dirname(fileURLToPath(import.meta.url)), '..');
const dist = (name) => join(root, 'dist', name);
rmSync(dist(''), { recursive: true, force: true });

// Its reader of profiles is bundled with what it imports, since every command needs it.
const temporalSdk = {
  name: 'temporal-sdk',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^@temporalio\// }, ({ path, importer }) =>
      `${path} ${importer}`.includes('@temporalio/envconfig') ? undefined : { path, external: true },
    ),
};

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
  // The Temporal SDK is an ordinary dependency: it has native code, and starts a thread from a file of its own. Playwright reads files of its own.
  external: ['@grpc/grpc-js', 'protobufjs', 'playwright-core'],
  plugins: [temporalSdk],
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
    keeper: 'client/gateway/server-keeper.ts',
    camera: 'checkouts/camera.ts',
    courier: 'worker/courier.ts',
    reviver: 'worker/reviver.ts',
    'acp-bridge': 'agents/acp-bridge/main.ts',
    options: 'core/options/options.ts',
    syntax: 'system/syntax.ts',
  },
});
chmodSync(dist('ralph.js'), 0o755);

// One file, so that a sandbox need show no other.
await build({
  ...shared,
  splitting: false,
  entryPoints: { 'claude-hook': 'agents/claude-permission-hook/main.ts' },
  outExtension: { '.js': '.mjs' },
});

// The dashboard's script goes into its pages.
const inBrowser = await build({
  absWorkingDir: root,
  entryPoints: ['templates/dashboard.js'],
  outdir: 'dist',
  bundle: true,
  format: 'esm',
  minify: true,
  metafile: true,
});

// Tree-sitter's loader finds its runtime beside its own file, so it cannot be bundled. The grammars shrink to a fifteenth.
const treeSitter = 'node_modules/@vscode/tree-sitter-wasm';
const wasm = (name) => join(root, treeSitter, 'wasm', name);
const { GRAMMARS } = await import(pathToFileURL(dist('syntax.js')));
mkdirSync(dist('grammars'));
copyFileSync(wasm('tree-sitter.js'), dist('grammars/tree-sitter.cjs'));
copyFileSync(wasm('tree-sitter.wasm'), dist('grammars/tree-sitter.wasm'));
for (const name of Object.keys(GRAMMARS)) {
  const params = { [constants.BROTLI_PARAM_QUALITY]: 6 };
  writeFileSync(
    dist(`grammars/${name}.wasm.br`),
    brotliCompressSync(readFileSync(wasm(`tree-sitter-${name}.wasm`)), { params }),
  );
}

const bundled = new Set([
  treeSitter,
  ...Object.keys({ ...metafile.inputs, ...inBrowser.metafile.inputs }).flatMap(
    (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
  ),
]);
const licences = [...bundled].sort().map((folder) => {
  const file = readdirSync(join(root, folder)).find((name) => /^licen[cs]e/i.test(name));
  const { name, version, license } = JSON.parse(readFileSync(join(root, folder, 'package.json'), 'utf8'));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(join(root, folder, file), 'utf8') : ''}`;
});
// That package has only its own licence, and not those of what it is built from.
licences.push(readFileSync(join(root, 'scripts', 'grammar-licences.txt'), 'utf8'));
writeFileSync(dist('THIRD-PARTY-LICENSES.txt'), licences.join(`\n${'-'.repeat(80)}\n`));

const { configJsonSchema } = await import(pathToFileURL(dist('options.js')));
writeFileSync(dist('ralph.schema.json'), `${JSON.stringify(configJsonSchema(), null, 2)}\n`);
for (const name of ['options.js', 'options.js.map', 'syntax.js', 'syntax.js.map']) rmSync(dist(name));

const { code } = await bundleWorkflowCode({
  workflowsPath: join(root, 'workflows', 'index.ts'),
  payloadConverterPath: join(root, 'workflows', 'payloads.ts'),
  workflowInterceptorModules: [join(root, 'workflows', 'interceptors.ts')],
  logger: new DefaultLogger('ERROR'),
});
writeFileSync(dist('workflows.js'), code);

const typescript = dirname(createRequire(import.meta.url).resolve('typescript/package.json'));
execFileSync(
  process.execPath,
  [join(typescript, 'bin', 'tsc'), '--declaration', '--emitDeclarationOnly', '--outDir', dist('types')],
  { cwd: root, stdio: 'inherit' },
);
