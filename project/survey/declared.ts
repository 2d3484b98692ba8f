import { join } from 'node:path';
import { parseDocument } from 'yaml';
import * as z from 'zod';
import { simpleCommandsIn } from '../../system/shell.ts';
import type { Folder } from './folder.ts';

// Where a project says which commands it runs: its CI, tox, nox and pre-commit. `checkers.ts` picks the checks among them.

export interface Declared {
  words: string[];
  /** Where it runs, as an absolute path. */
  directory: string;
}

/** What an action of GitHub's or a hook of pre-commit's runs, in a form that rewrites nothing. */
const STANDS_FOR: Record<string, string> = {
  'golangci/golangci-lint-action': 'golangci-lint run',
  'astral-sh/ruff-action': 'ruff check .',
  'psf/black': 'black --check .',
  ruff: 'ruff check .',
  'ruff-check': 'ruff check .',
  'ruff-format': 'ruff format --check .',
  black: 'black --check .',
  isort: 'isort --check .',
  flake8: 'flake8',
};

const text = z.string().optional().catch(undefined);
const listOf = <T>(item: z.ZodType<T>): z.ZodType<T[]> => z.array(item).catch([]);
const defaults = z
  .object({ run: z.object({ 'working-directory': text }) })
  .optional()
  .catch(undefined);
const mayFail = { 'continue-on-error': z.unknown().optional() };
const step = z.object({ run: text, uses: text, 'working-directory': text, ...mayFail });
const job = z.object({ steps: listOf(step), defaults, ...mayFail });
const workflow = z.object({ on: z.unknown(), jobs: z.record(z.string(), job), defaults });
const gitLabJob = z.object({ script: z.union([z.string(), listOf(text)]), allow_failure: z.literal(false).optional() });
const hooks = z.object({
  repos: listOf(
    z.object({ hooks: listOf(z.object({ id: z.string(), entry: text, pass_filenames: z.unknown().optional() })) }),
  ),
});

function yamlIn(folder: Folder, file: string | RegExp): unknown {
  const document = parseDocument(folder.text(file), { merge: true, logLevel: 'silent' });
  try {
    return document.errors.length === 0 ? document.toJS() : null;
  } catch {
    // Its aliases expand without end.
    return null;
  }
}

function commandsIn(script: string, directory: string): Declared[] {
  return simpleCommandsIn(script.replace(/\$\{\{.*?\}\}/g, '$CI_VALUE').replace(/^.*\|\|.*$/gm, ''))
    .filter(({ feeds }) => !feeds)
    .map((one) => ({ words: one.words, directory: join(directory, one.directory) }));
}

/** The commands that GitHub or GitLab runs for a push or a pull request, and that may not fail. */
export function commandsOfCi(root: Folder): Declared[] {
  const ofGitHub = root.list('.github/workflows').flatMap((name) => {
    const { data } = workflow.safeParse(yamlIn(root, `.github/workflows/${name}`));
    if (!data || !/"(push|pull_request|workflow_call)"/.test(JSON.stringify(data.on) ?? '')) return [];
    return Object.values(data.jobs).flatMap((one) =>
      one.steps.flatMap(({ run, uses = '', ...own }) => {
        if (one['continue-on-error'] || own['continue-on-error']) return [];
        const directory = own['working-directory'] ?? (one.defaults ?? data.defaults)?.run['working-directory'] ?? '';
        return commandsIn(run ?? STANDS_FOR[uses.split('@')[0] ?? ''] ?? '', join(root.path, directory));
      }),
    );
  });
  const ofGitLab = Object.values(Object(yamlIn(root, '.gitlab-ci.yml'))).flatMap((one) =>
    commandsIn([gitLabJob.safeParse(one).data?.script ?? []].flat().join('\n'), root.path),
  );
  return [...ofGitHub, ...ofGitLab];
}

/** The commands of tox, nox and pre-commit. Those tools install what they run, so they are read and never started. */
export function commandsOfRunners(folder: Folder): Declared[] {
  const ofTox = [...folder.text('tox.ini').matchAll(/^commands *=(.*(?:\n[ \t].*)*)/gm)].map(([, lines = '']) =>
    lines.replace(/\{posargs:?([^}]*)\}/g, '$1').replace(/\{tox(inidir|_root)\}/g, '.'),
  );
  const ofNox = [
    ...folder.text('noxfile.py').matchAll(/\.run\(((?:\s*["'][^"'\n]*["']\s*,?)+)\s*(?:\)|\*session\.posargs)/g),
  ].map(([, strings = '']) => strings.replace(/["']\s*,\s*/g, (end) => `${end.charAt(0)} `));
  const ofHooks = (hooks.safeParse(yamlIn(folder, /^\.pre-commit-config\.ya?ml$/)).data?.repos ?? [])
    .flatMap((repository) => repository.hooks)
    .map(({ id, entry, pass_filenames }) => (entry && pass_filenames === false ? entry : (STANDS_FOR[id] ?? '')));
  return [...ofTox, ...ofNox, ...ofHooks].flatMap((script) => commandsIn(script, folder.path));
}
