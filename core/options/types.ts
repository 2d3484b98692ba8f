import * as z from 'zod';
import { parseDuration } from '../duration.ts';
import { PLACEHOLDER, PLACEHOLDERS } from '../tasks/commit-message.ts';
import { candidatesIn, MOST_CANDIDATES } from './candidates.ts';

// Each type takes a value as YAML gives it or as a flag or variable spells it, and says what it expects in its error.

const scalar = z.union([z.string(), z.number(), z.boolean()]);

function converted<T>(expected: string, convert: (text: string) => T | undefined) {
  const error = `expected ${expected}`;
  return z.union(scalar.options, { error }).transform((value, context): T => {
    const result = convert(String(value).trim());
    if (result !== undefined) return result;
    context.addIssue({ code: 'custom', message: error });
    return z.NEVER;
  });
}

function number(expected: string, accepts: (value: number) => boolean) {
  return converted(expected, (text) =>
    /^\$?(\d+\.?\d*|\.\d+)$/.test(text) && accepts(Number(text.replace('$', '')))
      ? Number(text.replace('$', ''))
      : undefined,
  );
}

export const text = converted('some text (quote it if it holds a colon)', (value) => value || undefined);
export const texts = z.union([z.array(text), text.transform((one) => [one])], { error: 'expected a list of texts' });
export const amount = number('an amount in dollars above 0, such as 2.50', (value) => value > 0);
export const fraction = number('a fraction above 0 and up to 1, such as 0.5', (value) => value > 0 && value <= 1);
export const score = number('a number from 0 to 100', (value) => value <= 100);

export const target = converted('a number, such as 90 or 0.25', (value) =>
  /^-?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})? ?%?$/i.test(value) ? Number.parseFloat(value) : undefined,
);

export const name = converted('up to 64 letters, digits, dots, dashes or underscores, such as fix-parser', (value) =>
  /^[a-z0-9_][\w.-]{0,63}$/i.test(value) && !/\.\.|\.$|\.lock$/.test(value) ? value : undefined,
);

export const toggle = converted('true or false', (value) => {
  if (/^(true|yes|on|1)$/i.test(value)) return true;
  return /^(false|no|off|0)$/i.test(value) ? false : undefined;
});

export function whole(least: number, most = 1_000_000_000) {
  const range = most < 1_000_000_000 ? `from ${least} to ${most}` : `of at least ${least}`;
  return number(`a whole number ${range}`, (value) => Number.isInteger(value) && value >= least && value <= most);
}

const YEAR_MS = 365 * 86_400_000;

export function duration(leastMs: number) {
  return converted(`a duration${leastMs ? ' above 0' : ''}, such as 500ms, 30s, 10m or 2h`, (value) => {
    const ms = parseDuration(value);
    return ms !== null && ms >= leastMs && ms <= YEAR_MS ? ms : undefined;
  });
}

export function choice<const T extends readonly string[]>(values: T) {
  return converted<T[number]>(`one of ${values.join(', ')}`, (value) =>
    // YAML 1.1 tools save `on` and `off` as `true` and `false`.
    values.find(
      (known) =>
        known ===
        value
          .toLowerCase()
          .replace(/^false$/, 'off')
          .replace(/^true$/, 'on'),
    ),
  ).meta({ examples: [...values] });
}

export function candidates(agents: readonly string[]) {
  const expected = `a number up to ${MOST_CANDIDATES}, or a list of as many agents (${agents.join(', ')}) such as claude:opus,codex`;
  const one = converted(expected, (value) => {
    const all = candidatesIn(value);
    const isKnown = /^\d+$/.test(value) || all.every(({ agent, model }) => (agent ? agents.includes(agent) : model));
    return isKnown && all.length > 0 && all.length <= MOST_CANDIDATES ? value : undefined;
  });
  return z.union([scalar, z.array(z.string()).transform(String)], { error: `expected ${expected}` }).pipe(one);
}

export const commitTemplate = converted(
  `a message with no other placeholders than ${PLACEHOLDERS.map((name) => `{{${name}}}`).join(', ')}`,
  (value) => {
    const names = [...value.matchAll(PLACEHOLDER)].map(([, name = '']) => name.toLowerCase());
    const isKnown = (name: string): boolean => PLACEHOLDERS.some((known) => known === name);
    return value && value.length <= 2000 && names.every(isKnown) ? value.replace(/\r\n?/g, '\n') : undefined;
  },
);

/** A gate is a command, or a mapping that holds one, as other runners' gate files have it. */
const gate = z.union([
  text,
  z.object({ run: text }).transform(({ run }) => run),
  z.object({ command: text }).transform(({ command }) => command),
  z.object({ cmd: text }).transform(({ cmd }) => cmd),
]);
export const gateList = z.array(gate, { error: 'expected a list of commands' });
export const gates = z.union([gateList, text], {
  error: 'expected a list of commands (quote one that holds a colon), or the name of a file of them',
});
