// A program of its own: `camera BROWSER FOLDER LABEL URL…`. It pictures each page at two widths, and lists them in
// FOLDER/pictures.json.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { messageOf } from '../core/errors.ts';
import { distinct } from '../core/lists.ts';
import type { Picture } from '../core/status/events.ts';
import { oneLine } from '../core/text.ts';

const SCREENS = { phone: { width: 390, height: 844 }, desktop: { width: 1280, height: 800 } };
const MOST_HEIGHT = 2000;
const MOST_NOTES = 8;

const [executablePath, folder = '', ...pages] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const pictures: Picture[] = [];
for (let index = 0; index < pages.length; index += 2)
  for (const [screen, viewport] of Object.entries(SCREENS))
    pictures.push(await picture(`${pages[index]} on a ${screen}`, pages[index + 1] ?? '', viewport));
await browser.close();
writeFileSync(join(folder, 'pictures.json'), JSON.stringify(pictures));

async function picture(label: string, url: string, viewport: { width: number; height: number }): Promise<Picture> {
  const page = await browser.newPage({ viewport });
  const notes: string[] = [];
  page.on('pageerror', (error) => notes.push(`Console error: ${error.message}`));
  page.on('console', (message) => {
    const source = message.location().url;
    if (message.type() === 'error' && !source.endsWith('/favicon.ico'))
      notes.push(`Console error: ${message.text()}${source && ` (${source})`}`);
  });
  let file: string | null = join(folder, `${pictures.length}.png`);
  try {
    await page.goto(url);
    // A page that polls is never idle.
    await page.waitForLoadState('networkidle', { timeout: 3000 }).catch(() => undefined);
    const width = Number(await page.evaluate('document.documentElement.scrollWidth'));
    if (width > viewport.width)
      notes.unshift(`It scrolls sideways: ${width} px wide on a screen of ${viewport.width}.`);
    const clip = { x: 0, y: 0, width: viewport.width, height: MOST_HEIGHT };
    await page.screenshot({ path: file, fullPage: true, clip, animations: 'disabled' });
  } catch (error) {
    notes.unshift(`It could not be pictured: ${messageOf(error).split('\n')[0]}`);
    file = null;
  }
  await page.close();
  // The port is another each time.
  const told = distinct(notes.map((note) => oneLine(note.replaceAll(new URL(url).origin, ''), 300)));
  return { label, file, notes: told.slice(0, MOST_NOTES) };
}
