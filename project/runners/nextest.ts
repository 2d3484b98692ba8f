import type { Runner, TestOutcome } from './runner.ts';

const RESULT =
  /^ *(?:TRY \d+ )?(PASS|LEAK|FAIL|TIMEOUT|ABORT|SIG[A-Z]+|SKIP) +\[[^\]]*\] +(?:\([^)]*\) +)?(\S+) +(\S.*)$/;

export const nextest: Runner = {
  name: 'nextest',
  // It would stop at the first failure, and which tests had passed by then is chance. The exit status is the same.
  env: () => ({ NEXTEST_NO_FAIL_FAST: 'true' }),
  read({ lines }) {
    // The summary names the failures again, and of several tries the last counts.
    const tests = new Map<string, TestOutcome>();
    for (const line of lines) {
      const [, word, binary = '', name = ''] = RESULT.exec(line) ?? [];
      const outcome = word === 'PASS' || word === 'LEAK' ? 'passed' : word === 'SKIP' ? 'skipped' : 'failed';
      if (word) tests.set(`${binary} ${name}`, { path: [binary, name], outcome });
    }
    return lines.some((line) => /^ *Starting \d+ tests? across /.test(line)) ? [...tests.values()] : null;
  },
};
