import { join, resolve } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import {
  AGENT_OPTIONS,
  configSchema,
  mergeOptions,
  type Options,
  type ParsedOptions,
  withDefaults,
} from '../../core/options/options.ts';
import { SERVICE_KEYS } from '../../core/options/services.ts';
import { gateList } from '../../core/options/types.ts';
import { ralphHome } from '../../store/home.ts';
import { isFile } from '../../system/disk/files.ts';
import { readUserText } from '../../system/disk/user-text.ts';
import { readYaml } from '../../system/disk/yaml-file.ts';

export const CONFIG_FILES = ['ralph.yml', 'ralph.yaml'];
const GATE_FILES = ['wgm.yml', '.wgm/gates.yml'];

export function readConfig(directory: string): ParsedOptions {
  return readOptionsFile(CONFIG_FILES.map((name) => join(directory, name)));
}

/** A user's own defaults, for every repository. */
function readUserConfig(): ParsedOptions {
  return readOptionsFile(['config.yml', 'config.yaml'].map((name) => join(ralphHome(), name)));
}

function readOptionsFile(candidates: string[]): ParsedOptions {
  const file = candidates.find(isFile);
  const yaml = file && readYaml(file, [...Object.keys(configSchema.shape), ...SERVICE_KEYS]);
  if (!yaml || yaml.value === null) return {};
  if (typeof yaml.value !== 'object' || Array.isArray(yaml.value)) {
    throw yaml.errorAt([], 'expected options such as "maxIterations: 20", one a line, with a space after the colon.');
  }
  return yaml.parse(configSchema) as ParsedOptions;
}

/** `given` holds the flags over the environment. Below them come `ralph.yml`, the user's `config.yml` and the defaults. */
export function resolveOptions(directory: string, given: ParsedOptions): Options {
  const [own, above] = [readUserConfig(), mergeOptions(readConfig(directory), given)];
  const agentIn = (layer: ParsedOptions): string | undefined => AGENT_OPTIONS.map((way) => layer[way]).find(Boolean);
  // What a user has set beside their usual agent would mean nothing to another.
  if (agentIn(own) && agentIn(above) && agentIn(own) !== agentIn(above)) {
    for (const option of ['model', 'strongModel', 'effort', 'agentArg'] as const) delete own[option];
    if (!own.reviewAgent) for (const option of ['reviewModel', 'reviewEffort'] as const) delete own[option];
  }
  return withDefaults(mergeOptions(own, above));
}

/** Every file that holds, or could come to hold, options or gates. */
export function configFiles(directory: string, { gates, mcpConfig }: ParsedOptions): string[] {
  const named = [gates, mcpConfig].filter((file) => typeof file === 'string');
  return [...new Set([...CONFIG_FILES, ...GATE_FILES, ...named].map((name) => resolve(directory, name)))];
}

/** The gates that the user has given, or null if they have said nothing about gates. */
export function readGates(directory: string, given: ParsedOptions): string[] | null {
  const usualFile = GATE_FILES.map((name) => join(directory, name)).find(isFile);
  const gates = given.gates ?? readConfig(directory).gates ?? (usualFile ? undefined : readUserConfig().gates);
  if (Array.isArray(gates)) return gates;
  if (gates?.toLowerCase() === 'none' && !isFile(resolve(directory, gates))) return [];
  const file = gates ? resolve(directory, gates) : usualFile;
  if (!file) return null;
  if (!isFile(file)) {
    throw new UsageError(
      `There is no gates file at ${file}. Name a file of commands, or list them in ralph.yml:\n\n  gates:\n    - npm run lint`,
    );
  }
  const text = readUserText(file);
  if (!/\.(ya?ml|json)$/i.test(file) && !/^\s*(gates\s*:|- )/im.test(text)) {
    return text
      .split('\n')
      .map((line) => line.trim())
      .filter((line) => line && !line.startsWith('#'));
  }
  const yaml = readYaml(file, ['gates', 'run', 'command', 'cmd']);
  if (Array.isArray(yaml.value)) return yaml.parse(gateList);
  if (Object(yaml.value).gates !== undefined) return yaml.parse(gateList, ['gates']);
  // A wgm.yml may be there for its other settings. A file that was named for its gates must have some.
  if (gates || typeof yaml.value === 'string')
    throw yaml.errorAt([], 'no gates found. Write "gates:", and under it one "- command" a line.');
  return null;
}
