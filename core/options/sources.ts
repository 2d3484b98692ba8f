import { UsageError } from '../errors.ts';
import { oneLine } from '../text.ts';
import { flagOf, OPTIONS, type OptionSpec, optionSpecs, type ParsedOptions } from './options.ts';

/** Parses flags, or a library caller's options. */
export function parseGiven(given: object, label: (option: string) => string = flagOf): ParsedOptions {
  const specs: Record<string, OptionSpec | undefined> = OPTIONS;
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    entries.map(([option, value]) => {
      const spec = Object.hasOwn(specs, option) ? specs[option] : undefined;
      if (!spec) throw new UsageError(`There is no option "${oneLine(option)}". \`ralph run --help\` lists them.`);
      const parsed = spec.type.safeParse(value);
      if (parsed.success) return [option, parsed.data];
      throw new UsageError(`${label(option)} is "${oneLine(String(value), 60)}": ${parsed.error.issues[0]?.message}.`);
    }),
  );
}

export function parseEnvironment(env: Record<string, string | undefined>): ParsedOptions {
  const set = optionSpecs.flatMap(([option, spec]) => (spec.env && env[spec.env] ? [[option, env[spec.env]]] : []));
  const variables = new Map(optionSpecs.map(([option, spec]) => [option as string, spec.env]));
  return parseGiven(Object.fromEntries(set), (option) => variables.get(option) ?? option);
}

/** Parses options from workflow input or a signal, which may name no command and no path. */
export function parseRemote(given: object): ParsedOptions {
  const options = parseGiven(given, (option) => option);
  const refused = optionSpecs.find(([option, spec]) => option in options && !spec.remote);
  if (!refused) return options;
  throw new UsageError(
    `"${refused[0]}" cannot come from workflow input or a signal. Set it in the workspace's ralph.yml, or on \`ralph worker\`.`,
  );
}
