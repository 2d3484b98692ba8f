import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { filesUnder, readText } from '../../system/disk/files.ts';
import { listens } from '../../system/ports.ts';
import { findProgram } from '../../system/process/find.ts';
import { hasBrowser } from '../support/browser.ts';
import { hasTools, TOOLCHAIN_ENV } from '../support/toolchains.ts';
import { killAll, runProcesses, world, writeFiles } from '../support/world.ts';

const { repo, cli, root, home, workerPid } = world();
const MINUTES = 60_000;

/** Kills the run's worker while services are up, a few times. Its keeper starts the next. Gives the ports that it saw. */
async function killDuring(running, name) {
  const ports = new Set();
  let [kills, looks, isOver] = [0, 0, false];
  running.finally(() => {
    isOver = true;
  });
  while (!isOver) {
    const files = filesUnder(join(home, 'runs')).filter((path) => path.includes(name) && path.endsWith('/ports.json'));
    for (const file of files) for (const port of readText(file).match(/\b2\d{4}\b/g) ?? []) ports.add(Number(port));
    if (files.some((path) => path.includes('/loops/')) && kills < 3 && ++looks % 15 === 0) {
      await killAll([workerPid(/\/runs\/([^/]+)/.exec(files[0])[1])]);
      kills++;
    }
    await new Promise((resolve) => setTimeout(resolve, 300));
  }
  expect([kills, ports.size > 3]).toEqual([3, true]);
  return [...ports];
}

async function expectNothingLeft(workflowId, ports) {
  const open = await Promise.all(ports.map(listens));
  expect([runProcesses(home, workflowId), ports.filter((_, index) => open[index])]).toEqual([[], []]);
}

test.skipIf(!hasBrowser)(
  '`ralph demo --app` builds Express with SQLite and Playwright through kills, and mends what a picture shows',
  async () => {
    const running = cli(['demo', '--app', '--json'], { env: { ...TOOLCHAIN_ENV, TMPDIR: root } });
    const ports = await killDuring(running, '/runs/ralph-');
    const { stdout, stderr } = await running;
    const { state, workflowId, workdir, iterations } = JSON.parse(stdout);
    expect([state, iterations, stderr.match(/implement answered/g).length], stderr).toEqual(['done', 4, 4]);
    expect(stderr).toMatch(/\[T3\] +2 pictures. web \/ on a phone: It scrolls sideways/);
    expect(readText(join(workdir, 'features/find.js'))).toContain('90%');
    await expectNothingLeft(workflowId, ports);
  },
  15 * MINUTES,
);

const APP = `import os
from http.server import BaseHTTPRequestHandler, HTTPServer
import pg8000.native

db = pg8000.native.Connection("app", host="127.0.0.1", port=int(os.environ["DB_PORT"]), database="postgres")
db.run("CREATE TABLE visits (page text)")

class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        is_known = self.path == "/health" or os.path.exists("pages" + self.path)
        if self.path != "/health":
            db.run("INSERT INTO visits VALUES (:page)", page=self.path)
        self.send_response(200 if is_known else 404)
        self.end_headers()
        self.wfile.write(str(db.run("SELECT count(*) FROM visits")[0][0]).encode())

HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Pages).serve_forever()
`;

