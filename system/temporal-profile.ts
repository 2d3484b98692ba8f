import { homedir } from 'node:os';
import { join } from 'node:path';
import { parse, TomlError } from 'smol-toml';
import * as z from 'zod';
import { UsageError } from '../core/errors.ts';
import { isFile } from './disk/files.ts';
import { readUserText } from './disk/user-text.ts';

const text = z.string().optional();
const profileSchema = z.object({
  address: text,
  namespace: text,
  api_key: text,
  tls: z
    .object({
      disabled: z.boolean().optional(),
      server_name: text,
      client_cert_path: text,
      client_cert_data: text,
      client_key_path: text,
      client_key_data: text,
      server_ca_cert_path: text,
      server_ca_cert_data: text,
    })
    .optional(),
  grpc_meta: z.record(z.string(), z.string()).optional(),
});

/**
 * The environment over the settings of a profile in `temporal.toml`, each under the name of its variable. The file is
 * read only if `TEMPORAL_PROFILE` or `TEMPORAL_CONFIG_FILE` asks for it: a default profile that someone keeps for their
 * job must not take their runs to its cluster.
 */
export function temporalSettings(env: NodeJS.ProcessEnv = process.env): NodeJS.ProcessEnv {
  if (!env.TEMPORAL_PROFILE && !env.TEMPORAL_CONFIG_FILE) return env;
  const { tls, grpc_meta: headers = {}, address = 'localhost:7233', ...rest } = readProfile(env);
  const { disabled = false, ...secrets } = tls ?? {};
  const variables = (prefix: string, values: object): string[][] =>
    Object.entries(values).map(([name, value]) => [`${prefix}${name.toUpperCase().replaceAll('-', '_')}`, value]);
  return Object.fromEntries([
    ...variables('TEMPORAL_', { address, ...rest, ...(tls && { tls: String(!disabled) }) }),
    ...variables('TEMPORAL_TLS_', secrets),
    ...variables('TEMPORAL_GRPC_META_', headers),
    ...Object.entries(env).filter(([, value]) => value),
  ]);
}

/** The address of the external cluster, or null for the embedded server. */
export function clusterAddress(): string | null {
  return temporalSettings().TEMPORAL_ADDRESS || null;
}

function readProfile(env: NodeJS.ProcessEnv): z.infer<typeof profileSchema> {
  const folder =
    process.platform === 'darwin'
      ? join(homedir(), 'Library', 'Application Support')
      : env.XDG_CONFIG_HOME || join(homedir(), '.config');
  const file = env.TEMPORAL_CONFIG_FILE || join(folder, 'temporalio', 'temporal.toml');
  const name = env.TEMPORAL_PROFILE || 'default';
  if (!isFile(file))
    throw new UsageError(`There is no file at ${file}. Correct or unset TEMPORAL_CONFIG_FILE and TEMPORAL_PROFILE.`);
  const profiles = profilesIn(file);
  if (!Object.hasOwn(profiles, name))
    throw new UsageError(
      `${file} has no [profile.${name}]. Add it, or set TEMPORAL_PROFILE to one that it has (${Object.keys(profiles).join(', ') || 'none'}).`,
    );
  const { data, error } = profileSchema.safeParse(profiles[name]);
  if (data) return data;
  throw new UsageError(
    `${file}: correct profile.${name}.${error.issues[0]?.path.join('.')} (${error.issues[0]?.message}).`,
  );
}

function profilesIn(file: string): Record<string, unknown> {
  try {
    return Object(parse(readUserText(file)).profile);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the message quotes the file, which may hold a key.
    throw new UsageError(`${file}:${error.line}: ${error.message.split('\n')[0]}. Correct that line.`);
  }
}
