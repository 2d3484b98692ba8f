import { readJestReports } from './jest.ts';
import { type Runner, withPreload } from './runner.ts';

export const vitest: Runner = {
  name: 'Vitest',
  env: withPreload,
  read: (run) => readJestReports(run, 'vitest'),
  noise: /^JSON report written to /,
};
