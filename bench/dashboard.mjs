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

/** From asking a new dashboard for a run's page to the moment at which it holds every iteration. */
export function timeToOpen(bed, key, iterations) {
  return onPage(bed, key, async (page, url) => {
    const started = performance.now();
    await page.goto(url);
    await page.locator(`#iteration-${iterations - 1}`).waitFor();
    return performance.now() - started;
  });
}

/** The median and the longest time from an iteration's event to its row, over some seconds of a live run. */
export function timeToShow(bed, key, name) {
  return onPage(bed, key, async (page, url) => {
    await page.goto(url);
    await page.locator('#iteration-0').waitFor();
    await page.evaluate(() => {
      window.shown = {};
      const note = (changes) => {
        for (const { id } of changes.flatMap(({ addedNodes }) => [...addedNodes])) window.shown[id] ??= Date.now();
      };
      new MutationObserver(note).observe(document.getElementById('iterations'), { childList: true });
    });
    await sleep(15_000);
    const shown = await page.evaluate(() => window.shown);
    const delays = bed
      .events(name)
      .filter(({ type, iteration }) => type === 'iteration' && shown[`iteration-${iteration - 1}`])
      .map(({ at, iteration }) => shown[`iteration-${iteration - 1}`] - at);
    return [median(delays), Math.max(...delays)];
  });
}
