import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { listens } from '../../system/ports.ts';
import { hasBrowser } from '../support/browser.ts';
import { hasSandbox, isAlive, plan, runProcesses, until, world } from '../support/world.ts';

const { repo, killWorker, home } = world();

/** It counts its visits in data.db, and starts a process that leaves its group. */
const SERVER = `const fs = require('node:fs');
const page = fs.readFileSync('page.html', 'utf8');
if (page.includes('crash')) throw new Error('the page is cursed');
const child = require('node:child_process').spawn('sleep', ['600'], { detached: true, stdio: 'ignore' });
fs.appendFileSync('data.db', '');
fs.appendFileSync('server.out', '');
try { fs.appendFileSync(process.env.OUT + '/started', [process.env.PORT, process.pid, child.pid].join(' ') + '\\n'); } catch {}
require('node:http').createServer((request, response) => {
  if (request.url === '/visit') fs.appendFileSync('data.db', 'x');
  response.setHeader('content-type', 'text/html');
  response.end(request.url === '/visit' ? fs.readFileSync('data.db') : page);
}).listen(process.env.PORT, '127.0.0.1');
`;
const app = (more = '') => ({
  'server.js': SERVER,
  'page.html': 'old',
  '.gitignore': '*.db\n',
  'ralph.yml': `services:\n  web:\n    start: node server.js\n    ready: /\n    reset: rm -f data.db\n${more}`,
  'PLAN.md':
    '### T1 — Renew the page\n- **validation:** `test "$(curl -s $WEB_URL/visit)" = x && curl -s $WEB_URL | grep -q new`\n',
});
const starts = (r) =>
  r
    .noted('started')
    .split('\n')
    .filter(Boolean)
    .map((row) => row.split(' ').map(Number));

async function expectNothingLeft(r, workflowId) {
  expect(starts(r).length).toBeGreaterThan(0);
  expect([starts(r).flatMap(([, ...pids]) => pids.filter(isAlive)), runProcesses(home, workflowId)]).toEqual([[], []]);
}

