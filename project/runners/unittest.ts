import { delimiter } from 'node:path';
import { ownReports, type Runner, reportersFolder } from './runner.ts';

/** It names only the tests that fail, and takes no flag from a variable. `templates/reporters/sitecustomize.py` writes its report. */
export const unittest: Runner = {
  name: 'unittest',
  env: ({ text, env, reports }) =>
    /unittest|manage\.py test|python\S* +\S*test\S*\.py/.test(text)
      ? { PYTHONPATH: [reportersFolder(), env.PYTHONPATH].filter(Boolean).join(delimiter), RALPH_TEST_REPORTS: reports }
      : null,
  read: (run) => ownReports(run, 'unittest'),
};
