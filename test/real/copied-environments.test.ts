import { statSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { confine } from '../../system/confinement.ts';
import { stampOf, walk } from '../../system/disk/files.ts';
import { makePrivateCheckout } from '../../system/git/private-checkout.ts';
import { findRepo, Repo } from '../../system/git/repo.ts';
import { TOOLCHAIN_ENV } from '../support/toolchains.ts';
import { world } from '../support/world.ts';

// Real installers, run in a private checkout, leave the person's own environment as it was.

const { repo, env } = world();

const shell = async (cwd, script, more = {}) =>
  (await execa('sh', ['-ec', script], { cwd, env: { ...env, ...TOOLCHAIN_ENV, ...more }, extendEnv: false })).stdout;
const stamps = (folder) => walk(folder).map((path) => [path, stampOf(path)]);

async function checkOut(r, only) {
  const directory = join(r.out, 'checkout');
  const spec = { head: 'HEAD', tree: 'HEAD', withheld: [], only };
  const made = await makePrivateCheckout(new Repo(await findRepo(r.dir)), directory, spec);
  const place = { workdir: directory, repo: new Repo(made.repo), confinement: { kind: 'none' } };
  const added = Object.entries(confine(place, { argv: [] }).env).filter(([name]) => !(name in process.env));
  return { directory, run: (script) => shell(directory, script, Object.fromEntries(added)) };
}

test("a copied Python environment imports the checkout's source, and pip changes only the copy", async () => {
  const r = repo({
    '.gitignore': 'env\n*.egg-info\n__pycache__\n',
    'pyproject.toml': '[project]\nname = "shop"\nversion = "1"\n[project.scripts]\nshop = "shop:main"\n',
    'shop/__init__.py': 'def main():\n    print(__file__)\n',
  });
  await shell(r.dir, 'python3 -m venv env; env/bin/pip install -q -e . six');
  const before = stamps(join(r.dir, 'env'));
  const { directory, run } = await checkOut(r);
  expect(await run('env/bin/shop')).toBe(join(directory, 'shop/__init__.py'));
  await run(
    'env/bin/pip uninstall -qy six; . env/bin/activate; pip install -q iniconfig; python -c "import iniconfig"',
  );
  expect(stamps(join(r.dir, 'env'))).toEqual(before);
});

test.for([
  ['copied', undefined, 'true'],
  ['installed', [], 'pnpm install --frozen-lockfile'],
])("pnpm's packages, %s, work and share no file with the person's", async ([, only, install]) => {
  const r = repo({ '.gitignore': 'node_modules\n', 'package.json': '{}' });
  await shell(r.dir, 'pnpm add semver@7');
  r.commit();
  const { directory, run } = await checkOut(r, only);
  await run(install);
  expect(await run('pnpm exec semver 1.2.3 -i')).toBe('1.2.4');
  const links = (root) => statSync(join(root, 'node_modules/semver/index.js')).nlink;
  expect(links(directory)).toBe(1);
});
