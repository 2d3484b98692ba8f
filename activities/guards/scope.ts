import { isAbsolute, join, relative } from 'node:path';
import picomatch from 'picomatch';
import { isTestFile, PROJECT_FILE } from '../../project/checks/file-kinds.ts';
import type { Place } from '../../system/confinement.ts';
import type { Change } from '../../system/git/repo.ts';
import { LOCKFILE } from '../../system/git/withheld.ts';

type Scope = Pick<Place, 'repo' | 'workdir'>;

/**
 * Matches root-relative paths against files, folders and globs that are written relative to the workdir or the root.
 */
function matcher({ repo, workdir: absolute }: Scope, written: readonly string[]): (path: string) => boolean {
  const workdir = repo.path(absolute);
  const areas = written
    .flatMap((area) => (isAbsolute(area) ? [relative(repo.info.root, area)] : [join(workdir, area), join(area)]))
    .map((area) => area.replace(/\/$/, ''));
  const exact = new Set(areas);
  const globs = areas
    .filter((area) => /[*?{]/.test(area) && area.length < 1000)
    .map((area) => picomatch(area, { dot: true }));
  return (path) =>
    exact.has('.') ||
    path.split('/').some((_, index, parts) => exact.has(parts.slice(0, index + 1).join('/'))) ||
    globs.some((glob) => glob(path));
}

/**
 * The changed paths that lie outside a task's files and areas. Tests and a project's own manifests belong to any task.
 */
export function findDrift(scope: Scope, areas: readonly string[], changes: readonly Change[]): string[] {
  if (areas.length === 0) return [];
  const inScope = matcher(scope, areas);
  const isExpected = (path: string): boolean =>
    inScope(path) ||
    areas.some((area) => path.endsWith(`/${area}`)) ||
    isTestFile(path) ||
    LOCKFILE.test(path) ||
    PROJECT_FILE.test(path);
  return changes.map(({ path }) => path).filter((path) => !isExpected(path));
}

/** The changed paths that a manifest leaves out. A lockfile follows the file that it locks, declared or not. */
export function findUndeclared(scope: Scope, manifest: readonly string[], paths: readonly string[]): string[] {
  const declared = matcher(scope, manifest);
  const declaresProject = manifest.some((path) => PROJECT_FILE.test(path));
  return paths.filter((path) => !declared(path) && !(declaresProject && LOCKFILE.test(path)));
}
