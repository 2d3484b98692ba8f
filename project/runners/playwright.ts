import { ownReports, type Runner, withPreload } from './runner.ts';

/** `templates/reporters/playwright.cjs` writes its report. */
export const playwright: Runner = {
  name: 'Playwright',
  env: withPreload,
  read: (run) => ownReports(run, 'playwright'),
};
