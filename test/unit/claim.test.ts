// A holder claims its folder in two steps: it creates the `pid` file, then writes to it. These tests stop between the two.
import { spawn } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { runDurably } from '../../system/process/durable.ts';
import { endProcesses, markers } from '../../system/process/end.ts';
import { sendSignal } from '../../system/process/identity.ts';

const watch = { timeoutMs: 60_000, poll: () => null };
let folder = '';
let signalled = [];

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'ralph-claim-'));
  signalled = [];
  const kill = process.kill.bind(process);
  // Signals are noted and never delivered: a failure here would otherwise reach the machine's init process.
  vi.spyOn(process, 'kill').mockImplementation((pid, name) => (name === 0 ? kill(pid, 0) : signalled.push(pid) > 0));
});

afterEach(() => {
  vi.restoreAllMocks();
  rmSync(folder, { recursive: true, force: true });
});

const secondLaunch = () => ({ argv: ['touch', 'ran-twice'], cwd: folder, env: process.env });

function startSlowHolder() {
  writeFileSync(join(folder, 'pid'), '');
  const script = 'sleep 0.5; echo $$ > "$1/pid"; sleep 0.2; echo 7 > "$1/exit"';
  const env = { ...process.env, ...markers(folder) };
  return spawn('/bin/sh', ['-c', script, 'ralph-holder', folder], { env, detached: true, stdio: 'ignore' }).pid;
}

test.each(['before', 'after'])('a holder that claims %s a second caller looks is waited for', async (when) => {
  let holder = when === 'before' ? startSlowHolder() : null;
  const launch = () => {
    holder = startSlowHolder();
    return secondLaunch();
  };
  expect(await runDurably(folder, launch, watch)).toMatchObject({ end: 'exited', exitCode: 7 });
  expect(signalled.filter((pid) => pid !== holder)).toEqual([]);
  expect(existsSync(join(folder, 'ran-twice'))).toBe(false);
});

test('a claim that stays empty, as on a full disk, is a lost process, and nothing is signalled', async () => {
  const launch = () => {
    writeFileSync(join(folder, 'pid'), '');
    return secondLaunch();
  };
  expect(await runDurably(folder, launch, watch)).toMatchObject({ end: 'lost' });
  expect(signalled).toEqual([]);
});

test.each([0, 1, -1])('%i is never signalled, as a process or as a group', async (id) => {
  expect(sendSignal(id, 'SIGTERM')).toBe(false);
  await endProcesses(folder, id, 0);
  expect(signalled).toEqual([]);
});
