import { anywhere, type Checks, type CommandKinds, type Ecosystem, SHIPPING_NAME } from './ecosystem.ts';
import type { Folder } from './folder.ts';

/** For each runner, what its file is called, and the line that starts a recipe. */
const FILES: Record<string, { manifest: RegExp; header: RegExp }> = {
  make: { manifest: /^(GNUm|M|m)akefile$/, header: /^([\w. -]+?)\s*:(?!=)/ },
  // A recipe that needs arguments does not match.
  just: { manifest: /^\.?justfile$/i, header: /^@?([\w-]+)(?: +(?:\*\w+|\w+=(?:"[^"]*"|'[^']*')))* *:(?!=)/ },
};

/** The recipes of `make` or `just` by target, each with its first line. */
export function recipesFor(program: string, folder: Folder): Map<string, string> {
  const { manifest, header } = FILES[program] as (typeof FILES)[string];
  return new Map(
    folder
      .text(manifest)
      .split(/\n(?![ \t\n])/)
      .flatMap((rule) => (header.exec(rule)?.[1]?.split(/\s+/) ?? []).map((target) => [target, rule] as const)),
  );
}

function taskRunner(program: string): Ecosystem {
  const { manifest } = FILES[program] as (typeof FILES)[string];
  const recipesOf = (folder: Folder): Map<string, string> => recipesFor(program, folder);
  const checks = (folder: Folder): Checks => {
    const recipes = [...recipesOf(folder)].filter(([, recipe]) => !/--(fix|write)\b|\s-w\b/.test(recipe));
    const target = (name: RegExp): string[] =>
      recipes.filter(([one]) => name.test(one)).map(([one]) => `${program} ${one}`);
    return {
      lint: target(/^lint$/),
      types: target(/^type-?check$/),
      format: target(/^((fmt|format)[-_]check|check[-_](fmt|format))$/),
    };
  };
  const commands = (folder: Folder): CommandKinds => {
    const targets = [...recipesOf(folder).keys()].filter((one) => /^[\w.-]+$/.test(one));
    const named = (pattern: RegExp): string[] =>
      targets.filter((one) => pattern.test(one)).flatMap((one) => anywhere(program, one));
    return { works: [program], installs: named(/^install$/), ships: named(SHIPPING_NAME) };
  };
  return {
    name: program,
    manifest,
    programs: new RegExp(`^${program}$`),
    isTaskRunner: true,
    test: (folder) => (recipesOf(folder).has('test') ? `${program} test` : null),
    build: (folder) => (recipesOf(folder).has('build') ? `${program} build` : null),
    checks,
    commands,
  };
}

export const make = taskRunner('make');
export const just = taskRunner('just');
