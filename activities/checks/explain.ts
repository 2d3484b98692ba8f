import { fenced } from '../../core/text.ts';
import type { CheckResult } from '../../store/attempt.ts';
import { digest } from '../../system/disk/digest.ts';
import { TAIL_CHARACTERS } from './check.ts';

/** A red check as the next prompt shows it. */
export function explainRed({ command, green, summary, output, breaks, serviceLogs }: CheckResult): string {
  const verdict = green ? 'This check exits 0, but its tests are worse than before' : `This check is red (${summary})`;
  return `${verdict}:\n\n${fenced(command, 'sh')}${breaks ? `\n\n${breaks}` : ''}${output && `\n\nThe end of its output:\n\n${fenced(output)}`}${serviceLogs ? `\n\n${fenced(serviceLogs)}` : ''}`;
}

/**
 * Identifies an error, ignoring the times, addresses and temporary paths in it. Null for a check that printed nothing.
 */
export function signatureOf({ command, output }: CheckResult): string | null {
  const steady = output
    .replace(
      /\d{4}-\d\d-\d\d[T ][\d:._]+Z?|\d\d:\d\d:\d\d|duration_ms:? [\d.]+|[\d.]+ ?(ms|s|seconds)\b|0x[0-9a-f]+|\/tmp\/\S+|(node|127\.0\.0\.1):\d+/gi,
      '',
    )
    .slice(-TAIL_CHARACTERS / 2);
  return output ? digest(`${command}\0${steady}`) : null;
}

export function explainRefusals(refusals: readonly string[], who = 'The attempt was refused'): string {
  return `${who}: ${refusals.join('; ')}.\n\nWhatever of that could be undone is undone. A task is done by making its checks pass as they stand.`;
}
