import { join } from 'node:path';
import { plainText } from '../core/text.ts';
import { loopsOf } from '../store/definition.ts';
import { runDirectory } from '../store/home.ts';
import type { StoredRun } from '../store/runs.ts';
import { storedSecrets } from '../store/secrets.ts';
import { listDirectory, readTail, statOf } from '../system/disk/files.ts';
import { parseJsonObject } from '../system/disk/json.ts';

const TAIL_BYTES = 32_000;
/** The keys under which the agent CLIs' events have words and commands. */
const WORDS = /^(text|content|command|cmd|output|aggregated_output|result|file_path|filePath)$/;

/** The end of what the agent or check that last wrote anything has printed, as lines for a person. */
export function latestOutput({ home, definition, directory }: StoredRun, lines: number): string[] {
  const files = [definition, ...loopsOf(home, definition.key)].flatMap(({ key }) => {
    const steps = join(runDirectory(home, key), 'steps');
    const newest = join(steps, String(Math.max(...listDirectory(steps).map(Number))));
    return listDirectory(newest).flatMap((name) => ['stdout', 'stderr'].map((stream) => join(newest, name, stream)));
  });
  const [latest] = files
    .filter((path) => !/\/notify-[^/]*\/\w+$/.test(path))
    .map((path) => ({ path, stat: statOf(path) }))
    .filter(({ stat }) => stat?.size)
    .sort((a, b) => (b.stat?.mtimeMs ?? 0) - (a.stat?.mtimeMs ?? 0));
  if (!latest) return [];
  // An agent's log on stderr says less than its events do.
  const tail = readTail(latest.path.replace(/stderr$/, 'stdout'), TAIL_BYTES) || readTail(latest.path, TAIL_BYTES);
  const whole = tail.split('\n').slice(Buffer.byteLength(tail) < TAIL_BYTES ? 0 : 1);
  const text = whole.flatMap((line) => (line.startsWith('{"') ? wordsIn(parseJsonObject(line)) : [line])).join('\n');
  return storedSecrets(directory)
    .redact(plainText(text))
    .split('\n')
    .filter((line) => line.trim())
    .slice(-lines);
}

function wordsIn(value: unknown, key = ''): string[] {
  if (typeof value === 'string') return WORDS.test(key) ? [value] : [];
  return typeof value === 'object' ? Object.entries(value ?? {}).flatMap(([name, inner]) => wordsIn(inner, name)) : [];
}
