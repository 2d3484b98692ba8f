import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';

/** A secret that fits in a URL. */
export function newToken(): string {
  return randomBytes(24).toString('base64url');
}

/** Compares in a time that tells nothing about the token. */
export function isToken(given: string, token: string): boolean {
  const sha256 = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(sha256(given), sha256(token));
}
