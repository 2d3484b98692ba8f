import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { findCycle } from '../../core/tasks/graph.ts';
import { walk } from '../../system/disk/files.ts';

const LAYERS = JSON.parse(readFileSync('tsconfig.json', 'utf8')).include;
const imports = LAYERS.flatMap((layer) => walk(layer)).flatMap((file) =>
  [
    ...readFileSync(file, 'utf8').matchAll(/(?:^import (type )?[^']*|^export [^'=(]* from |import\()'(\.[^']+\.ts)'/gm),
  ].map(([, typeOnly, path]) => ({ file, target: join(dirname(file), path), typeOnly: Boolean(typeOnly) })),
);

test('no folders import each other in a circle, counting type imports', () => {
  const nodes = [...new Set(imports.flatMap(({ file, target }) => [dirname(file), dirname(target)]))].map((name) => ({
    name,
    dependsOn: imports
      .filter(({ file, target }) => dirname(file) === name && dirname(target) !== name)
      .map(({ target }) => dirname(target)),
  }));
  expect(nodes.length).toBeGreaterThan(LAYERS.length);
  expect(findCycle(nodes)).toBeNull();
});

test('workflows take only a type from the activities', () => {
  const taken = imports.filter(({ file, target }) => file.startsWith('workflows/') && target.startsWith('activities/'));
  expect(new Set(taken.map(({ typeOnly }) => typeOnly))).toEqual(new Set([true]));
});

test('the linter refuses every import against the direction of the layers, and no other', async () => {
  const root = mkdtempSync(join(tmpdir(), 'ralph-layers-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  writeFileSync(
    join(root, 'biome.json'),
    JSON.stringify({ ...JSON.parse(readFileSync('biome.json', 'utf8')), vcs: {} }),
  );
  const pairs = LAYERS.flatMap((from) => LAYERS.filter((to) => to !== from).map((to) => [from, to]));
  for (const [from, to] of pairs) {
    mkdirSync(join(root, from, 'deep'), { recursive: true });
    writeFileSync(
      join(root, from, 'deep', `${to}.ts`),
      `import type { A } from '../../${to}/a.ts';\n\nexport type B = A;\n`,
    );
  }
  const { stdout } = await execa(
    join(process.cwd(), 'node_modules/.bin/biome'),
    ['lint', '--reporter=github', '--max-diagnostics=none'],
    { cwd: root, reject: false },
  );
  const refused = [...stdout.matchAll(/noRestrictedImports,file=\S*?(\w+)\/deep\/(\w+)\.ts/g)].map(
    ([, from, to]) => `${from} ${to}`,
  );
  const isWrong = ([from, to]) =>
    LAYERS.indexOf(to) > LAYERS.indexOf(from) ||
    (from === 'workflows' && to !== 'core') ||
    (from === 'client' && /activities|workflows/.test(to));
  expect(refused.sort()).toEqual(
    pairs
      .filter(isWrong)
      .map((pair) => pair.join(' '))
      .sort(),
  );
});
