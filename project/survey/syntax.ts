import { join, relative } from 'node:path';
import { type ParseError, parse } from 'jsonc-parser';
import type { Survey } from './index.ts';

/** Their tools read them as strict JSON, with no comments and no trailing commas. */
const JSON_MANIFESTS = ['package.json', 'composer.json'];

/** A line for each manifest that cannot be read, since the survey finds no commands in it. */
export function unreadableManifests({ projects, folder: workdir }: Survey): string[] {
  return [...new Set(projects.map(({ folder }) => folder))].flatMap((folder) =>
    JSON_MANIFESTS.filter((name) => folder.has(name)).flatMap((name) => {
      const errors: ParseError[] = [];
      parse(folder.text(name), errors, { disallowComments: true });
      if (!errors[0]) return [];
      const line = folder.text(name).slice(0, errors[0].offset).split('\n').length;
      const file = relative(workdir.path, join(folder.path, name));
      return `${file}:${line}: this is not valid JSON, so no tests or checks are taken from it. Look for a missing or extra comma, quote or bracket here`;
    }),
  );
}