describe.concurrent('services', () => {
  test("each check and agent gets them reset and on its own code, and the person's data is left alone", async () => {
    const r = repo(app());
    r.write({ 'data.db': 'mine' });
    const result = await r.run({
      implement: `curl -s $WEB_URL/visit; echo new > page.html; curl -s $WEB_URL > "$OUT/stale"
        ./.ralph-scratch/services restart; curl -s $WEB_URL $WEB_URL/visit > "$OUT/restarted"; told "$WEB_URL" || rm page.html`,
      review: 'curl -s $WEB_URL $WEB_URL/visit > "$OUT/reviewed"; verdict RUGGED fine',
    });
    expect([result.state, result.tasks[0].evidence, result.freshCheckout], result.log).toEqual([
      'done',
      'proven',
      'green',
    ]);
    expect(['stale', 'restarted', 'reviewed'].map(r.noted)).toEqual(['old', 'new\nx', 'new\nx']);
    expect([r.read('data.db'), r.git('diff', '--name-only', 'HEAD~1'), result.attention]).toEqual([
      'mine',
      'PLAN.md\npage.html',
      [],
    ]);
    await expectNothingLeft(r, result.workflowId);
  });

  test.for([
    ['ends', { 'page.html': 'crash' }, /service web did not start \(it ended with exit 1.*the page is cursed/],
    ['returns', { 'server.js': 'console.log("bye")' }, /ended with exit 0.*bye/],
    [
      'is never ready',
      { 'ralph.yml': 'services:\n  web:\n    start: echo waiting; sleep 600\n    timeout: 1s\n' },
      /nothing listened on 127.0.0.1:\$PORT within 1s.*waiting/,
    ],
  ])('one that %s on the last commit stops the run before any call', async ([, files, reason]) => {
    const r = repo({ ...app(), ...files });
    const result = await r.run('work');
    expect([result.state, r.calls(), runProcesses(home, result.workflowId)], result.log).toEqual(['escalated', [], []]);
    expect(result.reason).toMatch(reason);
  });

  test('work that breaks one fails with its log, also with no check, and no agent can redefine it', async () => {
    const r = repo({ ...app(), 'PLAN.md': '- [ ] Renew the page\n  - judge: it is new\n' });
    const result = await r.run({
      implement: `case $nth in 1) echo crash > page.html;; 2) echo 'services: {}' > ralph.yml;; *) echo new > page.html;; esac`,
      judge: `echo '{"score": 100, "why": "ok"}'`,
      wonder: 'echo stuck',
    });
    expect([result.state, r.prompts().length, r.read('ralph.yml')], result.log).toEqual([
      'done',
      3,
      app()['ralph.yml'],
    ]);
    expect(r.prompts()[1]).toMatch(
      /not done yet[\s\S]*service web did not start[\s\S]*the page is cursed[\s\S]*At present/,
    );
  });

  test('they start in order, and outlast a killed worker only as long as their agent', async () => {
    const db =
      '    needs: [db]\n  db:\n    start: sleep 1; touch up.db; sleep 600\n    reset: rm -f up.db\n    ready: test -e up.db\n';
    const r = repo({
      ...app(db),
      'server.js': `require('node:fs').statSync('up.db'); process.env.DB_PORT.at(0);\n${SERVER}`,
    });
    const script =
      'echo new > page.html; hold $nth; ./.ralph-scratch/services restart; curl -s $WEB_URL > "$OUT/seen"; hold again';
    const { workflowId } = await r.run(script, '--detach');
    await r.reached(1);
    await killWorker(workflowId);
    r.release(1);
    await r.json('resume', '--detach');
    await r.reached('again');
    const [port] = starts(r).at(-1);
    expect([r.noted('seen'), await listens(port), r.prompts().length]).toEqual(['new\n', true, 1]);
    await killWorker(workflowId);
    await r.ralph('stop', '--now');
    await until(async () => (await r.json('status', workflowId)).state === 'stopped');
    await expectNothingLeft(r, workflowId);
  });

  test('candidates share none', async () => {
    const r = repo(app());
    const running = r.run(
      'hold $RALPH_CANDIDATE; curl -s $WEB_URL/visit >> "$OUT/visits"; echo new > page.html',
      '--candidates',
      '2',
    );
    for (const number of [1, 2]) await r.reached(number);
    for (const number of [1, 2]) r.release(number);
    const result = await running;
    expect([result.state, r.noted('visits')], result.log).toEqual(['done', 'xx']);
    await expectNothingLeft(r, result.workflowId);
  });

  test('each scenario starts clean, after its setup, and a repair that changes nothing is not judged', async () => {
    const scenario = (name) =>
      `name: ${name}\nsetup:\n  - curl -s $WEB_URL/visit > seeded.db\n  - The shelf has one book on it\nsteps:\n  - action: add "Dune" with "visit"\n    expect: it is there\n`;
    const r = repo({
      ...app(),
      'SPEC.md': 'A visit is counted.\n',
      'scenarios/a.yml': scenario('first'),
      'scenarios/b.yml': scenario('second'),
    });
    const result = await r.run({
      implement: 'ls > "$OUT/files"; echo new > page.html',
      wonder: 'echo stuck',
      judge: `cat seeded.db >> "$OUT/seen"; curl -s $WEB_URL/visit >> "$OUT/seen"; echo ' ' >> "$OUT/seen"
        echo '{"score": 10, "why": "Dune got lost", "hint": "A visit loses Dune"}'`,
    });
    expect([result.state, r.noted('seen'), r.noted('files').includes('seeded')], result.log).toEqual([
      'escalated',
      'xxx \nxxx \n',
      false,
    ]);
    expect(r.calls('judge')[0].prompt).toMatch(
      /A visit is counted[\s\S]*one book on it[\s\S]*already[\s\S]*seeded.db[\s\S]*node server.js/,
    );
    expect(r.prompts()[1]).toContain('A visit loses …');
    expect(result.attention).toContainEqual({ kind: 'scenario', text: 'first scores 10: Dune got lost' });
    expect(r.log() + r.prompts().join() + result.handoff.join()).not.toMatch(/Dune|seeded/);

    const lowered = await r.json('resume', '--threshold', '10');
    expect([lowered.state, r.calls('judge').length], lowered.log).toEqual(['done', 2]);
  });

  test("a scenario's setup that fails is paid for by no call", async () => {
    const r = repo({
      'PLAN.md': plan(1),
      'scenarios/a.yml': 'name: a\nsetup: node -e "throw 42"\nsteps:\n  - action: look\n    expect: fine\n',
    });
    const result = await r.run('work');
    expect([result.state, r.calls('judge')], result.log).toEqual(['escalated', []]);
    expect(
      readFileSync(/a\.yml failed \(exit 1\). Its output is in (\S+\.log)/.exec(result.reason)[1], 'utf8'),
    ).toContain('throw 42');
  });

  test('a suite on a fixed port runs again alone, and no agent is blamed', async () => {
    const suite = `require('node:net').createServer().listen(process.argv[2], '127.0.0.1', function () { setTimeout(() => this.close(), 1500); });`;
    const r = repo({ 'PLAN.md': plan(3, (n) => `- **files/areas:** work/T${n}\n`), 'suite.js': suite });
    const port = 31_000 + (process.pid % 1000);
    const running = r.run('hold $RALPH_COMPONENT; work', '--parallel', '3', '--test-cmd', `node suite.js ${port}`);
    for (const name of ['T1', 'T2', 'T3']) await r.reached(name);
    for (const name of ['T1', 'T2', 'T3']) r.release(name);
    const result = await running;
    expect([result.state, r.prompts().length, result.log.includes('runs again alone')], result.log).toEqual([
      'done',
      3,
      true,
    ]);
  });

  test.for([
    ['services:\n  web:\n    stat: x\n', [], /ralph.yml:3: "stat".*Did you mean "start"/],
    ['services:\n  web: npm start\n', [], /ralph.yml:2: web: expected "start: COMMAND"/],
    ['services:\n  web:\n    start: x\n    needs: db\n', [], /ralph.yml:4: needs: there is no service "db"/],
    ['services:\n  a: {start: x, needs: b}\n  b: {start: x, needs: a}\n', [], /ralph.yml:2: .*need each other/],
    [
      'services:\n  web: {start: x, pages: [about]}\n',
      [],
      /ralph.yml:2: pages: expected paths that begin with a slash/,
    ],
    [app()['ralph.yml'], ['--in-place'], /would run in your own folder/],
  ])('%j is refused', async ([text, flags, message]) => {
    const r = repo({ ...app(), 'ralph.yml': text });
    expect(await r.run('work', ...flags)).toMatchObject({ code: 2, log: expect.stringMatching(message) });
  });

  test('`init` proposes one, and `doctor` starts it', async () => {
    const { 'ralph.yml': _, ...files } = app();
    const r = repo({ ...files, 'package.json': JSON.stringify({ scripts: { start: 'node server.js' } }) });
    expect((await r.ralph('init')).stdout).toContain('proposes `npm start`');
    r.write({
      'ralph.yml': `${r.read('ralph.yml').replace(/^# (services:| {2}web:| {4}\w+:)/gm, '$1')}agentCmd: cat\n`,
    });
    expect((await r.ralph('doctor')).all).toMatch(/services +web started/);
    await expectNothingLeft(r, 'none');
  });
});

describe.concurrent('pictures', () => {
  const WIDE = `echo '<p style="width: 600px">new</p><script>missing()</script>' > page.html`;
  const pathsIn = 'grep -o "[.]ralph-scratch/pictures/[^ ]*" "$P"';

  test.skipIf(!hasBrowser || !hasSandbox).for([[], ['--sandbox']])(
    'of each page, before and after, reach the reviewer and the report with their faults: %s',
    async (flags) => {
      const r = repo(app('    pages: [/]\n'));
      const agent = `P=$(mktemp); cat > "$P"; if [ $RALPH_ROLE = implement ]; then ${WIDE}; else
        echo "{\\"verdict\\": \\"RUGGED\\", \\"why\\": \\"$(for p in $(${pathsIn}); do od -An -tu2 --endian=big -j18 -N2 $p; done | xargs) $(grep -cE 'scrolls sideways|missing is not defined' "$P")\\"}"; fi`;
      const result = await r.json('run', '--agent-cmd', agent, ...flags);
      expect(result.log).toContain('RUGGED, 390 390 1280 1280 3');
      await r.ralph('report', '--out', '../report.html');
      expect(r.noted('report.html').match(/<img [^>]*src="data:image\/png/g)).toHaveLength(4);
      expect(r.noted('report.html')).toContain('It scrolls sideways: 608 px');
    },
  );

  test('without a browser the run says so once, and what is left in RALPH_ARTIFACTS still counts', async () => {
    const r = repo({ ...app('    pages: [/]\n'), 'PLAN.md': plan(2) });
    r.env.RALPH_BROWSER_BIN = '/nowhere';
    const result = await r.run(
      {
        implement: `work; cd "$RALPH_ARTIFACTS"; echo mine > '<b>.png'; ln -s /etc/passwd link.png; head -c 3000000 /dev/zero > big.png`,
        review: `for p in $(${pathsIn}); do cat $p | xargs; done >> "$OUT/seen"; verdict RUGGED fine`,
      },
      ...['--test-cmd', 'echo at $(ls work) > "$RALPH_ARTIFACTS/shot.png"'],
    );
    expect([result.state, result.log.match(/warning: no Chrome/g).length], result.log).toEqual(['done', 1]);
    expect(r.noted('seen')).toBe('at\nat T1\nmine\nat T1\nat T1 T2\nmine\n');
    await r.ralph('report', '--out', '../report.html');
    expect(r.noted('report.html')).toMatch(/<h4>&#60;b&#62;.png.*over 2 MiB/);
  });
});
