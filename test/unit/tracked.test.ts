import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Tracked } from '../../checkouts/git/tracked.ts';
import { findRepo, Repo } from '../../system/git/repo.ts';
import { useMachine } from '../support/clones.ts';

const machine = useMachine();
const PATHS = ['a', 'a/b', 'a/b/c', 'a/d', 'e', 'e/f g'];

test('a listing that follows from the one before is the one that git gives', async () => {
  const repo = new Repo(await findRepo(machine.repository()));
  const blob = await repo.git(['hash-object', '-w', '--stdin'], { input: 'x' });
  const change = fc.record({
    path: fc.constantFrom(...PATHS),
    after: fc.constantFrom(null, `100644 ${blob}`, `120000 ${blob}`),
  });
  const seen = (one) => [
    one.files.sort(),
    one.folders.sort(),
    one.links.sort(),
    PATHS.map((path) => one.entryOf(path)),
  ];
  let commit = (await repo.head()).sha;
  for (const changes of fc.sample(fc.array(change, { minLength: 1, maxLength: 3 }), { seed: 27, numRuns: 40 })) {
    const before = await Tracked.of(repo, commit);
    const asItWas = seen(before);
    commit = await repo.commit(await repo.treeWith(commit, changes), [commit], 'next');
    expect([seen(await Tracked.of(repo, commit)), seen(before)]).toEqual([
      seen(await Tracked.read(repo, commit)),
      asItWas,
    ]);
  }
});
