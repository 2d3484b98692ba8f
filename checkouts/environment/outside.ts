import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { distinct } from '../../core/lists.ts';
import { ECOSYSTEMS } from '../../project/survey/ecosystems.ts';
import { Folder } from '../../project/survey/folder.ts';
import { digest } from '../../system/disk/digest.ts';
import { isDirectory, isFile, readText } from '../../system/disk/files.ts';
import { isInside } from '../../system/disk/paths.ts';
import { simpleCommandsIn } from '../../system/shell.ts';
import type { Project } from '../project.ts';
import type { Equipping } from './equipping.ts';

// What a project reaches that is in no commit: by the person's commands, and by its manifests.

/** A long plan has a thousand commands, and every lease asks about them. */
let lastNamed = { key: '', paths: [] as readonly string[] };

/** The paths in the person's folder, or near it, that their commands may mean. Most words are no path at all. */
export function namedByCommands({ commands, workdir }: Project): readonly string[] {
  const key = digest([workdir, ...commands].join('\0'));
  if (lastNamed.key !== key)
    lastNamed = { key, paths: distinct(commands.flatMap((command) => namedBy(command, workdir))) };
  return lastNamed.paths;
}

function namedBy(command: string, workdir: string): string[] {
  const parsed = simpleCommandsIn(command);
  const words = [...parsed.flatMap((one) => one.words), ...command.split(/[\s"'`;&|<>()=]+/)];
  const starts = distinct(['.', ...parsed.map(({ directory }) => directory)]);
  return words
    .map((word) => word.replace(/^\$\{?PWD\}?\//, ''))
    .filter((word) => !/^[/~$-]|[\n\0]|^.{300}/.test(word))
    .flatMap((word) => (word ? starts.map((start) => resolve(workdir, `./${start}`, word)) : []));
}

/** The first folder or file on the way to a path that does not hold the repository. Null for a path in it, or above it. */
export function branchOff(origin: string, path: string): string | null {
  const way = /^(\.\.\/)+(?!\.\.$)[^/]+/.exec(relative(origin, path))?.[0];
  return way ? resolve(origin, way) : null;
}

const NAMES_SIBLINGS = new RegExp(ECOSYSTEMS.flatMap(({ namesSiblings }) => namesSiblings?.source ?? []).join('|'));

/** The person's projects beside the repository that manifests name. */
export function siblingsOf({ root, origin, tracked, ignored }: Equipping): string[] {
  const found = new Set<string>();
  const read = (manifest: string, text = readText(manifest)): void => {
    for (const [way] of text.matchAll(/(?<![\w./])(\.\/)?\.\.\/[^\s"'`,;<>()[\]]+/g))
      follow(resolve(dirname(manifest), way));
  };
  const seen = new Set<string>();
  const follow = (path: string): void => {
    const sibling = branchOff(origin, path);
    if (!sibling || seen.has(path)) return;
    seen.add(path);
    const folder = new Folder(isDirectory(path) ? path : dirname(path));
    // An agent can write a manifest, so it leads only to a package, and not to any folder of the person's.
    const isPackage = /\.(tgz|whl)$/.test(path) || ECOSYSTEMS.some(({ manifest }) => folder.has(manifest));
    if (!isPackage || !existsSync(path)) return;
    found.add(/\.(tgz|whl)$/.test(path) ? path : sibling);
    for (const name of folder.names) if (NAMES_SIBLINGS.test(name)) read(join(folder.path, name));
  };
  for (const path of tracked.named(NAMES_SIBLINGS)) read(join(origin, path), readText(join(root, path)));
  for (const path of ignored) if (path.endsWith('go.work')) read(join(origin, path));

  // Go and Maven look for these above the project unasked.
  for (const [name, manifest] of Object.entries({ 'go.work': 'go.mod', 'pom.xml': 'pom.xml' })) {
    const above = join(dirname(origin), name);
    if (!tracked.has(manifest) || !isFile(above)) continue;
    found.add(above);
    for (const [way] of name === 'go.work' ? readText(above).matchAll(/\.\/\S+/g) : [])
      follow(resolve(dirname(origin), way));
  }
  return [...found].filter((path) => ![...found].some((other) => other !== path && isInside(other, path)));
}
