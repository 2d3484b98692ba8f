import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { splitZero } from '../../system/git/git.ts';
import type { Repo } from '../../system/git/repo.ts';

/** A setting without a value is true. */
export type Setting = readonly [key: string, value: string | null];

export interface Settings {
  /** What a clone must be told, since it would not read it from the user's and the system's files. */
  carried: Setting[];
  /** Where `core.hooksPath` leads, if it is set. */
  hooksPath: string | null;
  lfsStore: string;
}

/** These describe the person's own git folder, or name files whose settings are listed too. */
const NOT_CARRIED =
  /^(core\.(bare|worktree|repositoryformatversion|hookspath)$|extensions\.(?!objectformat|partialclone)|include(if)?\.)/;

/** A clone leaves no process behind, keeps the objects that no ref names, and notices every change to a file. */
const FIXED = Object.entries({
  'core.repositoryformatversion': '1',
  'core.bare': 'false',
  'core.fsmonitor': 'false',
  'core.ignorestat': 'false',
  'core.trustctime': 'true',
  'core.checkstat': 'default',
  'core.splitindex': 'false',
  'index.sparse': 'false',
  'sparse.expectfilesoutsideofpatterns': 'true',
  'gc.auto': '0',
  'maintenance.auto': 'false',
  // A large file that the person never downloaded is a pointer in their folder too.
  'lfs.skipdownloaderrors': 'true',
});

export async function readSettings(origin: Repo): Promise<Settings> {
  const { root, commonDir, kind } = origin.info;
  const listed = await origin.git(['config', '--list', '--show-scope', '-z'], { seesHooks: true });
  const all = [...listed.matchAll(/(\w+)\0([^\n\0]+)(?:\n([^\0]*))?\0/g)]
    .filter(([, scope]) => scope !== 'command')
    .map(([, scope, key = '', value = null]) => ({ scope, key, value }));
  const last = (name: string): string | null => all.findLast(({ key }) => key === name)?.value ?? null;
  // From the first conditional include on, what applies depends on where the repository is.
  const first = all.findIndex(({ scope, key }) => scope === 'local' || key.startsWith('includeif.'));
  const own = all
    .slice(first)
    .filter(({ key }) => !NOT_CARRIED.test(key))
    .map(({ key, value }): Setting => [key, isRelativeUrl(key, value) ? resolve(root, value) : value]);
  const hooksPath = last('core.hookspath');
  const lfsStore = resolve(commonDir, last('lfs.storage') ?? 'lfs');
  const withoutGit: Setting[] = [
    ['user.name', origin.env.GIT_AUTHOR_NAME ?? ''],
    ['user.email', origin.env.GIT_AUTHOR_EMAIL ?? ''],
    ...all
      .filter(({ key }) => /^hook\..+\.event$/.test(key))
      .map(({ key }): Setting => [key.replace(/event$/, 'enabled'), 'false']),
  ];
  return {
    carried: [...own, ...FIXED, ['lfs.storage', lfsStore], ...(kind === 'shadow' ? withoutGit : [])],
    hooksPath: hooksPath === null ? null : resolve(root, hooksPath.replace(/^~(?=\/)/, homedir()) || '/dev/null'),
    lfsStore,
  };
}

function isRelativeUrl(key: string, value: string | null): value is string {
  return /^remote\..+\.(push)?url$/.test(key) && /^\.\.?\//.test(value ?? '');
}

/** The text of a configuration file. `git config` would take a process for each setting. */
export function formatSettings(settings: readonly Setting[]): string {
  const quote = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const lines = settings.map(([key, value]) => {
    const [, section, subsection, name] = /^([^.]+)\.(?:(.*)\.)?([^.]+)$/.exec(key) ?? [];
    const header = subsection === undefined ? section : `${section} ${quote(subsection)}`;
    return `[${header}]\n\t${name}${value === null ? '' : ` = ${quote(value)}`}\n`;
  });
  return lines.join('');
}

/** The person's branches, tags, notes and remote-tracking branches, as the text of a `packed-refs` file. */
export function readRefs(origin: Repo): Promise<string> {
  const kinds = ['heads', 'notes', 'remotes', 'tags'].map((kind) => `refs/${kind}`);
  return origin.git(['for-each-ref', '--format=%(objectname) %(refname)', ...kinds], { isExact: true });
}

/** The files in a folder of the person's working tree that git does not track. */
export async function untrackedIn(origin: Repo, folder: string): Promise<string[]> {
  return splitZero(await origin.git(['ls-files', '-z', '--others', '--', folder]));
}
