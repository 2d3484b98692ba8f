import { isUtf8 } from 'node:buffer';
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

export function decode(bytes: Buffer): UserText {
  const even = bytes.length % 2 === 0;
  if (even && bytes[0] === 0xff && bytes[1] === 0xfe) {
    return { text: bytes.toString('utf16le', 2), encode: (text) => Buffer.from(`\ufeff${text}`, 'utf16le') };
  }
  if (even && bytes[0] === 0xfe && bytes[1] === 0xff) {
    const text = Buffer.from(bytes).swap16().toString('utf16le', 2);
    return { text, encode: (edited) => Buffer.from(`\ufeff${edited}`, 'utf16le').swap16() };
  }
  if (!isUtf8(bytes)) return windows1252(bytes);
  const whole = bytes.toString();
  const mark = /^\ufeff*/.exec(whole)?.[0] ?? '';
  return { text: whole.slice(mark.length), encode: (text) => Buffer.from(mark + text) };
}

// Windows-1252 is Latin-1 but for these, from 0x80 on. Node has no encoder for it.
const HIGH = '€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008dŽ\u008f\u0090‘’“”•–—˜™š›œ\u009džŸ';

function windows1252(bytes: Buffer): UserText {
  const toByte = (letter: string): string =>
    HIGH.includes(letter) ? String.fromCharCode(0x80 + HIGH.indexOf(letter)) : '?';
  return {
    text: bytes.toString('latin1').replace(/[\u0080-\u009f]/g, (letter) => HIGH.charAt(letter.charCodeAt(0) - 0x80)),
    encode: (text) => Buffer.from(text.replace(/[\u0100-\uffff]/g, toByte), 'latin1'),
  };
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
