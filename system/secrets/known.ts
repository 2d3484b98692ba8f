import { createHash } from 'node:crypto';
import * as z from 'zod';
import { readRebuildable, writeStored } from '../disk/json.ts';
import { type FoundSecret, findKnownKinds } from './kinds.ts';
import { SHORTEST_SECRET } from './shapes.ts';
import { type SecretValue, secretsOfEnvironment } from './variables.ts';

const REDACTED = '[redacted]';
/** A shorter value counts only as a whole word. */
const SHORTEST_INSIDE_WORD = 12;

/** Enough to recognise a value in a text, without the value. `head` is the rolling hash of its first characters. */
const fingerprintSchema = z.object({ name: z.string(), head: z.number(), length: z.number(), hash: z.string() });
type Fingerprint = z.infer<typeof fingerprintSchema>;

const storedSchema = z.object({
  secret: z.array(fingerprintSchema),
  /** The hashes of values that looked secret, but that the repository tracks. */
  tracked: z.array(z.string()),
});

/**
 * What counts as a secret in one run: keys of known kinds, passwords in URLs, and the values that it has learned.
 * It stores their fingerprints in `file`. So a value stays secret after it has left its .env file, and a page hides the
 * values of a worker's environment without having them.
 */
export class Secrets {
  private readonly stored: z.infer<typeof storedSchema>;
  private byHead = new Map<number, Fingerprint[]>();

  constructor(private readonly file: string | null = null) {
    this.stored = (file && readRebuildable(file, storedSchema)) || { secret: [], tracked: [] };
    this.index();
  }

  /** Takes in those of the values that are new. `trackedAmong` gives the ones that the repository tracks. Says whether any was new. */
  async learn(
    values: readonly SecretValue[],
    trackedAmong: (values: string[]) => Promise<Set<string>>,
  ): Promise<boolean> {
    const { stored } = this;
    const isNew = ({ value }: SecretValue): boolean => {
      const hash = hashOf(value);
      return !stored.tracked.includes(hash) && !stored.secret.some((one) => one.hash === hash);
    };
    const added = values.filter(isNew);
    if (added.length === 0) return false;
    const tracked = await trackedAmong(added.map(({ value }) => value));
    for (const one of added) {
      if (!isNew(one)) continue;
      if (tracked.has(one.value)) stored.tracked.push(hashOf(one.value));
      else stored.secret.push(...fingerprintsOf(one));
    }
    if (this.file) writeStored(this.file, stored);
    this.index();
    return true;
  }

  /** The secrets in a text, in order. Those that overlap are one. */
  find(text: string): FoundSecret[] {
    if (text.length < SHORTEST_SECRET) return [];
    const merged: FoundSecret[] = [];
    for (const found of [...this.findValues(text), ...findKnownKinds(text)].sort((a, b) => a.start - b.start)) {
      const last = merged.at(-1);
      if (last && found.start < last.end) last.end = Math.max(last.end, found.end);
      else merged.push(found);
    }
    return merged;
  }

  redact(text: string): string {
    const found = this.find(text);
    return [...found, { start: text.length }]
      .map(({ start }, index) => text.slice(found[index - 1]?.end, start))
      .join(REDACTED);
  }

  /** A copy of plain data, with every string in it redacted. */
  redactAll<T>(data: T): T {
    return JSON.parse(JSON.stringify(data, (_key, value) => (typeof value === 'string' ? this.redact(value) : value)));
  }

  /** The secrets in `after` that `before` does not have. */
  gained(before: string, after: string): FoundSecret[] {
    return this.find(after).filter(({ start, end }) => !before.includes(after.slice(start, end)));
  }

  private index(): void {
    const { secret, tracked } = this.stored;
    const own = secretsOfEnvironment(process.env).filter(({ value }) => !tracked.includes(hashOf(value)));
    this.byHead = new Map();
    for (const one of [...secret, ...own.flatMap(fingerprintsOf)])
      this.byHead.set(one.head, [...(this.byHead.get(one.head) ?? []), one]);
  }

  private findValues(text: string): FoundSecret[] {
    const found: FoundSecret[] = [];
    for (let at = 0, head = 0; at < text.length && this.byHead.size > 0; at++) {
      head = roll(head, text.charCodeAt(at));
      const candidates = this.byHead.get(head);
      if (!candidates) continue;
      const start = at + 1 - SHORTEST_SECRET;
      for (const { name, length, hash } of candidates) {
        const end = start + length;
        if (
          hashOf(text.slice(start, end)) === hash &&
          (length >= SHORTEST_INSIDE_WORD || isWholeWord(text, start, end))
        )
          found.push({ start, end, what: `the value of ${name}` });
      }
    }
    return found;
  }
}

/** A value is also known as JSON and a URL would write it. */
function fingerprintsOf({ name, value }: SecretValue): Fingerprint[] {
  const inUrl = new URLSearchParams({ p: value }).toString().slice(2);
  return [...new Set([value, JSON.stringify(value).slice(1, -1), inUrl])].map((form) => ({
    name,
    head: form
      .slice(0, SHORTEST_SECRET)
      .split('')
      .reduce((head, character) => roll(head, character.charCodeAt(0)), 0),
    length: form.length,
    hash: hashOf(form),
  }));
}

/** Each character is shifted out again after as many as the shortest secret has. */
function roll(head: number, code: number): number {
  return ((head << 4) ^ code) & ((1 << (4 * SHORTEST_SECRET)) - 1);
}

function hashOf(value: string): string {
  return createHash('sha256').update(value).digest('base64url');
}

/** The letter of an escape such as `\n`, or of a colour, is no part of a word. */
function isWholeWord(text: string, start: number, end: number): boolean {
  const startsWord = /(?:^|[^A-Za-z\d]|\\[nrt]|\dm)$/.test(text.slice(Math.max(0, start - 2), start));
  return startsWord && !/[A-Za-z\d]{2}/.test(text.slice(end - 1, end + 1));
}
