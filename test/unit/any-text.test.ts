import { symlinkSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { programsOf } from '../../activities/guards/check-definition.ts';
import { UsageError } from '../../core/errors.ts';
import { draftRun } from '../../project/starting/draft.ts';
import { checkCommands } from '../../project/starting/preflight.ts';
import { Repo } from '../../system/git/repo.ts';
import { allowedPrefixes } from '../../system/shell.ts';
import { world } from '../support/world.ts';

const { repo } = world();

const PIECES = ['a'.repeat(300), 'npm ', 'make ', 'sh ', 'cd ', './', 'x', '.sh', 'PLAN.md', 'é日', '\0', '\x1b[1m'];
const text = fc
  .array(fc.constantFrom(...PIECES, ...' \n/$(){}[]*?"\'`\\|&;<>#=!~'), { minLength: 1, maxLength: 12 })
  .map((pieces) => pieces.join(''));

test('any text as a task, a command or a path gives a run or a usage error, and never a crash', async () => {
  const r = repo({ 'PLAN.md': '- [ ] A\n', 'package.json': '{}' });
  const place = fc.constantFrom('task', 'compose', 'validation', 'testCmd', 'plan', 'gates', 'scenarios', 'template');
  let drafted = 0;
  const tryIt = async (where, value) => {
    r.write({ 'PLAN.md': `- [ ] A\n  - validation: \`${where === 'validation' ? value : 'true'}\`\n` });
    const isArgument = where === 'task' || where === 'compose';
    const order = {
      kind: where === 'compose' ? where : 'run',
      argument: isArgument ? `./${value}` : '',
      given: {
        workdir: r.dir,
        ...(!isArgument && where !== 'validation' && { [where]: where === 'testCmd' ? value : `./${value}` }),
      },
    };
    try {
      const { definition, tasks } = await draftRun(`${r.dir}/../home`, order);
      checkCommands(definition, tasks);
      allowedPrefixes(value);
      await programsOf(new Repo(definition.repo), 'HEAD', '', [value]);
      drafted++;
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
    }
  };
  await fc.assert(fc.asyncProperty(place, text, tryIt), { seed: 1, numRuns: 400 });
  expect(drafted).toBeGreaterThan(50);
});

test('a folder of specs that links to itself is read once, and the project is no folder of scenarios', async () => {
  const r = repo({ 'PLAN.md': '- [ ] A\n', 'specs/a.md': 'A' });
  for (const name of ['one', 'two']) symlinkSync('.', `${r.dir}/specs/${name}`);
  const draft = (more) =>
    draftRun(`${r.dir}/../home`, { kind: 'run', argument: '', given: { workdir: r.dir, ...more } });
  expect((await draft()).definition.files.specs).toEqual([`${r.dir}/SPEC.md`, `${r.dir}/specs/a.md`]);
  await expect(draft({ scenarios: '.' })).rejects.toThrow('holds the project itself');
});
