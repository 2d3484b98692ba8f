// Times the dashboard in Chromium, which `CHROMIUM_BIN` may name.
import { setTimeout as sleep } from 'node:timers/promises';
import { chromium } from 'playwright-core';
import { dashboard } from '../dist/index.js';
import { median } from './bed.mjs';

async function onPage(bed, key, measure) {
  Object.assign(process.env, { RALPH_HOME: bed.home, RALPH_CHECKOUTS: bed.env.RALPH_CHECKOUTS });
  const { url, close } = await dashboard();
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM_BIN ?? '/usr/bin/chromium' });
  try {
    return await measure(await browser.newPage(), url.replace('/?', `/runs/${key}?`));
  } finally {
    await browser.close();
    await close();
  }
}

/** From asking a new dashboard for a run's page to the moment at which it holds every task, and the same for its report. */
export function timeToOpen(bed, key, tasks, report) {
  return onPage(bed, key, async (page, url) => {
    const times = [];
    for (const address of [url, `file://${report}`]) {
      const started = performance.now();
      await page.goto(address);
      await page.locator(`#task-T${tasks}`).waitFor();
      times.push(performance.now() - started);
    }
    return times;
  });
}

/** The median and the longest time from an iteration's event to its task's line, over some seconds of a live run. */
export function timeToShow(bed, key, name) {
  return onPage(bed, key, async (page, url) => {
    await page.goto(url);
    await page.locator('#task-T1').waitFor();
    await page.evaluate(() => {
      window.shown = {};
      const note = () => {
        window.shown[document.querySelector('.badge.in_progress')?.closest('.task').id] ??= Date.now();
      };
      new MutationObserver(note).observe(document.getElementById('tasks'), { attributes: true, subtree: true });
    });
    await sleep(15_000);
    const shown = await page.evaluate(() => window.shown);
    const delays = bed
      .events(name)
      .filter(({ type, task }) => type === 'iteration' && shown[`task-${task}`])
      .map(({ at, task }) => shown[`task-${task}`] - at);
    return [median(delays), Math.max(...delays)];
  });
}
