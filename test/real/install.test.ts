import { cpSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { ROOT, world } from '../support/world.ts';

const { env, root } = world();

describe('installed outside the checkout', () => {
  const source = join(root, 'source');
  const npm = (cwd, ...args) => {
    const own = Object.fromEntries(
      Object.entries(process.env).filter(([name]) => !/^npm_(config_local_prefix|package|lifecycle)/i.test(name)),
    );
    return execa('npm', [...args, '--no-audit', '--no-fund', '--prefer-offline'], { cwd, env: own, extendEnv: false });
  };
  const addresses = {
    async tarball() {
      const { stdout } = await npm(ROOT, 'pack', '--ignore-scripts', '--json', '--pack-destination', root);
      return join(root, JSON.parse(stdout)[0].filename);
    },
    async git() {
      const files = (await execa('git', ['ls-files', '-co', '--exclude-standard'], { cwd: ROOT })).stdout.split('\n');
      if (existsSync(source)) return `git+file://${source}`;
      for (const file of files.filter((one) => existsSync(join(ROOT, one))))
        cpSync(join(ROOT, file), join(source, file));
      await execa(
        'sh',
        ['-c', 'git init -q && git add -A && git -c user.name=T -c user.email=t@localhost commit -qm source'],
        { cwd: source, env },
      );
      return `git+file://${source}`;
    },
  };

  // The first two cover both sources and both scopes.
  const pairings = [
    ['tarball', 'local'],
    ['git', 'global'],
    ['tarball', 'global'],
    ['git', 'local'],
  ].slice(0, process.env.ALL_CASES ? 4 : 2);
  test.for(pairings)('from a %s, %s, it runs its demo', { timeout: 400_000 }, async ([from, scope]) => {
    const target = join(root, `${from}-${scope}`);
    mkdirSync(target);
    const where = [...(scope === 'global' ? ['--global'] : []), '--prefix', target];
    const installed = await npm(target, 'install', '--loglevel=warn', ...where, await addresses[from]());
    // npm only warns of a file that it could not unpack.
    expect(installed.stderr.split('\n').find((line) => line.includes('TAR_ENTRY_ERROR'))).toBeUndefined();
    // This fails if a dependency is missing, or has the wrong version.
    await npm(target, 'ls', '--all', ...where);
    const program = join(target, scope === 'global' ? 'bin/ralph' : 'node_modules/.bin/durable-ralph');
    const flags = scope === 'local' ? ['--compose'] : [];
    const { stdout, stderr } = await execa(program, ['demo', '--json', ...flags], {
      cwd: target,
      env: { ...env, TMPDIR: target },
      extendEnv: false,
    });
    expect([JSON.parse(stdout), stderr]).toMatchObject([
      { state: 'done', iterations: 4 },
      expect.stringContaining('SCRIPTED AGENT'),
    ]);
  });
});
