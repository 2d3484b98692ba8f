import { mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findProgram } from '../../system/process/find.ts';
import { scene } from '../support/landing.ts';

// Newer versions of git can keep refs in a table. `.ci/run` installs one as the program `git2.56`.
const git = findProgram('git2.56');

test.skipIf(!git)(
  'with a reftable, a landing waits for a cherry-pick, and clears a lock that a kill left',
  async () => {
    const bin = mkdtempSync(join(tmpdir(), 'ralph-git-'));
    onTestFinished(() => rmSync(bin, { recursive: true }));
    symlinkSync(realpathSync(git), join(bin, 'git'));
    vi.stubEnv('PATH', `${bin}:${process.env.PATH}`);
    const it = await scene({ init: '--ref-format=reftable' });
    it.sh('git cherry-pick HEAD || true');
    expect((await it.land()).why).toContain('a cherry-pick is under way');
    expect(await it.landing.repo.operation()).toBe('cherry-pick');
    it.sh('git cherry-pick --abort; touch .git/reftable/tables.list.lock');
    expect(await it.land()).toEqual({ kind: 'landed' });
    expect([it.sh('git rev-parse main'), it.status()]).toEqual([it.landing.commit, '']);
  },
);
