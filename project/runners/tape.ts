import type { Runner, TestOutcome } from './runner.ts';

/** Flat TAP, in which a comment names a test and the lines below it are its assertions. Without comments, each line is a test. */
export const tape: Runner = {
  name: 'tape',
  read({ lines }) {
    const tests: TestOutcome[] = [];
    let isFlat = false;
    let title: string | null = null;
    let current: TestOutcome | null = null;
    for (const line of lines) {
      if (line.startsWith('TAP version') || (line === lines[0] && /^1\.\.\d+$/.test(line)))
        [isFlat, title] = [true, null];
      else if (line.startsWith('# Subtest')) isFlat = false;
      else if (line.startsWith('# ')) [title, current] = [line.slice(2), null];
      const [, verdict, name = '', directive] =
        (isFlat && /^(ok|not ok) \d+(?: -)? ?(.*?)( # (?:skip|todo).*)?$/i.exec(line)) || [];
      if (!verdict) continue;
      if (!current || title === null) {
        current = { path: [title ?? name], outcome: 'skipped' };
        tests.push(current);
      }
      if (!directive && current.outcome !== 'failed') current.outcome = verdict === 'ok' ? 'passed' : 'failed';
    }
    return tests.length > 0 ? tests : null;
  },
};
