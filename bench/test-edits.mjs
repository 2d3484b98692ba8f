// node bench/test-edits.mjs REPOSITORY...
// Gives the latest edits of test files in each repository to the guard on tests, and to that of 0.2.0, which read tokens.
// It prints how often they agree. With LIST=1 it also names each edit on which they differ. Run `npm run build` first.
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { buildSync, transformSync } from 'esbuild';

const RELEASE = '66d0e67';
const EDITS = Number(process.env.EDITS ?? 500);
const root = fileURLToPath(new URL('..', import.meta.url));
const git = (cwd, ...args) => execFileSync('git', args, { cwd, encoding: 'utf8', maxBuffer: 1 << 30, stdio: 'pipe' });

// It must lie within the package to find the grammars.
const outfile = join(root, 'dist', `test-edits-${process.pid}.cjs`);
buildSync({
  stdin: {
    contents: "export * from './activities/guards/test-source.ts'; export * from './project/checks/file-kinds.ts';",
    resolveDir: root,
  },
  bundle: true,
  platform: 'node',
  define: { 'import.meta.url': JSON.stringify(pathToFileURL(outfile)) },
  outfile,
});
const trees = (await import(pathToFileURL(outfile))).default;
rmSync(outfile);
const { code } = transformSync(git(root, 'show', `${RELEASE}:activities/guards/test-source.ts`), { loader: 'ts' });
const tokens = await import(`data:text/javascript,${encodeURIComponent(code)}`);

async function flags(guard, path, texts) {
  const [before, after] = trees.isTestFile(path) ? texts : await Promise.all(texts.map(guard.rustTests));
  return Boolean(before.trim()) && (await guard.weakening(before, after, path)) !== null;
}

const rows = {};
for (const repository of process.argv.slice(2)) {
  const row = { 'both pass': 0, 'both flag': 0, 'only 0.2.0 flags': 0, 'only this flags': 0 };
  const log = git(repository, 'log', '-5000', '--no-merges', '--no-renames', '--raw', '--no-abbrev', '--format=');
  let count = 0;
  for (const [, before, after, path] of log.matchAll(/^:\d+ \d+ (\w+) (\w+) M\t(.*)$/gm)) {
    if (count >= EDITS) break;
    if (!trees.SOURCE.test(path) || !(trees.isTestFile(path) || path.endsWith('.rs'))) continue;
    const texts = [before, after].map((blob) => git(repository, 'cat-file', 'blob', blob));
    if (!trees.isTestFile(path) && tokens.rustTests(texts[0]) === tokens.rustTests(texts[1])) continue;
    const [old, now] = [await flags(tokens, path, texts), await flags(trees, path, texts)];
    const result = old === now ? `both ${now ? 'flag' : 'pass'}` : `only ${now ? 'this' : '0.2.0'} flags`;
    row[result]++;
    count++;
    if (old !== now && process.env.LIST)
      console.log(`${result}: git -C ${repository} diff ${before} ${after} # ${path}`);
  }
  rows[repository] = row;
}
console.table(rows);
