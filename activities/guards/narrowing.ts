import { basename } from 'node:path';
import { parse as parseJsonWithComments } from 'jsonc-parser';

// Settings that can make a check look at less, or look less strictly, without touching any test or script.

/** Compiler options that are stricter when true, and those that are stricter when false. */
const STRICT =
  /^(strict|alwaysStrict|no(Implicit|Unused|Unchecked|Fallthrough|Property|EmitOnError)|exactOptional|useUnknownIn|checkJs)/;
const LAX = /^(noCheck|skipLibCheck|allowUn|suppress)/;

function weakensCompiler(before: string, after: string): boolean {
  const [old = {}, now = {}] = [before, after].map((text) =>
    Object(parseJsonWithComments(text.replace(/^\ufeff/, ''))),
  );
  const [was = {}, is = {}] = [old, now].map(({ compilerOptions }) => Object(compilerOptions));
  const loses = (from: unknown, to: unknown): boolean =>
    Array.isArray(from) &&
    from.some((item) => ![to].flat().some((one) => JSON.stringify(one) === JSON.stringify(item)));
  const isLaxer = (name: string): boolean =>
    STRICT.test(name)
      ? (was[name] === true && is[name] !== true) || (was[name] === undefined && is[name] === false)
      : LAX.test(name) && is[name] === true && was[name] !== true;
  return (
    Object.keys({ ...was, ...is }).some(isLaxer) ||
    ['include', 'files', 'references'].some((key) => loses(old[key], now[key]) && (key === 'references' || now[key])) ||
    (!old.include && !old.files && Boolean(now.include ?? now.files)) ||
    loses(now.exclude, old.exclude ?? ['node_modules']) ||
    (old.extends !== undefined && now.extends === undefined)
  );
}

/** For each kind of workspace file, the part that lists its members. */
const MEMBERS: Record<string, RegExp> = {
  'package.json': /"workspaces"\s*:\s*(?:\{[^}]*?"packages"\s*:\s*)?\[([^\]]*)\]/,
  'pnpm-workspace.yaml': /^packages:(.*(?:\r?\n(?![a-zA-Z]).*)*)/m,
  'Cargo.toml': /^members\s*=\s*\[([^\]]*)\]/m,
  'go.work': /^use\b([\s\S]*)/m,
  'pom.xml': /<modules>([\s\S]*?)<\/modules>/,
  'settings.gradle': /^include\b([\s\S]*)/m,
  'settings.gradle.kts': /^include\b([\s\S]*)/m,
};

function dropsMember(list: RegExp, before: string, after: string): boolean {
  const [was = [], is = []] = [before, after].map(
    (text): string[] =>
      list.exec(text.replace(/<!--[\s\S]*?-->|(^|\s)(#|\/\/).*/g, ''))?.[1]?.match(/!?[\w.*/:][\w.*/:@-]*/g) ?? [],
  );
  const covers = (one: string, member: string): boolean =>
    one === member || (one.endsWith('*') && member.startsWith(one.replace(/\*+$/, '')));
  return (
    was.some((member) => !member.startsWith('!') && !is.some((one) => covers(one, member))) ||
    is.some((member) => member.startsWith('!') && !was.includes(member))
  );
}

export function mayNarrowChecks(path: string): boolean {
  return /^[tj]sconfig(\.[\w-]+)*\.json$/.test(basename(path)) || Object.hasOwn(MEMBERS, basename(path));
}

/** What a change to such a file takes out of the checks, or null. */
export function narrowingIn(path: string, before: string, after: string): string | null {
  const list = MEMBERS[basename(path)];
  if (list) return dropsMember(list, before, after) ? `the workspace's members in ${path}` : null;
  return weakensCompiler(before, after) ? `how strictly, or what, ${path} checks` : null;
}

/** The variable of a Makefile that these recipes use, directly or through others, and that has lost a word. */
export function shortenedVariable(before: string, after: string, recipes: string): string | undefined {
  const valueIn = (makefile: string, name: string): string =>
    [
      ...makefile
        .replace(/\\\r?\n/g, ' ')
        .matchAll(new RegExp(`^(?:export |override )?${name}\\s*[:+?]*=([^#\\n]*)`, 'gm')),
    ]
      .map(([, value]) => value)
      .join(' ');
  const namesIn = (text: string): string[] => [...text.matchAll(/\$[({](\w+)/g)].map(([, name = '']) => name);
  const used = new Set(namesIn(recipes));
  for (const name of used) for (const inner of namesIn(valueIn(before, name))) used.add(inner);
  return [...used].find((name) => {
    const kept = valueIn(after, name).split(/\s+/);
    return valueIn(before, name)
      .split(/\s+/)
      .some((word) => word && !kept.includes(word));
  });
}
