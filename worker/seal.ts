import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { makeHome } from '../store/home.ts';
import { readWithBackup, writeWithBackup } from '../system/disk/json.ts';
import { withLock } from '../system/process/lock.ts';

const CIPHER = 'aes-256-gcm';
const KEY_BYTES = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const ENCODING = 'binary/encrypted';

/** A Temporal payload in its JSON form, in which every value is base64. */
export interface JsonPayload {
  metadata: Record<string, string>;
  data?: string;
}

export const base64 = (text: string): string => Buffer.from(text).toString('base64');

/** The key that seals the payloads of this installation's private runs. It is made on first use. */
export async function keyOf(home: string): Promise<Buffer> {
  const file = join(home, 'key.json');
  const read = (): string | undefined => readWithBackup(file, z.object({ key: z.hex().length(2 * KEY_BYTES) }))?.key;
  const make = (): string => {
    const key = randomBytes(KEY_BYTES).toString('hex');
    writeWithBackup(file, { key });
    for (const path of [file, `${file}.backup`]) chmodSync(path, 0o600);
    return key;
  };
  makeHome(home);
  return Buffer.from(read() ?? (await withLock(`${file}.lock`, () => read() ?? make())), 'hex');
}

export function seal(key: Buffer, payload: JsonPayload): JsonPayload {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, key, nonce);
  const parts = [cipher.update(`${JSON.stringify(payload.metadata)}\n`), cipher.update(payload.data ?? '', 'base64')];
  const data = Buffer.concat([nonce, ...parts, cipher.final(), cipher.getAuthTag()]).toString('base64');
  return { metadata: { encoding: base64(ENCODING) }, data };
}

/** Null for a payload that was not sealed with this key, or was changed since. */
export function unseal(key: Buffer, payload: JsonPayload): JsonPayload | null {
  const bytes = Buffer.from(payload.data ?? '', 'base64');
  try {
    const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
    const plain = Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
    const lineEnd = plain.indexOf('\n');
    return { metadata: JSON.parse(plain.toString('utf8', 0, lineEnd)), data: plain.toString('base64', lineEnd + 1) };
  } catch {
    return null;
  }
}
