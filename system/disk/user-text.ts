import iconv from 'iconv-lite';
import { UsageError } from '../../core/errors.ts';
import { readBytes, sizeOf } from './files.ts';

export const MAX_FILE_BYTES = 2 * 1024 * 1024;

/** The text of a file that a person wrote. `encode` turns edited text into bytes in the file's own encoding. */
export interface UserText {
  text: string;
  encode(text: string): Buffer;
}

/** Reads a file in whichever encoding an editor saved it. Null if there is none. */
export function readUserFile(path: string): UserText | null {
  const bytes = readUserBytes(path);
  return bytes && decode(bytes);
}

export function readUserBytes(path: string): Buffer | null {
  const size = sizeOf(path);
  if (size > MAX_FILE_BYTES) {
    throw new UsageError(
      `${path} has ${(size / 2 ** 20).toFixed(1)} MiB, and the limit is 2 MiB. Split or shorten it.`,
    );
  }
  return readBytes(path);
}

/** The text of such a file with plain newlines, or nothing. */
export function readUserText(path: string): string {
  return readUserFile(path)?.text.replace(/\r\n?/g, '\n') ?? '';
}

/** What editors save, with a byte order mark or without. The last takes any bytes. */
const ENCODINGS = [
  ['utf-8', false],
  ['utf-8', true],
  ['utf-16le', true],
  ['utf-16be', true],
  ['windows-1252', false],
] as const;

/** Takes the first encoding that gives every byte back, so an edit changes nothing else in the file. */
export function decode(bytes: Buffer): UserText {
  for (const [encoding, addBOM] of ENCODINGS) {
    const text = iconv.decode(bytes, encoding);
    const encode = (edited: string): Buffer => iconv.encode(edited, encoding, { addBOM });
    if (encode(text).equals(bytes)) return { text, encode };
  }
  throw new Error('Windows-1252 did not give its bytes back.');
}

/**
 * Cleans YAML or JSON that was pasted from a page or a chat: a code fence around it and no-break spaces become spaces.
 */
export function withoutPasteMarks(text: string): string {
  const blank = (marker: string): string => marker.replace(/\S/g, ' ');
  const spaced = text.replaceAll('\u00a0', ' ');
  return /^\s*```/.test(spaced) ? spaced.replace(/^\s*```\w*|```\s*$/g, blank) : spaced;
}

export function newlineOf(text: string): string {
  return /\r\n|\n|\r/.exec(text)?.[0] ?? '\n';
}
