import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { findProgram } from '../../system/process/find.ts';
import { world } from '../support/world.ts';

const { repo } = world();
const executablePath =
  process.env.CHROMIUM_BIN ??
  ['chromium', 'chromium-browser', 'google-chrome'].map((name) => findProgram(name)).find(Boolean);
const HOSTILE = '</pre></title><script>document.title="pwned"</script><img src=x onerror=alert(1)>';

describe.skipIf(!executablePath && !process.env.CI)('in Chromium', () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({
      executablePath,
      args: ['--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
    });
  });
  afterAll(() => browser?.close());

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
    expect(await page.innerText('#iteration-1')).toMatch(/RUGGED <b>bold<\/b>[\s\S]*\+done/);
    expect([
      await page.locator('svg rect.implement').count(),
      await page.locator('path.cost').count(),
      await page.innerText('dl'),
    ]).toEqual([2, 1, expect.stringContaining('$1.00')]);
  });

  test("the Temporal UI tells what a run is doing, and the plan's progress", async () => {
    const r = repo({ 'PLAN.md': '- [ ] Paint the fence\n- [ ] Mow the lawn\n' });
    const { ui } = await r.run('[ $nth = 2 ] && hold look; work', '--detach', '--test-cmd', 'true');
    await r.reached('look');
    const page = await browser.newPage();
    await page.goto(ui);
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
