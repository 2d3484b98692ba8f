import { listSome } from '../../core/text.ts';
import type { Secrets } from '../secrets/known.ts';
import { orNull } from './git.ts';
import { type Change, isSubmodule, type Repo } from './repo.ts';

// A file adds a secret if it holds one that neither its earlier version nor any file of the last commit has.

/** The first secret that a file adds. */
export interface AddedSecret {
  path: string;
  line: number;
  what: string;
  /** The lines of the others that it adds. */
  more: number[];
}

export function describeAdded({ path, line, what, more }: AddedSecret): string {
  const others = more.length > 0 ? ` (and more on line ${listSome(more.map(String), 10)})` : '';
  return `${what} in ${path}:${line}${others}`;
}

const VALUES_PER_SEARCH = 50;
const BYTES_PER_READ = 16 * 1024 * 1024;
/** A larger file would not fit into the output of a git command. */
const LARGEST_READ = 100 * 1024 * 1024;

/** Those of the values that some file of a commit holds. A value of several lines must have each line there. */
export async function trackedAmong(repo: Repo, commit: string, values: readonly string[]): Promise<Set<string>> {
  const linesOf = (value: string): string[] =>
    (/\n|\\n/.test(value) && value.replace(/\\[nr]/g, ' ').match(/[\w/=][\w+/=]{15,}/g)) || [value];
  if (!commit || values.length === 0) return new Set();
  // The values go through a pipe, since other users can read a command's arguments.
  const search = ['grep', '--text', '--fixed-strings', '--only-matching', '-h', '--no-recurse-submodules', '-f', '-'];
  const input = `${values.flatMap(linesOf).join('\n')}\n`;
  // A partial clone would otherwise download each file that it lacks.
  const found = (await orNull(repo.git([...search, commit, '--'], { input, env: { GIT_NO_LAZY_FETCH: '1' } }))) ?? '';
  return new Set(values.filter((value) => linesOf(value).every((line) => found.includes(line))));
}

/** Looks at one version of a file. `earlier` is asked for the version before it only if this one has a secret. */
export async function secretAddedBy(
  repo: Repo,
  secrets: Secrets,
  commit: string,
  file: { path: string; content: string; earlier?: () => Promise<string> },
): Promise<AddedSecret | null> {
  // Without its zero bytes, UTF-16 reads as ASCII.
  const text = file.content.replaceAll('\0', '');
  const found = secrets.find(text).map((one) => ({ ...one, value: text.slice(one.start, one.end) }));
  const earlier = found.length > 0 && file.earlier ? (await file.earlier()).replaceAll('\0', '') : '';
  const added = found.filter(({ value }) => !earlier.includes(value));
  for (let from = 0; from < added.length; from += VALUES_PER_SEARCH) {
    const some = added.slice(from, from + VALUES_PER_SEARCH);
    const tracked = await trackedAmong(
      repo,
      commit,
      some.map(({ value }) => value),
    );
    const fresh = some.filter(({ value }) => !tracked.has(value));
    const [line, ...more] = new Set(fresh.map(({ start }) => text.slice(0, start).split('\n').length));
    if (line) return { path: file.path, line, what: fresh[0]?.what ?? '', more };
  }
  return null;
}

/** The secrets that changes add to a commit. It reads what git would store, so a file that a filter encrypts has none. */
export async function secretsAddedBy(
  repo: Repo,
  secrets: Secrets,
  commit: string,
  changes: readonly Change[],
): Promise<AddedSecret[]> {
  const added: AddedSecret[] = [];
  for await (const [{ path, before }, content] of newVersions(repo, changes)) {
    const found = await secretAddedBy(repo, secrets, commit, { path, content, earlier: () => repo.content(before) });
    if (found) added.push(found);
  }
  return added;
}

/** Each change with the content that it leads to. Many files are read by one process. */
async function* newVersions(repo: Repo, changes: readonly Change[]): AsyncGenerator<[Change, string]> {
  const written = changes.filter(({ after }) => after && !isSubmodule(after));
  if (written.length === 0) return;
  const ask = (how: string, some: readonly Change[]): Promise<string> =>
    repo.git(['cat-file', how], { input: some.map(({ after }) => `${after?.slice(7)}\n`).join(''), isExact: true });
  const headers = (await ask('--batch-check', written)).split('\n');
  const files = written
    .map((change, index) => ({ change, header: `${headers[index]}\n`, size: Number(headers[index]?.split(' ')[2]) }))
    .filter(({ size }) => size <= LARGEST_READ);
  while (files.length > 0) {
    let total = 0;
    const over = files.findIndex(({ size }) => {
      total += size;
      return total > BYTES_PER_READ;
    });
    const batch = files.splice(0, over < 0 ? files.length : Math.max(1, over));
    const output = await ask(
      '--batch',
      batch.map(({ change }) => change),
    );
    let start = 0;
    for (const [index, { change, header }] of batch.entries()) {
      start += header.length;
      // The output is decoded, so the size in bytes does not say where a file ends.
      const next = batch[index + 1]?.header;
      const end = next ? output.indexOf(`\n${next}`, start) + 1 : output.length;
      yield [change, output.slice(start, end - 1)];
      start = end;
    }
  }
}
