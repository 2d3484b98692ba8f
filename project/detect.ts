import { join } from 'node:path';
import { isFile, listDirectory, readText } from '../system/disk/files.ts';
import { parseJsonObject } from '../system/disk/json.ts';
import { findProgram } from '../system/process/find.ts';

/** The command that runs a project's tests, by the files that it has. */
export function detectTestCommand(directory: string): string | null {
  const has = (file: string): boolean => isFile(join(directory, file));
  const text = (file: string): string => readText(join(directory, file)).replace(/^\ufeff/, '');
  const script = parseJsonObject<{ scripts?: { test?: unknown } }>(text('package.json'))?.scripts?.test;
  if (typeof script === 'string' && !isPlaceholder(script)) {
    const locks = {
      'pnpm-lock.yaml': 'pnpm test',
      'yarn.lock': 'yarn test',
      'bun.lock': 'bun run test',
      'bun.lockb': 'bun run test',
    };
    return (
      Object.entries(locks).find(([lock, command]) => has(lock) && findProgram(command.split(' ')[0] ?? ''))?.[1] ??
      'npm test'
    );
  }
  if (/^test\s*:/m.test(text('Makefile'))) return 'make test';
  if (has('Cargo.toml')) return 'cargo test';
  if (has('go.mod')) return 'go test ./...';
  if (has('pom.xml')) return has('mvnw') ? './mvnw -B test' : 'mvn -B test';
  if (has('build.gradle') || has('build.gradle.kts')) return has('gradlew') ? './gradlew test' : 'gradle test';
  const python = ['.', 'tests', 'test'].find((folder) =>
    listDirectory(join(directory, folder)).some((name) => /^test_.*\.py$|_test\.py$/.test(name)),
  );
  if (has('pytest.ini') || /pytest/.test(text('pyproject.toml')) || (python && findProgram('pytest'))) {
    return has('uv.lock') ? 'uv run pytest' : has('poetry.lock') ? 'poetry run pytest' : 'python3 -m pytest';
  }
  if (python) return `python3 -m unittest discover -s ${python}`;
  const shell = ['check.sh', 'test.sh', 'scripts/check.sh', 'scripts/test.sh'].find(has);
  return shell ? `${/^#!.*bash/.test(text(shell)) ? 'bash' : 'sh'} ${shell}` : null;
}

/** What `npm init` writes. */
export function isPlaceholder(script: string): boolean {
  return script.trim() === '' || script.includes('no test specified');
}
