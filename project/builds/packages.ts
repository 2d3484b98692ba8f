import { join, relative } from 'node:path';
import picomatch from 'picomatch';
import { quote } from 'shell-quote';
import { parse as parseToml } from 'smol-toml';
import { stringify } from 'yaml';
import { messageOf, UsageError } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import { isDirectory, isFile, listDirectory } from '../../system/disk/files.ts';
import { readUserText } from '../../system/disk/user-text.ts';
import { readYaml } from '../../system/disk/yaml-file.ts';
import { Folder } from '../survey/folder.ts';
import { isPlaceholder, node, scriptsOf } from '../survey/node.ts';

const MAX_DEPTH = 5;

interface Member {
  name: string;
  folder: string;
  description: unknown;
  dependencies: string[];
  validation: string;
}

interface PackageWorkspace {
  members: Member[];
  setup?: string;
  validation: string;
}

// biome-ignore lint/suspicious/noExplicitAny: a manifest is another tool's file, of which a few fields are read
type Manifest = any;

/** A compose file for the packages of an npm, pnpm or Cargo workspace. The tasks are left for a person to write. */
export function draftComposeFile(root: string): string {
  const workspace = nodeWorkspace(root) ?? cargoWorkspace(root);
  if (!workspace || workspace.members.length === 0) {
    throw new UsageError(
      `No workspace packages were found in ${root}. Looked at "workspaces" in package.json, pnpm-workspace.yaml, and [workspace] in Cargo.toml.`,
    );
  }
  const { members, setup, validation } = workspace;
  const bare = (name: string): string => name.replace(/^@[^/]+\//, '');
  const isUnique = (name: string): boolean =>
    bare(name) !== 'integration' && members.filter((one) => bare(one.name) === bare(name)).length === 1;
  const short = (name: string): string =>
    (isUnique(name) ? bare(name) : `${name.replace(/^@/, '')}-package`).replace(/[^\w.-]+/g, '-');
  const components = members.map((member) => ({
    name: short(member.name),
    depends_on: members
      .filter((one) => one !== member && member.dependencies.includes(one.name))
      .map(({ name }) => short(name)),
    task: `Say here what is to be done in ${member.name}.`,
    interface: typeof member.description === 'string' && member.description ? member.description : undefined,
    files: [`${member.folder}/**`],
    validation: member.validation,
  }));
  return `# A draft. Write each task, and delete the components that need no work.\n${stringify({ setup, components, integration: { validation } }, { lineWidth: 0 })}`;
}

function readManifest(file: string): Manifest {
  try {
    return isFile(file) ? (file.endsWith('.toml') ? parseToml : JSON.parse)(readUserText(file)) : null;
  } catch (error) {
    throw new UsageError(`${file} cannot be read: ${oneLine(messageOf(error))}. Correct it.`);
  }
}

/** The folders that match the patterns and hold the manifest, each with its content. */
function manifestsIn(root: string, patterns: string[], manifest: string): [string, Manifest][] {
  const clean = (pattern: string): string => pattern.replace(/^!?(\.\/)?/, '').replace(/\/$/, '');
  const wanted = patterns
    .filter((one) => !one.startsWith('!'))
    .map(clean)
    .filter(Boolean);
  const matches = picomatch(wanted, { ignore: patterns.filter((one) => one.startsWith('!')).map(clean) });
  const walk = (folder: string, depth: number): string[] =>
    listDirectory(folder)
      .filter((name) => !/^(node_modules|target|\..*)$/.test(name) && isDirectory(join(folder, name)))
      .flatMap((name) => [join(folder, name), ...(depth < MAX_DEPTH ? walk(join(folder, name), depth + 1) : [])]);
  const folders = walk(root, 1)
    .map((folder) => relative(root, folder))
    .filter((folder) => matches(folder) && isFile(join(root, folder, manifest)));
  return folders.map((folder) => [folder, readManifest(join(root, folder, manifest))]);
}

function nodeWorkspace(root: string): PackageWorkspace | null {
  const pnpm = isFile(join(root, 'pnpm-workspace.yaml'));
  const declared = pnpm
    ? readYaml(join(root, 'pnpm-workspace.yaml'), ['packages']).value
    : readManifest(join(root, 'package.json'))?.workspaces;
  const patterns: unknown = Array.isArray(declared) ? declared : declared?.packages;
  if (!Array.isArray(patterns)) return null;
  const top = new Folder(root);
  const members = manifestsIn(root, patterns.map(String), 'package.json').map(([folder, manifest]): Member => {
    const name = String(manifest.name ?? folder);
    const hasTests = typeof manifest.scripts?.test === 'string' && !isPlaceholder(manifest.scripts.test);
    const command = pnpm ? ['pnpm', '--dir', folder, 'test'] : ['npm', 'test', '--workspace', folder];
    const dependencies = Object.keys({
      ...manifest.dependencies,
      ...manifest.devDependencies,
      ...manifest.peerDependencies,
    });
    return {
      name,
      folder,
      description: manifest.description,
      dependencies,
      validation: hasTests ? quote(command) : rootTestsOf(top, folder),
    };
  });
  const isScripted = members.some(({ folder }) => node.test(new Folder(join(root, folder))));
  const setup = pnpm
    ? 'pnpm install'
    : isFile(join(root, 'package-lock.json'))
      ? 'npm ci'
      : 'npm install --no-package-lock';
  return {
    members,
    setup,
    validation:
      node.test(top) ?? (isScripted ? (pnpm ? 'pnpm -r test' : 'npm test --workspaces --if-present') : 'node --test'),
  };
}

/** For a package with no test script of its own: the root's test runner, on that package's folder alone. */
function rootTestsOf(root: Folder, folder: string): string {
  const script = scriptsOf(root).get('test') ?? '';
  const command = node.test(root);
  if (!command || !/(^|&& )(\w+=\S+ )*(vitest|jest|playwright test)\b[^&|;]*$/.test(script))
    return `cd ${quote([folder])} && ${/\bmocha\b/.test(script) ? 'npx --no -- mocha' : 'node --test'}`;
  return `${command}${command.startsWith('npm') ? ' --' : ''} ${quote([`${folder}/`])}`;
}

function cargoWorkspace(root: string): PackageWorkspace | null {
  const workspace = readManifest(join(root, 'Cargo.toml'))?.workspace;
  if (!Array.isArray(workspace?.members)) return null;
  const patterns = [...workspace.members, ...(workspace.exclude ?? []).map((one: string) => `!${one}`)];
  const members = manifestsIn(root, patterns, 'Cargo.toml').map(([folder, manifest]): Member => {
    const name = String(manifest.package?.name ?? folder);
    const dependencies = Object.entries<Manifest>({ ...manifest.dependencies, ...manifest['build-dependencies'] }).map(
      ([key, one]) => one?.package ?? key,
    );
    return {
      name,
      folder,
      description: manifest.package?.description,
      dependencies,
      validation: quote(['cargo', 'test', '-p', name]),
    };
  });
  return { members, validation: 'cargo test --workspace' };
}
