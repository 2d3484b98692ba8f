import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ShellPool } from '../../system/process/shell-pool.ts';

const pool = new ShellPool({ PATH: process.env.PATH, KEPT: 'kept' }, 100_000);
const sh = (script, more = {}) => pool.run({ argv: ['sh', '-c', script], cwd: '/', env: {}, ...more });

test('arguments, variables and input arrive as they are, whatever they hold', async () => {
  const piece = fc.oneof(
    fc.constantFrom("'", '"', '\\', '\\0', '\\c', '\n', '%s', '$(exit)', '`', '1', '-n', '*', 'Á', '\u0001'),
    fc.string({ unit: 'grapheme', maxLength: 3 }).filter((text) => !text.includes('\0')),
  );
  const text = (...more) => fc.array(fc.oneof(piece, ...more)).map((pieces) => pieces.join(''));
  const arrives = async (argument, value, input) => {
    const argv = ['sh', '-c', 'cat; printf %s "$0$VALUE" >&2', argument];
    expect(await sh('', { argv, env: { VALUE: value }, input })).toEqual({
      error: null,
      stdout: input,
      stderr: argument + value,
    });
  };
  await fc.assert(fc.asyncProperty(text(), text(), text(fc.constant('\0')), arrives), { seed: 1, numRuns: 300 });
});

test('a command leaves nothing to the next, however it ends', async () => {
  const endings = [
    await sh('exit 3', { env: { KEPT: undefined, LEFT: 'left' }, input: 'unread', cwd: '/usr' }),
    await sh('true', { cwd: '/no/such/folder' }),
    await sh('kill -9 $PPID'),
    await sh('yes'),
  ];
  expect(endings.map(({ error }) => Boolean(error))).toEqual([true, true, true, true]);
  expect((await sh('cat; echo "$KEPT$LEFT $(pwd)"')).stdout).toBe('kept /\n');
});

test('what no shell can take is left to the caller', async () => {
  const running = Array.from({ length: 5 }, () => sh('true'));
  expect(running.at(-1)).toBeNull();
  await Promise.all(running);
  expect([sh('echo \0'), sh('cat', { input: 'x'.repeat(70_000) })]).toEqual([null, null]);
});
