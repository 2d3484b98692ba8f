import type { Runner, TestOutcome } from './runner.ts';

export const cargo: Runner = {
  name: 'Cargo',
  read({ lines }) {
    const tests: TestOutcome[] = [];
    let target: string | null = null;
    let named = 0;
    for (const line of lines) {
      const [, binary, crate] =
        /^ +(?:Running .*[/\\]([^/\\]+)-[\da-f]{16}(?:\.exe)?\)?|Doc-tests (\S+))$/.exec(line) ?? [];
      if (binary ?? crate) [target, named] = [binary ?? `${crate} docs`, 0];
      const [, name, word] = /^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b/.exec(line) ?? [];
      if (name) {
        named++;
        // The line of an example changes with every edit above it.
        const path = [target ?? '', name.replace(/ \(line \d+\)/, '')];
        tests.push({ path, outcome: word === 'ok' ? 'passed' : word === 'FAILED' ? 'failed' : 'skipped' });
      }
      const [, verdict, passed] = /^test result: (ok|FAILED)\. (\d+) passed/.exec(line) ?? [];
      // With `--quiet` it prints a dot for each test.
      if (verdict && named === 0 && (verdict !== 'ok' || Number(passed) > 0)) return null;
      if (verdict) target ??= '';
    }
    return target === null ? null : tests;
  },
};
