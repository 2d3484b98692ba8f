import { formatDuration } from '../../core/duration.ts';
import { oneLine } from '../../core/text.ts';
import { PROGRESS_HEADER } from '../../project/starting/records.ts';
import { shielded, unshielded } from '../../store/shield.ts';
import { readBytes } from '../../system/disk/files.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { redact } from '../../system/secrets.ts';

const MARK = /<!-- ralph v1 \S+ -->/;

export interface ProgressEntry {
  run: string;
  time: string;
  iteration: number;
  component: string | null;
  task: string;
  result: string;
  durationMs: number;
  /** Labelled lines, in order. An empty value is left out. */
  details: [label: string, value: string][];
}

/** Makes text one line that opens no HTML comment or tag when the file is rendered. */
function safe(text: string): string {
  return oneLine(redact(text), 1500).replace(
    /(`[^`]*`)|</g,
    (_, code?: string) => code?.replace('<!--', '<! --') ?? '&lt;',
  );
}

/** Appends an entry, or replaces it if this iteration has written one. What is in the file keeps its bytes. */
export function writeProgress(file: string, entry: ProgressEntry): void {
  const mark = `<!-- ralph v1 ${entry.run}#${entry.iteration} -->`;
  const details: ProgressEntry['details'] = [
    ['Time', entry.time],
    ['Result', entry.result],
    ...entry.details,
    ['Duration', formatDuration(entry.durationMs)],
  ];
  const heading = `## Iteration ${entry.iteration}${entry.component ? ` of ${entry.component}` : ''}: ${safe(entry.task)}`;
  const text = [
    '',
    mark,
    heading,
    '',
    ...details.filter(([, value]) => value).map(([label, value]) => `- ${label}: ${safe(value)}`),
    '',
  ].join('\n');
  const existing = readBare(file);
  const at = existing.lastIndexOf(`\n${mark}`);
  // An entry ends with its duration. A person may have written after it.
  const lastLine = at < 0 ? -1 : existing.indexOf('\n- Duration: ', at);
  const end = lastLine < 0 ? existing.length : existing.indexOf('\n', lastLine + 1) + 1 || existing.length;
  writeShielded(
    file,
    Buffer.concat([existing.subarray(0, at < 0 ? end : at), Buffer.from(text), existing.subarray(end)]),
  );
}

/** Appends the entries of other progress files that this one lacks, oldest first. */
export function copyProgress(sources: readonly string[], file: string): void {
  const existing = readBare(file);
  const timeOf = (entry: string): string => /^- Time: (.*)$/m.exec(entry)?.[1] ?? '';
  const entries = sources
    .flatMap((source) =>
      unshielded(source)
        .split(/(?=\n<!-- ralph v1 )/)
        .slice(1),
    )
    .filter((entry) => !existing.includes(MARK.exec(entry)?.[0] ?? ''))
    .sort((a, b) => timeOf(a).localeCompare(timeOf(b)));
  if (entries.length > 0) writeShielded(file, Buffer.concat([existing, Buffer.from(entries.join(''))]));
}

// Latin-1 keeps each byte as it is, whatever the file's encoding.
function readBare(file: string): Buffer {
  return Buffer.from(unshielded(readBytes(file)?.toString('latin1') ?? PROGRESS_HEADER), 'latin1');
}

function writeShielded(file: string, bytes: Buffer): void {
  writeAtomically(file, Buffer.from(shielded(bytes.toString('latin1')), 'latin1'));
}
