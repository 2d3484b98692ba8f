import { join } from 'node:path';
import { scriptsIn, simpleCommandsIn } from '../../system/shell.ts';
import { Folder } from './folder.ts';
import { scriptsOf } from './node.ts';
import { recipesFor } from './task-runners.ts';

const MOST_FOLLOWED = 50;

/** A command, and the package scripts, recipes and shell scripts that it runs in turn. */
export function textBehind(command: string, workdir: string): string {
  const found = new Set([command]);
  const follow = (text: string, base: string): void => {
    const scripts = scriptsIn(text).flatMap(({ path }) =>
      /\.(ba)?sh$/.test(path) ? [{ body: new Folder(base).text(path), base }] : [],
    );
    const named = simpleCommandsIn(text).flatMap(({ words: [program = '', ...rest], directory }) => {
      const isScripted = /^(npm|pnpm|yarn|bun|run-[sp]|npm-run-all2?)$/.test(program);
      if (!isScripted && !/^(make|just)$/.test(program)) return [];
      const folder = new Folder(join(base, directory));
      const bodies = isScripted ? scriptsOf(folder) : recipesFor(program, folder);
      return rest.map((name) => ({
        body: bodies.get(name)?.replace(isScripted ? /(?!)/ : /^.*?:/, `${program} `) ?? '',
        base: folder.path,
      }));
    });
    for (const next of [...scripts, ...named]) {
      if (!next.body || found.has(next.body) || found.size >= MOST_FOLLOWED) continue;
      found.add(next.body);
      follow(next.body, next.base);
    }
  };
  follow(command, workdir);
  return [...found].join('\n');
}

/** The flag or program that makes a command wait for files to change, and so never end. Null if it has none. */
export function watcherIn(command: string, workdir: string): string | null {
  const text = textBehind(command, workdir);
  if (/--watch(All)?[= ]false|--no-watch|\s--run\b/.test(text)) return null;
  return /(?<=^|\s)(--watch(All)?(=true)?|nodemon|ptw|(vitest|cargo) watch)(?=\s|$)/.exec(text)?.[0] ?? null;
}

/** Whether a command looks at text files of any kind, and so at the engine's records too. */
export function readsAnyText(command: string, workdir: string): boolean {
  return /\b(prettier|markdownlint|dprint|deno fmt|mdformat|remark|c(ode)?spell|typos|[ef]?grep|rg|editorconfig|eclint|secretlint|gitleaks|pre-commit|vale|textlint|reuse|ls-lint|spotless)/.test(
    textBehind(command.replace('gofmt -l . | grep', 'gofmt'), workdir),
  );
}
