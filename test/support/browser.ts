import { chromium } from 'playwright-core';
import { findProgram } from '../../system/process/find.ts';

const executablePath =
  process.env.CHROMIUM_BIN ??
  ['chromium', 'chromium-browser', 'google-chrome'].map((name) => findProgram(name)).find(Boolean);

export const hasBrowser = Boolean(executablePath);

/** A Chromium that reaches only this machine, and knows it as `foreign.test` too. */
export function launchBrowser() {
  return chromium.launch({
    executablePath,
    args: ['--disable-quic', '--host-resolver-rules=MAP foreign.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
}
