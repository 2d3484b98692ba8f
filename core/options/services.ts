import * as z from 'zod';
import * as is from './types.ts';

const MOST_SERVICES = 10;
const MOST_PAGES = 10;

/** One program that must be running for the project to be checked or tried. */
export interface Service {
  start: string;
  /** A path that must answer, or a command that must pass. */
  ready?: string;
  reset?: string;
  needs: string[];
  pages: string[];
  /** How long it may take to be ready, in milliseconds. */
  timeout: number;
}

const fields = {
  start: is.text,
  ready: is.text.optional(),
  reset: is.text.optional(),
  needs: is.texts.default([]),
  pages: is.texts
    .refine((pages) => pages.every(isPath), 'expected paths that begin with a slash, such as [/, /about]')
    .refine((pages) => pages.length <= MOST_PAGES, `expected at most ${MOST_PAGES} paths`)
    .default([]),
  timeout: is.duration(1).prefault('60s'),
};
export const SERVICE_KEYS = Object.keys(fields);

export const servicesSchema = z
  .record(z.string(), z.strictObject(fields, { error: 'expected "start: COMMAND" on a line under it' }), {
    error: 'expected a name for each service, with "start: COMMAND" on a line under it',
  })
  .superRefine((services, context) => {
    const names = Object.keys(services);
    const refuse = (message: string, ...path: string[]): void => context.addIssue({ code: 'custom', message, path });
    if (names.length > MOST_SERVICES) return refuse(`expected at most ${MOST_SERVICES}`);
    const ordered = inStartingOrder(services).map(([name]) => name);
    for (const [name, { needs }] of Object.entries(services)) {
      const unknown = needs.find((one) => !names.includes(one));
      const twin = names.find((one) => prefixOf(one) === prefixOf(name));
      if (!/^[a-z][\w-]{0,39}$/i.test(name)) refuse('expected a name of letters, digits and dashes, such as web', name);
      else if (twin !== name) refuse(`${twin} has the variable ${prefixOf(name)}_PORT too. Rename one`, name);
      else if (unknown) refuse(`there is no service "${unknown}". Choose from ${names.join(', ')}`, name, 'needs');
    }
    const stuck = names.find((name) => !ordered.includes(name));
    if (stuck) refuse(`${stuck} waits for services that need each other. Take one out`, stuck, 'needs');
  });

export function isPath(text: string): boolean {
  return /^\/\S*$/.test(text);
}

/** Each comes after those that it needs, and otherwise as it was written. Those in a circle are left out. */
export function inStartingOrder(services: Record<string, Service> = {}): [name: string, Service][] {
  const ordered = new Map<string, Service>();
  for (;;) {
    const next = Object.entries(services).find(
      ([name, { needs }]) => !ordered.has(name) && needs.every((one) => ordered.has(one)),
    );
    if (!next) return [...ordered];
    ordered.set(...next);
  }
}

/** How the names of a service's variables begin, as in `WEB_URL`. */
export function prefixOf(name: string): string {
  return name.toUpperCase().replaceAll('-', '_');
}
