import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, utimesSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { afterAll, expect, test } from 'vitest';
import { writeAtomically } from '../../system/disk/write.ts';
import { ROOT, writeFiles } from '../support/world.ts';

const root = mkdtempSync(join(tmpdir(), 'ralph-test-'));
afterAll(() => rmSync(root, { recursive: true }));

test('a write that is killed half way keeps the old file, and the next process clears away what it left', () => {
  const [folder, module] = [join(root, 'killed'), join(root, 'write.cjs')];
  writeFiles(folder, { 'PLAN.md': 'old' });
  const entryPoints = [join(ROOT, 'system/disk/write.ts')];
  buildSync({
    entryPoints,
    bundle: true,
    platform: 'node',
    outfile: module,
    define: { 'import.meta.url': '__filename' },
  });
  const script = `require('node:fs').renameSync = () => process.kill(process.pid, 'SIGKILL'); require(process.argv[1]).writeAtomically('PLAN.md', 'new')`;
  spawnSync(process.execPath, ['-e', script, module], { cwd: folder });
  expect([readdirSync(folder).length, readFileSync(join(folder, 'PLAN.md'), 'utf8')]).toEqual([2, 'old']);
  writeAtomically(join(folder, 'COSTS.md'), '');
  expect(readdirSync(folder).sort()).toEqual(['COSTS.md', 'PLAN.md']);
});

test('a write under way and a file with no writer in its name stay, and an old leftover goes though its pid is in use again', () => {
  const folder = join(root, 'shared');
  const [underWay, setAside, old] = [`a.${process.ppid}.ralph-tmp`, 'b.js.ralph-tmp', `c.${process.ppid}.ralph-tmp`];
  writeFiles(folder, { [underWay]: '', [setAside]: '', [old]: '' });
  for (const name of [setAside, old]) utimesSync(join(folder, name), 1, 1);
  writeAtomically(join(folder, 'd'), '');
  expect(readdirSync(folder).sort()).toEqual([underWay, setAside, 'd']);
});
