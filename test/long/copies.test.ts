import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { world } from '../support/world.ts';

const { repo } = world();

const testOf = (name, body) =>
  `const fs = require('fs'), assert = require('assert');\nrequire('node:test')('${name}', () => { ${body} });\n`;
const project = (source) => ({
  '.gitignore': 'uploads\n',
  'package.json': '{"scripts": {"test": "node --test test/"}}',
  'PLAN.md': '- [ ] Mend it\n',
  'lib.js': source,
  'test/old.test.js': testOf('loads', "require('../lib.js');"),
});

describe.concurrent("a person's ignored files in the proof", () => {
  test('old code that deletes too much deletes only copies', async () => {
    const prune = (filter) =>
      `const fs = require('fs');\nexports.prune = (d) => fs.readdirSync(d, { recursive: true }).filter((f) => ${filter}).forEach((f) => fs.rmSync(d + '/' + f));\n`;
    const r = repo(project(prune("f.includes('.')")));
    r.write({
      ...Object.fromEntries(Array.from({ length: 2001 }, (_, n) => [`uploads/2026/${n}.jpg`, 'photo'])),
      '../new/lib.js': prune("f.endsWith('.tmp')"),
      '../new/test/prune.test.js': testOf(
        'keeps photos',
        "fs.mkdirSync('uploads', { recursive: true }); fs.writeFileSync('uploads/x.jpg', ''); require('../lib.js').prune('uploads/2026'); require('../lib.js').prune('uploads'); assert(fs.existsSync('uploads/x.jpg'));",
      ),
    });
    const result = await r.run('cp -R "$OUT"/new/* .');
    expect(readdirSync(join(r.dir, 'uploads/2026')), result.log).toHaveLength(2001);
    expect(result, result.log).toMatchObject({ state: 'done', tasks: [{ evidence: 'proven' }] });
  });

  test("a test that fails only for want of the agent's own ignored file proves nothing", async () => {
    const r = repo(project('exports.a = 1;\n'));
    r.write({
      '../new/uploads/film': '',
      '../new/lib.js': 'exports.a = 1; // one\n',
      '../new/test/film.test.js': `${testOf('has the film', "assert(fs.existsSync('uploads/film'));")}require('node:test')('adds', () => assert.equal(require('../lib.js').a, 1));\n`,
    });
    const result = await r.run('cp -R "$OUT"/new/* .', '--fresh-checkout', 'off');
    expect(result, result.log).toMatchObject({ state: 'done', tasks: [{ evidence: 'checked' }] });
  });
});
