import { join } from 'node:path';
import type { Folder } from './folder.ts';

/** The files in which each hook manager keeps what its hooks run. */
const MANAGERS: Record<string, (root: Folder) => string[]> = {
  Husky: (root) => root.list('.husky').flatMap((name) => (/^[a-z]+(-[a-z]+)+$/.test(name) ? [`.husky/${name}`] : [])),
  'pre-commit': (root) => root.names.filter((name) => /^\.pre-commit-config\.ya?ml$/.test(name)),
  Lefthook: (root) => root.names.filter((name) => /^\.?lefthook\.(ya?ml|toml|json)$/.test(name)),
  'simple-git-hooks': (root) => root.names.filter((name) => /^\.?simple-git-hooks\./.test(name)),
  Overcommit: (root) => root.names.filter((name) => name === '.overcommit.yml'),
};

/** The hook managers that a repository has, each with the absolute paths of its files. */
export function hookManagersIn(root: Folder): { name: string; files: string[] }[] {
  return Object.entries(MANAGERS)
    .map(([name, filesIn]) => ({ name, files: filesIn(root).map((file) => join(root.path, file)) }))
    .filter(({ files }) => files.length > 0);
}
