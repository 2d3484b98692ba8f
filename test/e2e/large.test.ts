import { describe, expect, test } from 'vitest';
import { packCommitsSince } from '../../system/git/packing.ts';
import { findRepo, Repo } from '../../system/git/repo.ts';
import { world } from '../support/world.ts';

const { repo } = world();

describe.concurrent('in a large repository', () => {
  test('the checkout for proofs is kept from task to task, as good as new', async () => {
    // Without the work, the check notes what it finds, and then makes a mess.
    const check = `#!/bin/sh
[ ! -f work/$1 ] || exit 0
[ -f "$OUT/calls" ] || exit 1
echo "$PWD $(cat src/1 src/2) $(ls | grep -v '^[A-Z]' | xargs)" >> "$OUT/found"
echo changed > src/1; rm src/2; mkdir junk; touch junk/a stray; exit 1
`;
    const r = repo({
      ...Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`src/${n}`, 'x'])),
      'PLAN.md': ['T1', 'T2'].map((id) => `- [ ] Make ${id}\n  - validation: \`./probe ${id}\`\n`).join(''),
      '.gitignore': 'junk\n',
      probe: check,
    });
    const result = await r.run('work');
    expect(result, result.log).toMatchObject({
      state: 'done',
      tasks: [{ evidence: 'proven' }, { evidence: 'proven' }],
    });
    const found = r.noted('found').trim().split('\n');
    const folder = found[0].split(' ')[0];
    expect(found).toEqual([`${folder} xx probe src`, `${folder} xx probe src work`]);
  });

  test('the logs are one entry among the ignored files', async () => {
    const r = repo({});
    const logs = 'out/[night*]';
    r.write({ [`${logs}/.gitignore`]: '*\n', [`${logs}/0001/a.log`]: '', 'out/other': '' });
    expect(await new Repo(await findRepo(r.dir)).ignored([logs])).toEqual([`${logs}/`]);
  });

  test("a run's commits are packed, and nothing else, unless the user has turned that off", async () => {
    const r = repo({ a: '1' });
    const start = r.git('rev-parse', 'HEAD');
    r.write({ a: '2' });
    r.commit();
    const counts = async () => {
      await packCommitsSince(new Repo(await findRepo(r.dir)), start, 'HEAD');
      return r.git('count-objects', '-v').match(/(?<=^(count|in-pack): )\d+/gm);
    };
    r.git('config', 'gc.auto', '0');
    expect(await counts()).toEqual(['6', '0']);
    r.git('config', '--unset', 'gc.auto');
    expect([await counts(), r.git('fsck', '--no-progress')]).toEqual([['3', '3'], '']);
  });
});
