import { join } from 'node:path';
import { z } from 'zod';
import { distinct } from '../core/lists.ts';
import { digest } from '../system/disk/digest.ts';
import { readRebuildable, writeStored } from '../system/disk/json.ts';
import type { CheckResult } from './attempt.ts';

/** What verifiers have found, by what they looked at. A finding never changes, so nothing is judged twice. */
export class Findings {
  constructor(private readonly runFolder: string) {}

  /** `subject` is all that the finding depends on, such as a tree and a command. */
  find<T>(verifier: string, subject: readonly unknown[], schema: z.ZodType<T>): T | null {
    return readRebuildable(this.fileOf(verifier, subject), z.object({ finding: schema }))?.finding ?? null;
  }

  store(verifier: string, subject: readonly unknown[], finding: unknown): void {
    writeStored(this.fileOf(verifier, subject), { finding });
  }

  /** The commands that have passed on a tree. */
  greenOn(tree: string): string[] {
    return this.find('checks', [tree], z.array(z.string())) ?? [];
  }

  noteGreen(tree: string, results: readonly CheckResult[]): void {
    const green = results.filter(({ green, empty, breaks }) => green && !empty && !breaks);
    if (green.length > 0)
      this.store('checks', [tree], distinct([...this.greenOn(tree), ...green.map(({ command }) => command)]));
  }

  private fileOf(verifier: string, subject: readonly unknown[]): string {
    return join(this.runFolder, 'findings', `${verifier}-${digest(JSON.stringify(subject))}.json`);
  }
}
