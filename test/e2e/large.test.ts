import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { packCommitsSince } from '../../system/git/packing.ts';
import { makePrivateCheckout } from '../../system/git/private-checkout.ts';
import { findRepo, Repo } from '../../system/git/repo.ts';
import { world } from '../support/world.ts';

const { repo } = world();

describe.concurrent('in a large repository', () => {
  test('the private checkout is kept from task to task, as good as new, and is gone at the end', async () => {
    // Without the work, the check notes what it finds, and then makes a mess.
    const check = `#!/bin/sh
[ ! -f work/$1 ] || exit 0
echo "$(ls -i .git | cut -d' ' -f1) $(cat src/1 src/2 built) $(find built -newer src/0) $(ls | grep -v '^[A-Z]' | xargs)" >> "$OUT/found"
echo changed > src/1; rm src/2; mkdir junk; touch junk/a stray; ln .git "$OUT/link-$1"; exit 1
`;
    const r = repo({
      ...Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`src/${n}`, 'x'])),
      'PLAN.md': ['T1', 'T2'].map((id) => `- [ ] Make ${id}\n  - validation: \`./probe ${id}\`\n`).join(''),
      '.gitignore': 'built\njunk\n',
      probe: check,
    });
    const result = await r.run('work; printf $RALPH_TASK_ID > built');
    expect(result, result.log).toMatchObject({
      state: 'done',
      tasks: [{ evidence: 'proven' }, { evidence: 'proven' }],
    });
    const found = r.noted('found').trim().split('\n');
    const inode = found[0].split(' ')[0];
    expect(found).toEqual([`${inode} xxT1  built probe src`, `${inode} xxT2  built probe src work`]);
    expect(r.git('worktree', 'list').split('\n')).toHaveLength(1);
  });

  test('the logs are one entry among the ignored files, and a private checkout does not get them', async () => {
    const r = repo({ '.gitignore': '*.env\n' });
    const logs = 'out/[night*]';
    r.write({ [`${logs}/.gitignore`]: '*\n', [`${logs}/0001/a.log`]: '', 'out/n/my.env': '' });
    const origin = new Repo(await findRepo(r.dir));
    expect((await origin.ignored([logs])).filter((path) => path.startsWith(logs))).toEqual([`${logs}/`]);
    const [head, checkout] = [r.git('rev-parse', 'HEAD'), join(r.out, 'checkout')];
    await makePrivateCheckout(origin, checkout, { head, tree: head, withheld: [logs] });
    expect([logs, 'out/n/my.env'].map((path) => existsSync(join(checkout, path)))).toEqual([false, true]);
  });

  test("a run's commits are packed, and nothing else, unless the user has turned that off", async () => {
    const r = repo({ a: '1' });
    const start = r.git('rev-parse', 'HEAD');
    r.write({ a: '2' });
    r.commit();
    const counts = async () => {
      await packCommitsSince(new Repo(await findRepo(r.dir)), start);
      return r.git('count-objects', '-v').match(/(?<=^(count|in-pack): )\d+/gm);
    };
    r.git('config', 'gc.auto', '0');
    expect(await counts()).toEqual(['6', '0']);
    r.git('config', '--unset', 'gc.auto');
    expect([await counts(), r.git('fsck', '--no-progress')]).toEqual([['3', '3'], '']);
  });
});
