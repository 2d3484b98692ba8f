import { ownReports, type Runner, withPreload } from './runner.ts';

/** `templates/reporters/mocha.cjs` writes its report. */
export const mocha: Runner = { name: 'Mocha', env: withPreload, read: (run) => ownReports(run, 'mocha') };