test.skipIf(!hasTools(['postgres', 'pytest']))(
  'three tasks of a Python app each have a PostgreSQL of their own, through kills',
  async () => {
    // PostgreSQL refuses to run as root.
    const asUser = process.getuid() === 0 ? 'unshare --map-user=65534 --map-group=65534 ' : '';
    const python = join(dirname(realpathSync(findProgram('pytest'))), 'python');
    const task = (n) =>
      `### T${n} — Add page ${n}\n- **validation:** \`test "$(curl -fs $WEB_URL/T${n})" = 1\`\n- **files/areas:** pages/T${n}\n`;
    const r = repo({
      'app.py': APP,
      'PLAN.md': [1, 2, 3].map(task).join('\n'),
      'ralph.yml': `services:
  web:
    start: ${python} app.py
    ready: /health
    needs: [db]
  db:
    reset: rm -rf .pg && ${asUser}initdb -D .pg -U app --no-sync
    start: ${asUser}postgres -D .pg -p $PORT -k '' -h 127.0.0.1 -F
    ready: pg_isready -h 127.0.0.1 -p $PORT
`,
    });
    const work =
      'mkdir -p pages; touch pages/$RALPH_COMPONENT; curl -fs $WEB_URL/$RALPH_COMPONENT >> "$OUT/visits"; sleep 5';
    const running = r.run(work, '--parallel', '3', '--name', 'python');
    const ports = await killDuring(running, '/runs/python-');
    const result = await running;
    expect([result.state, r.prompts().length, r.noted('visits')], result.log).toEqual(['done', 3, '111']);
    expect(r.git('ls-files')).toBe('PLAN.md\napp.py\npages/T1\npages/T2\npages/T3\nralph.yml');
    await expectNothingLeft(result.workflowId, ports);
    const folders = execaSync('sh', [
      '-c',
      'for p in $(pgrep -x postgres); do readlink /proc/$p/cwd; done; true',
    ]).stdout;
    expect(folders).not.toContain(root);
  },
  10 * MINUTES,
);

const nodeTest = (name) =>
  `const { ${name} } = require('../sums.js');\nrequire('node:test')('${name}', () => require('node:assert').ok(${name}(1)));\n`;
const NODE = {
  'sums.js': 'exports.one = () => 1;\nexports.two = (n) => {\n  const sum = n + n;\n  return sum;\n};\n',
  'test/one.test.js': nodeTest('one'),
  '.gitignore': 'node_modules\ncoverage\n',
};
const goTest = (name) =>
  `package m\n\nimport "testing"\n\nfunc Test${name}(t *testing.T) { if ${name}() == 0 { t.Fail() } }\n`;

test.for([
  [
    'node',
    { ...NODE, 'package.json': '{"scripts": {"test": "node --test"}}' },
    { 'test/two.test.js': nodeTest('two') },
    60,
  ],
  [
    'c8',
    { ...NODE, 'package.json': '{"scripts": {"test": "node --test"}, "devDependencies": {"c8": "^10"}}' },
    { 'test/two.test.js': nodeTest('two') },
    60,
  ],
  [
    'coverage',
    {
      'sums.py': 'def one():\n    return 1\n\ndef two():\n    return 2\n',
      'test_one.py': 'import sums\ndef test_one():\n    assert sums.one()\n',
    },
    { 'test_two.py': 'import sums\ndef test_two():\n    assert sums.two()\n' },
    75,
  ],
  [
    'go',
    {
      'go.mod': 'module m\n\ngo 1.19\n',
      'm.go': 'package m\n\nfunc One() int { return 1 }\n\nfunc Two() int { return 2 }\n',
      'one_test.go': goTest('One'),
    },
    { 'two_test.go': goTest('Two') },
    50,
  ],
])('the coverage template measures with %s', async ([tool, files, work, start], { skip }) => {
  skip(tool !== 'c8' && !hasTools([tool]));
  const r = repo(files);
  Object.assign(r.env, TOOLCHAIN_ENV);
  if (tool === 'c8') execaSync('npm', ['install', '--no-package-lock'], { cwd: r.dir, env: TOOLCHAIN_ENV });
  writeFiles(join(r.out, 'work'), work);
  const flags = [
    '--gates',
    'none',
    '--fresh-checkout',
    'off',
    ...(tool === 'coverage' ? ['--test-cmd', 'pytest'] : []),
  ];
  const result = await r.run('cp -R "$OUT/work/." .', '--template', 'coverage', 'above 93%', ...flags);
  expect([result.state, result.metric], result.log).toEqual([
    'done',
    { start, best: 100, target: 93, history: [{ iteration: 1, value: 100, kept: true }] },
  ]);
});
