import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { digest } from '../system/disk/digest.ts';
import { readText } from '../system/disk/files.ts';

// What each letter's ticket was first used for. A copy of a letter can turn up at any time, so these files outlive their runs.

const fileOf = (home: string, ticket: string): string => join(home, 'tickets', digest(ticket));

/** Who first used a ticket for this purpose, or null. */
function firstUser(home: string, ticket: string, purpose: string): string | null {
  // A line that a crash has cut short lacks its full stop.
  const uses = readText(fileOf(home, ticket)).matchAll(/^(.+)\t(.+)\.$/gm);
  return [...uses].find(([, one]) => one === purpose)?.[2] ?? null;
}

/** Uses a ticket for a purpose. False if somebody else has. The same user may ask again, as a repeated activity does. */
export function useTicket(home: string, ticket: string, purpose: string, user: string): boolean {
  const earlier = firstUser(home, ticket, purpose);
  if (earlier !== null) return earlier === user;
  mkdirSync(dirname(fileOf(home, ticket)), { recursive: true });
  appendFileSync(fileOf(home, ticket), `\n${purpose}\t${user}.`);
  // Another process may have used it meanwhile.
  return firstUser(home, ticket, purpose) === user;
}
