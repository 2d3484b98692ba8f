import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { flagOf, optionSpecs } from '../../core/options/options.ts';
import { filesUnder } from '../../system/disk/files.ts';

const pages = ['README.md', ...filesUnder('docs').filter((path) => path.endsWith('.md'))];

test('the reference has every option, with its default and variable', () => {
  const rows = readFileSync('docs/reference.md', 'utf8').split('\n');
  for (const [option, spec] of optionSpecs) {
    const name = spec.fileOnly ? option : flagOf(option);
    const row = rows.find((text) => new RegExp(`^\\| \`${name}[ \`]`).test(text));
    for (const fact of [name, spec.default, spec.env].filter(Boolean)) expect(row, option).toContain(fact);
  }
});

test.for(pages)('the links of %s lead somewhere', (page) => {
  const anchorsOf = (file) =>
    readFileSync(file, 'utf8')
      .match(/(?<=^#+ ).*/gm)
      .map((title) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
  const links = [...readFileSync(page, 'utf8').matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)];
  const broken = links.filter(([, path, anchor]) => {
    const file = path ? join(dirname(page), path) : page;
    return !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('each message among the common problems is one that the product has', () => {
  const source = ['activities', 'agents', 'checkouts', 'client', 'core', 'project', 'system', 'worker']
    .flatMap((folder) => filesUnder(folder))
    .map((path) => readFileSync(path, 'utf8'))
    .join('');
  const messages = readFileSync('docs/problems.md', 'utf8').match(/(?<=^\| `)[^`]+/gm);
  expect(messages.length).toBeGreaterThan(0);
  expect(messages.filter((message) => !source.includes(message))).toEqual([]);
});
