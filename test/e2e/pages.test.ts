import { once } from 'node:events';
import { request } from 'node:http';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { hasBrowser, launchBrowser } from '../support/browser.ts';
import { serveDashboard } from '../support/dashboard.ts';
import { plan, world } from '../support/world.ts';

const { repo, cli } = world();
const HOSTILE = '</pre></title><script>document.title="pwned"</script><img src=x onerror=alert(1)>';

test('the dashboard needs its token, its own Host and its own Origin', async () => {
  const { url } = await serveDashboard(cli);
  const statusOf = async (path, headers = {}, method = 'GET') =>
    (await once(request(url.origin + path, { headers, method }).end(), 'response'))[0].resume().statusCode;
  const asked = [
    statusOf(`/live${url.search}`),
    statusOf('/live'),
    statusOf('/?token=wrong'),
    statusOf(`/${url.search}`, { host: 'other.test' }),
    statusOf(`/runs/a/stop${url.search}`, { origin: 'http://other.test' }, 'POST'),
    statusOf(`/runs/..%2f..${url.search}`),
  ];
  expect([url.hostname, await Promise.all(asked)]).toEqual(['127.0.0.1', [200, 401, 401, 403, 403, 404]]);
});

describe.skipIf(!hasBrowser)('in Chromium', () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser?.close());

  test('on the dashboard a person watches, steers, skips, stops, resumes and accepts, on a phone and past a lost connection', async () => {
    const r = repo({ 'PLAN.md': plan(3).replace('Make part 1', HOSTILE), hostile: HOSTILE });
    const implement = '[ $nth != 1 ] || { cat hostile; hold first; }; cp hostile page; work';
    const review = '[ $RALPH_TASK_ID = T3 ] && echo none || verdict RUGGED fine';
    await r.run({ implement, review }, '--name', 'night', '--max-failures', '1', '--detach');
    const { url, stop } = await serveDashboard(cli);
    const page = await browser.newPage({ viewport: { width: 375, height: 700 }, colorScheme: 'dark' });
    const hosts = new Set();
    page.on('request', (one) => hosts.add(new URL(one.url()).host));
    const see = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
    const press = (name) => page.getByRole('button', { name, exact: true }).press('Enter');
    await page.goto(url.href);
    await page.getByRole('link', { name: 'night' }).press('Enter');
    await see('#output pre', HOSTILE);

    await page.getByLabel('A note for the agent').fill('Use cents.');
    await page.getByRole('button', { name: 'Steer' }).dblclick();
    await see('#answer', 'The next prompt will have it');
    await page.getByRole('button', { name: 'Skip T2' }).dblclick();
    await see('#tasks .skipped', 'skipped');
    await press('Stop now');
    await see('h1', 'stopped');

    await stop();
    await see('#offline', 'Trying again');
    await serveDashboard(cli, url.port, r.env);
    await page.locator('#offline').waitFor({ state: 'hidden' });
    await press('Resume');
    await see('.attention', 'ralph accept night T3');
    await page.getByRole('link', { name: 'All runs' }).click();
    await page.locator('h2:text("Need you") + .run').click();
    await press('Accept T3');
    await see('h1', 'done');

    await see('#task-T1 .added', HOSTILE);
    expect(r.prompts()[1].match(/Use cents/g)).toHaveLength(1);
    expect((await r.json('status', 'night')).tasks.map(({ evidence, status }) => evidence ?? status)).toEqual([
      'proven',
      'skipped',
      'accepted',
    ]);
    const overflow = await page.evaluate('document.documentElement.scrollWidth - innerWidth');
    expect([await page.title(), await page.locator('img').count(), [...hosts], overflow]).toEqual([
      'night: done',
      0,
      [url.host],
      0,
    ]);
  });

  test('the report shows the run, loads nothing, and hostile text stays text', async () => {
    const r = repo({
      'PLAN.md': `- [ ] ${HOSTILE}\n  - validation: \`cat page; test -f work/T1\`\n`,
      hostile: HOSTILE,
    });
    const implement = `cp hostile page; [ $nth = 2 ] && work; echo '{"result": "", "total_cost_usd": 0.5}'`;
    await r.run({ implement, review: 'verdict RUGGED "<b>bold</b>"' });
    const page = await browser.newPage();
    const requests = [];
    page.on('request', (request) => requests.push(request.url()));
    await page.goto(`file://${(await r.ralph('report')).stdout}`);
    await page.click('#iteration-0 > summary');
    await page.click('#iteration-1 > summary');

    expect([
      await page.title(),
      requests.length,
      await page.locator('script, img, .iteration p b:not(.badge)').count(),
    ]).toEqual([expect.stringMatching(/: done$/), 1, 0]);
    expect(await page.innerText('#iteration-0')).toMatch(/failed[\s\S]*red[\s\S]*<script>[\s\S]*\+<\/pre>/);
    expect(await page.innerText('#iteration-1')).toMatch(/RUGGED <b>bold<\/b>/);
    expect(await page.innerText('#task-T1')).toContain('+done');
    expect([
      await page.locator('svg rect.implement').count(),
      await page.locator('path.cost').count(),
      await page.innerText('dl'),
    ]).toEqual([2, 1, expect.stringContaining('$1.00')]);
  });

  test("the Temporal UI tells what a run is doing, and the plan's progress", async () => {
    const r = repo({ 'PLAN.md': '- [ ] Paint the fence\n- [ ] Mow the lawn\n' });
    await r.run('[ $nth = 2 ] && hold look; work', '--detach', '--test-cmd', 'true', '--name', 'lawn');
    await r.reached('look');
    const page = await browser.newPage();
    await page.goto((await r.ralph('ui', 'lawn')).stdout);
    await page.getByText('T2 Mow the lawn').first().waitFor();
    await page
      .getByRole('tab', { name: /metadata/i })
      .or(page.getByRole('link', { name: /metadata/i }))
      .first()
      .click();
    const frames = () =>
      Promise.all(page.frames().map((frame) => frame.evaluate(() => document.body?.textContent).catch(() => '')));
    await expect.poll(async () => (await frames()).join(), { timeout: 60_000 }).toContain('Tasks done: 1 of 2');
    await r.ralph('cancel');
  });
});
