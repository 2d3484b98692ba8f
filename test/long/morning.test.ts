import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { hasBrowser, launchBrowser } from '../support/browser.ts';
import { serveDashboard } from '../support/dashboard.ts';
import { plan, until, world } from '../support/world.ts';

// A person judges a night's work from its pages, on a phone.

const { repo, cli, killWorker } = world();
const says = (words, usd = 0.25) => `echo '${JSON.stringify({ result: words, total_cost_usd: usd })}'`;
const rules = (answer) => says(JSON.stringify({ verdict: 'RUGGED', why: 'It holds.', ...answer }), 0.1);
const testOf = (name, check) =>
  `const assert = require('node:assert');\nrequire('node:test')('${name}', () => { ${check} });\n`;

describe.skipIf(!hasBrowser)('in Chromium', () => {
  let browser = null;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser?.close());

  async function visit(url) {
    const page = await browser.newPage({ viewport: { width: 375, height: 700 } });
    await page.goto(url);
    const see = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
    const click = (name) => page.getByRole('button', { name, exact: true }).click();
    return { page, see, click };
  }
  const liveUrl = async (r, key) => (await serveDashboard(cli, '0', r.env)).url.href.replace('/?', `/runs/${key}?`);

  test('each task has its request, change, evidence, doubts and attempts. Then it is dropped, redone and merged', async () => {
    const r = repo({
      'PLAN.md': `# Shop\n\nSell things by mail.\n\n### T1 — Send mail\n\nOne mail for each order. Update old.test.js.\n\n- **validation:** \`node --test mail.test.js\`\n- **status:** pending\n\n${plan(2).split('\n\n')[1]}`,
      'package.json': '{"scripts": {"test": "node --test"}}',
      'old.test.js': testOf('is old', 'assert.equal(1, 1);'),
      'mail.js': 'exports.count = () => 0;\n',
      'mail.txt': testOf('sends one mail', "assert.equal(require('./mail.js').count(), 1);"),
    });
    const implement = `case $RALPH_TASK_ID-$nth in
      T1-1) ${says('There is no SMTP host.')};;
      T1-2) cp mail.txt mail.test.js; echo 'exports.count = () => 1;' > mail.js; sed -i.old 's/1, 1/2, 2/' old.test.js; rm old.test.js.old
        seq 20000 > a.lock; ${says('Sent. I could not look at the page.')};;
      T2-F1-*) echo more >> work/T2; ${says('More.')};;
      *) work; told "In blue" && echo blue > work/T2; ${says('Made.')};;
    esac`;
    const review = `if [ $nth = 2 ]; then ${rules({ verdict: 'FRAGILE', followUp: 'Add more' })}; else ${rules({ doubts: ['No real server was tried.'] })}; fi`;
    const name = `night-${'of-a-long-name'.repeat(3)}`;
    const run = await r.run({ implement, review }, '--worktree', '--name', name, '--final-review', 'on');
    expect(run.attention, run.log).toEqual(
      expect.arrayContaining([
        { kind: 'doubt', text: 'T1, its implementer: I could not look at the page.' },
        { kind: 'doubt', text: 'T1, its reviewer: No real server was tried.' },
        { kind: 'accepted-change', text: 'T1 changed the existing test old.test.js, which the task names' },
      ]),
    );

    const report = await visit(`file://${(await r.ralph('report')).stdout}`);
    const live = await visit(await liveUrl(r, run.workflowId));
    for (const { page, see } of [report, live]) {
      await see('#task-T1', '+exports.count = () => 1;');
      await see('#task-T2', 'T2-F1 Add more');
      const [whole, first] = [await page.innerText('main'), await page.innerText('#task-T1')];
      for (const words of [
        'One mail for each order',
        'sends one mail',
        'There is no SMTP host',
        'I could not look at the page',
        'No real server',
      ])
        expect(first).toContain(words);
      expect([first, whole]).toEqual([
        expect.stringMatching(/a\.lock \+20000 −0 new, generated\nAttempts/),
        expect.stringMatching(/Sell things by mail[\s\S]*Tasks done\n2 of 2/),
      ]);
      expect([whole, await page.innerText('#costs')]).toEqual([
        expect.stringContaining(`branch ${run.branch}`),
        expect.stringMatching(/\$1\.30\nThe review of the whole diff.*\$0\.10\nIn all.*\$1\.40/),
      ]);
      const label = await page.locator('svg text').first().boundingBox();
      expect([label.height > 11, await page.evaluate('document.documentElement.scrollWidth - innerWidth')]).toEqual([
        true,
        0,
      ]);
      await page.click('#task-T1 > details > summary');
      await page.click('.attention a:has-text("old.test.js")');
      await see('#task-T1 h3', 'Evidence');
      const places = await page.$$eval('.attention li', (items) =>
        items.map((item) => Boolean(document.getElementById(item.firstChild.hash.slice(1)))),
      );
      expect(new Set(places)).toEqual(new Set([true]));
    }

    const { page, see, click } = live;
    await page.getByRole('button', { name: 'Drop T1' }).dblclick();
    await see('#task-T1 .badge', 'dropped');
    await page.getByLabel('What to do differently in T2').fill('In blue.');
    await click('Redo T2');
    await see('#task-T2 .added', '+blue');
    await click('Merge');
    await see('#answer', 'is merged into main');
    expect([r.read('work/T2'), r.has('mail.test.js'), r.calls().length, await page.innerText('.attention')]).toEqual([
      'blue\n',
      false,
      10,
      expect.not.stringMatching(/T1|ralph merge/),
    ]);
  });

  test('the live page keeps time, stays put, shows what is pending, and says when a run cannot go on', async () => {
    const r = repo({ 'PLAN.md': plan(4), 'NEXT.md': plan(1) });
    const implement = `hold $nth; [ $nth = 1 ] || work; ${says('Which colour should it have?')}`;
    const { workflowId } = await r.run(
      implement,
      '--name',
      'live',
      '--max-iterations',
      '2',
      '--review',
      'off',
      '--detach',
    );
    const url = await liveUrl(r, workflowId);
    const { page, see, click } = await visit(url);
    await r.reached('1');
    await page.click('#task-T1 summary');
    await page.click('#iteration-0 > summary');
    const time = await page.innerText('#iteration-0 time');
    await until(async () => (await page.innerText('#iteration-0 time')) !== time);

    const skip = page.getByRole('button', { name: 'Skip T3' });
    await skip.hover();
    const place = await skip.boundingBox();
    await r.ralph('steer', 'Use cents.');
    await see('#said', 'waits for the next prompt');
    r.release('1');
    await see('#said', "in an implementer's prompt");
    await see('#iteration-0 blockquote', 'Which colour');
    await see('#iteration-1', '#2');
    expect(Math.abs((await skip.boundingBox()).y - place.y)).toBeLessThan(2);

    await killWorker(workflowId);
    await see('.attention', 'ralph resume live');
    await see('h1', 'no worker');
    await click('Resume');
    await see('h1', 'running');
    r.release('2');
    await see('h1', 'exhausted');
    await page.getByLabel('A higher cap').fill('2');
    await page.getByLabel('A note for the agent').fill('Make it green.');
    await click('Resume');
    await see('#answer.refused', 'give a higher cap');
    await page.getByLabel('A higher cap').fill('3');
    await click('Resume');
    await r.reached('3');
    await click('Stop after this iteration');
    await see('#said', 'asked the run to stop');
    expect([r.prompts()[2], await page.innerText('#attention')]).toEqual([
      expect.stringContaining('Make it green.'),
      expect.not.stringContaining('cap'),
    ]);

    await r.run('work', '--name', 'later', '--plan', 'NEXT.md', '--after', 'live', '--detach');
    r.release('3');
    await page.getByRole('link', { name: 'All runs' }).click();
    await see(
      'h2:text("Need you") + .night',
      /2 runs · 2 of 5 tasks · \$0\.75 in all[\s\S]*live[\s\S]*later[\s\S]*needs a person/,
    );
    await r.ralph('stop', 'later', '--now');
  });

  test("a build's page names components, forgets mended tests, and says that nothing has landed", async () => {
    const r = repo({
      'c.yml':
        'components:\n  - { name: mail, task: Build., validation: test -f made }\n  - { name: shop, task: Build., validation: test -f never, dependsOn: [mail] }\n',
      'package.json': '{"scripts": {"test": "node --test"}}',
      'a.test.js': testOf('is made', "assert.ok(require('node:fs').existsSync('made'));"),
    });
    const implement = `if [ $RALPH_COMPONENT = mail ]; then touch made; echo '{"scripts": {"test": "node --test"}, "dependencies": {"left": "file:left"}}' > package.json; mkdir left; echo '{"name": "left"}' > left/package.json; echo node_modules > .gitignore; else hold shop; fi`;
    const { name, workflowId } = await r.json(
      'compose',
      'c.yml',
      '--agent-cmd',
      r.agent(implement),
      '--review',
      'off',
      '--setup',
      'true',
      '--detach',
    );
    const { page, see } = await visit(await liveUrl(r, workflowId));
    await see('#output p', /^shop: .*implement/);
    await see('.attention a[href="#task-mail-body"]', 'mail: T1 added left');
    expect(await page.innerText('main')).toMatch(/^(?![\s\S]*is made)[\s\S]*Nothing has landed/);
    await r.ralph('stop', name, '--now');
    await see('.attention', /nothing has landed on main.*Finished so far: mail/);
  });
});
