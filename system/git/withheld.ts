import { lstatSync } from 'node:fs';

export const MAX_COMMITTED_BYTES = 10 * 1024 * 1024;

const SECRET_NAME =
  /(^|\/)(\.env(\.[^/]+)?|[^/]+\.env|\.netrc|\.pypirc|\.pgpass|\.git-credentials|id_(rsa|dsa|ecdsa|ed25519)|credentials(\.json)?|[^/]+\.(p12|pfx|jks|keystore))$/i;
export const SAMPLE_NAME = /\.(example|sample|template|dist|defaults|schema)(\.|$)/i;
const CACHE = /(?:^|\/)(node_modules|__pycache__|\.pytest_cache|\.mypy_cache|\.ruff_cache|\.venv)\//;

export const OVERRIDE = 'To commit it, use --allow-file';

/** The name of the dependency or cache folder that a path is in. */
export function cacheFolderOf(path: string): string | undefined {
  return CACHE.exec(path)?.[1];
}

export const TOO_LARGE = `it is larger than 10 MiB. ${OVERRIDE}`;
const LOOKS_SECRET = `it looks like a secret. ${OVERRIDE}`;

/** Why a new file stays out of commits for its name, its kind or its size. */
export function reasonToWithhold(absolute: string): string | null {
  const stat = lstatSync(absolute, { throwIfNoEntry: false });
  if (stat?.isDirectory()) return 'it is another git repository. Add it as a submodule, or remove its .git';
  if (!stat && absolute.includes('\ufffd')) return 'its name is not valid UTF-8. Rename it';
  if (!stat?.isFile()) return null;
  const secretName = SECRET_NAME.test(absolute) && !SAMPLE_NAME.test(absolute.slice(absolute.lastIndexOf('/')));
  return secretName ? LOOKS_SECRET : stat.size > MAX_COMMITTED_BYTES ? TOO_LARGE : null;
}

export const LOCKFILE =
  /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum|bun\.lockb|[^/]+\.lock)$/;

export const OUTPUT_FOLDER =
  /(^|\/)(_?build|dist|out|target|bin|obj|coverage|htmlcov|vendor|deps|v?env|gen|generated|tmp|\.[^/]+)\//;
