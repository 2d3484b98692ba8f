import { findProgram } from './process/find.ts';

const BROWSERS = [
  'google-chrome',
  'google-chrome-stable',
  'chromium',
  'chromium-browser',
  '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
  '/Applications/Chromium.app/Contents/MacOS/Chromium',
];

export function findBrowser(): string | null {
  const named = process.env.RALPH_BROWSER_BIN;
  return (named ? [named] : BROWSERS).map((program) => findProgram(program)).find(Boolean) ?? null;
}
