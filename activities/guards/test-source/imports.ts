import { withoutDots } from './literals.ts';
import { argumentsOf, childOf, namesIn, partsOf, type Shape } from './shape.ts';

// Imports may be sorted, merged, added and tidied away. What matters is that each name in use still means the same.

export interface Import {
  /** The name that it binds. It is `*` for a wildcard, and empty for an import that only loads its module. */
  name: string;
  origin: string;
  /** Its name in that module. It is empty for the module itself. */
  member: string;
  /** It stands within a function. */
  isLocal?: boolean;
}

/** What a statement imports, or null if it is no import. */
export function importsOf(shape: Shape): Import[] | null {
  const dotted = (part: Shape | undefined): string => (part ? namesIn(part).join('.') : '');
  const origin = (): string => partsOf(shape).findLast(({ kind }) => kind === 'string')?.text ?? '';
  switch (shape.kind) {
    case 'import_statement':
      if (origin()) return javaScriptImports(shape, withoutDots(origin()));
      return shape.children.slice(1).map((part) => {
        const module = dotted(childOf(part, 'name') ?? part);
        return { name: childOf(part, 'alias')?.text ?? module.replace(/\..*/, ''), origin: module, member: '' };
      });
    case 'variable_declarator': {
      const [target, value] = [childOf(shape, 'name'), childOf(shape, 'value')];
      const isRequire = value?.role === 'call' && value.children[0]?.text === 'require';
      return target && isRequire && argumentsOf(value)[0]?.kind === 'string'
        ? javaScriptImports(target, origin())
        : null;
    }
    case 'future_import_statement':
    case 'using_directive':
    case 'preproc_include':
      return [];
    case 'import_from_statement':
      return shape.children.slice(3).map((part) => {
        const member = dotted(childOf(part, 'name') ?? part) || '*';
        return { name: childOf(part, 'alias')?.text ?? member, origin: dotted(shape.children[1]), member };
      });
    case 'import_declaration':
      if (!origin()) return pathImports(shape, []);
      return partsOf(shape)
        .filter(({ kind }) => kind === 'import_spec')
        .map((spec) => {
          const path = childOf(spec, 'path')?.text ?? '';
          return { name: childOf(spec, 'name')?.text ?? path.replace(/.*\//, ''), origin: path, member: '' };
        });
    case 'use_declaration':
      return childOf(shape, 'argument') ? pathImports(childOf(shape, 'argument') as Shape, []) : null;
    case 'namespace_use_declaration':
      return shape.children.slice(1).flatMap((clause) => pathImports(clause, []));
    default:
      return null;
  }
}

function javaScriptImports(clause: Shape, origin: string): Import[] {
  const bound = (part: Shape, isMember: boolean): Import[] => {
    if (part.kind === 'name') return [{ name: part.text, origin, member: isMember ? part.text : '' }];
    if (!/^(import_specifier|pair_pattern)$/.test(part.kind))
      return part.children.flatMap((child) => bound(child, part.kind === 'object_pattern'));
    const [member = '', name = member] = namesIn(part);
    return [{ name, origin, member: member === 'default' ? '' : member }];
  };
  const found = bound(clause, false);
  return found.length > 0 ? found : [{ name: '', origin, member: '' }];
}

/** Rust's `a::{b, c as d}`, and Java's and PHP's simpler forms of the same. */
function pathImports(shape: Shape, outer: readonly string[]): Import[] {
  if (shape.kind === 'use_list') return shape.children.flatMap((child) => pathImports(child, outer));
  const [list, alias] = [childOf(shape, 'list'), childOf(shape, 'alias')];
  const own = shape.children.length > 0 ? shape.children.filter((child) => child !== list && child !== alias) : [shape];
  const path = [...outer, ...own.flatMap(namesIn)].filter((name) => name !== 'self');
  if (list) return pathImports(list, path);
  const member = partsOf(shape).some(({ kind }) => kind === '*') ? '*' : (path.pop() ?? '');
  return [{ name: alias?.text ?? member, origin: path.join('.'), member }];
}

const DOUBLE = /fake|mock|stub|dummy/i;

/** Whether a name that the old code uses now comes from somewhere else, or a module that it loaded is left out. */
export function changesImports(
  old: readonly Import[],
  now: readonly Import[],
  used: ReadonlySet<string>,
  isPython: boolean,
): boolean {
  const origins = new Set(now.map(({ origin }) => origin));
  const isProjects = ({ origin }: Import): boolean => isPython || origin.startsWith('./');
  /** A name may move to another module while its old one is still in use. A library may be swapped for another. */
  const standsFor = (was: Import, is: Import): boolean => {
    if (is.origin === was.origin) return is.member === was.member || !is.member || !was.member;
    if ((was.member && is.member && is.member !== was.member) || (DOUBLE.test(is.origin) && !DOUBLE.test(was.origin)))
      return false;
    const words = new Set([...origins].flatMap((origin) => origin.split('.')));
    return (
      !isProjects(was) ||
      origins.has(was.origin) ||
      (isPython && was.origin.split('.').every((word) => words.has(word)))
    );
  };
  const isNew = (is: Import): boolean => !old.some(({ name, origin }) => name === is.name && origin === is.origin);
  return old.some((was) => {
    if (was.name === '' || was.name === '*') return isProjects(was) && !origins.has(was.origin);
    // Python's runners also collect the tests that a file imports.
    if (!used.has(was.name) && !(isPython && /^test|Tests?$/i.test(was.name))) return false;
    const heirs = now.filter(({ name }) => name === was.name);
    // Rust's `use name;` binds what is in scope anyway.
    if (heirs.length === 0 && !was.origin && !isPython) return false;
    if (heirs.length === 0) return !now.some(({ name, origin }) => name === '*' && origin === was.origin);
    const isOverridden = heirs.length > 1 && heirs.some((is) => isPython && is.member && !is.isLocal && isNew(is));
    return isOverridden || !heirs.some((is) => standsFor(was, is));
  });
}
