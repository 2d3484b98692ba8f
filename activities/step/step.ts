import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { RunEventBody } from '../../core/events.ts';
import type { StepRef } from '../../core/outcomes.ts';
import type { Facts } from '../../store/facts.ts';
import { iterationLogs } from '../../store/journal.ts';
import { readStored, writeStored } from '../../system/disk/json.ts';
import { makeIgnoredFolder, writeAtomically } from '../../system/disk/write.ts';
import type { Run } from './run.ts';

/** Decides when an agent may start, on a worker that limits how many run at once. */
export type Slots = <T>(
  request: { priority: number; givesUp(): boolean; onWait(): void },
  work: () => Promise<T>,
) => Promise<T | null>;

/** One step of a run, as an activity sees it. */
export class Stage {
  readonly directory: string;

  constructor(
    readonly run: Run,
    readonly step: StepRef,
    readonly facts: Facts,
    readonly slots: Slots,
  ) {
    this.directory = stepDirectory(run.directory, step.serial);
  }

  path(...parts: string[]): string {
    return join(this.directory, ...parts);
  }

  /**
   * Works something out once, and gives the same answer when the activity is repeated. It is for what must be known
   * before a change that would make it unknowable, such as the state of a tree that is about to be put back.
   */
  async once<T>(name: string, work: () => T | Promise<T>): Promise<T> {
    const file = this.path(`${name}.json`);
    const stored = readStored<{ value: T }>(file);
    if (stored) return stored.value;
    const value = await work();
    writeStored(file, { value });
    return value;
  }

  emit(key: string, body: RunEventBody): void {
    this.run.emit(`${this.step.serial}/${key}`, this.step.iteration, body);
  }

  logDecision(key: string, text: string): void {
    this.emit(key, { type: 'decision', text });
  }

  /** Whether the workflow has asked for this step's processes, or for one call, to end. */
  isInterrupted(call?: number): boolean {
    return existsSync(this.path(interruptFile(call)));
  }

  /** Writes a file into this iteration's folder of the logs. */
  writeLog(name: string, content: string): string {
    const file = join(iterationLogs(this.run.files.logs, this.step.iteration), name);
    makeIgnoredFolder(this.run.files.logs);
    writeAtomically(file, content);
    return file;
  }
}

export function stepDirectory(runDirectory: string, serial: number): string {
  return join(runDirectory, 'steps', String(serial));
}

export function interruptFile(call?: number | null): string {
  return call ? `rotate-${call}` : 'halt';
}
