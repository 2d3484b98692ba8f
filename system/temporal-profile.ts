import { type ClientConfigProfile, loadClientConfigProfile } from '@temporalio/envconfig';
import { messageOf, UsageError } from '../core/errors.ts';
import { isFile } from './disk/files.ts';
import { readUserText } from './disk/user-text.ts';

/**
 * The Temporal CLI's variables, over a profile in its `temporal.toml`. The file is read only if `TEMPORAL_PROFILE` or
 * `TEMPORAL_CONFIG_FILE` asks for it: a default profile that someone keeps for their job must not take their runs to its cluster.
 */
export function temporalProfile(given: NodeJS.ProcessEnv = process.env): ClientConfigProfile {
  const env = Object.fromEntries(Object.entries(given).filter(([, value]) => value)) as Record<string, string>;
  const { TEMPORAL_CONFIG_FILE: file, TEMPORAL_PROFILE: name } = env;
  if (!file && !name) return loadClientConfigProfile({ overrideEnvVars: env, disableFile: true });
  if (file && !isFile(file))
    throw new UsageError(`There is no file at ${file}. Correct or unset TEMPORAL_CONFIG_FILE.`);
  try {
    const configSource = file ? { data: readUserText(file) } : undefined;
    const profile = loadClientConfigProfile({ overrideEnvVars: env, configSource, profile: name ?? 'default' });
    return { ...profile, address: String(profile.address ?? 'localhost:7233') };
  } catch (error) {
    const { line } = Object(error);
    // The rest of the message quotes the file, which may hold a key.
    const [problem] = error instanceof TypeError ? ['It has no [profile.NAME]'] : messageOf(error).split('\n');
    throw new UsageError(
      `${file ?? 'temporal.toml'}${line ? `:${line}` : ''}: ${problem}. Correct the file, or TEMPORAL_PROFILE.`,
    );
  }
}

/** The address of the external cluster, or null for the embedded server. */
export function clusterAddress(): string | null {
  return temporalProfile().address ?? null;
}
