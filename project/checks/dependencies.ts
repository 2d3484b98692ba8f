import { basename } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { parseJsonObject } from '../../system/disk/json.ts';

// The names of the packages that a manifest depends on.

const IS_LIST = /^((dev|peer|optional|build)-?)?dependencies$|^require(-dev)?$|^dependency-groups$/i;
const all = (text: string, pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, name = '']) => name);
const requirement = (line: string): string[] => all(line, /^\s*([A-Za-z0-9][\w.-]*)/g);

/** A list is a table by name or an array of requirements, and Python groups such arrays in a table. */
function listedIn(value: unknown, isList = false): string[] {
  if (Array.isArray(value))
    return isList ? value.flatMap((one) => (typeof one === 'string' ? requirement(one) : [])) : [];
  return Object.entries(typeof value === 'object' ? (value ?? {}) : {}).flatMap(([key, inner]) =>
    isList && !Array.isArray(inner) ? [key] : listedIn(inner, isList || IS_LIST.test(key)),
  );
}

function inToml(text: string): string[] {
  try {
    return listedIn(parseToml(text));
  } catch {
    return [];
  }
}

const READERS: [RegExp, (text: string) => string[]][] = [
  [/^(package|composer)\.json$/, (text) => listedIn(parseJsonObject(text.replace(/^\ufeff/, '')))],
  [/^(Cargo|pyproject)\.toml$/, inToml],
  [/^requirements.*\.(txt|in)$/, (text) => text.split('\n').flatMap(requirement)],
  [/^go\.mod$/, (text) => all(text, /^(?:require)?\s+(\S+\.\S+) v\S+\s*$/gm)],
  [/^Gemfile$/, (text) => all(text, /^\s*gem\s+['"]([^'"]+)/gm)],
  [/^pom\.xml$/, (text) => all(text, /<dependency>[\s\S]{0,400}?<artifactId>([^<]+)/g)],
  [/^build\.gradle(\.kts)?$/, (text) => all(text, /['"]([\w.-]+:[\w.-]+):[^'"]+['"]/g)],
];

export const isManifest = (path: string): boolean => READERS.some(([name]) => name.test(basename(path)));

export function addedDependencies(path: string, before: string, after: string): string[] {
  const read = READERS.find(([name]) => name.test(basename(path)))?.[1] ?? ((): string[] => []);
  const known = new Set(read(before));
  return [...new Set(read(after))].filter((name) => !known.has(name));
}
