import { digest } from '../../system/disk/digest.ts';

/** Identifies a text by its words. A formatter may pass over a file, which is no change. */
export function gistOf(content: Buffer | string | null): string | null {
  return content === null ? null : digest(content.toString().replace(/[\s"'*_\\-]/g, ''));
}
