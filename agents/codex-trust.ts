import { homedir } from 'node:os';
import { join, relative } from 'node:path';
import { parse as parseToml, TomlError } from 'smol-toml';
import { readUserText } from '../system/disk/user-text.ts';
import type { CallRequest, Json } from './adapter.ts';

/**
 * Codex reads a `.codex` in each folder from the root down to the workdir, if the user has trusted that folder. This setting
 * gives a checkout the trust that the person has given to their own folder, and a stranger's branch none.
 */
export function trustSetting({
  workdir,
  gitRoot,
  personsRoot,
  distrusts,
}: Pick<CallRequest, 'workdir' | 'gitRoot' | 'personsRoot' | 'distrusts'>): string | null {
  const root = gitRoot ?? workdir;
  const names = relative(root, workdir).split('/').filter(Boolean);
  const projects = distrusts ? {} : projectsOfUser();
  const levels = ['', ...names].flatMap((_, depth) => {
    const below = join('.', ...names.slice(0, depth));
    const level = distrusts ? 'untrusted' : projects[join(personsRoot, below)]?.trust_level;
    return level ? [`${JSON.stringify(join(root, below))}={trust_level=${JSON.stringify(level)}}`] : [];
  });
  return levels.length > 0 ? `projects={${levels.join(',')}}` : null;
}

function projectsOfUser(): Json {
  try {
    return (
      parseToml(readUserText(join(process.env.CODEX_HOME || join(homedir(), '.codex'), 'config.toml'))).projects ?? {}
    );
  } catch (error) {
    // Codex will say what is wrong with its file.
    if (error instanceof TomlError) return {};
    throw error;
  }
}
