import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { RunEventBody } from '../../core/status/events.ts';
import type { StepRef } from '../../core/status/outcomes.ts';
import { HALT_FILE, stepDirectory } from '../../store/home.ts';
import { iterationLogs } from '../../store/journal.ts';
import { isFile, listDirectory, readText } from '../../system/disk/files.ts';
import { readRebuildable, writeStored } from '../../system/disk/json.ts';
import { makeIgnoredFolder, writeAtomically } from '../../system/disk/write.ts';
import type { Run } from './run.ts';

/** Decides when an agent may start, on a worker that limits how many run at once. */
export type Slots = <T>(
  request: { priority: number; givesUp(): boolean; onWait(): void },
  work: () => Promise<T>,
) => Promise<T | null>;

/** One step of a run, such as an iteration: its folder of cached values and processes, its events and its logs. */
export class Step {
  readonly directory: string;
  readonly serial: number;
  readonly iteration: number;
  /** A digest of the task list that the workflow holds. The rows are sent again only when it changes. */
  readonly shape: string;

  readonly run: Run;

  constructor(
    run: Run,
    private readonly ref: StepRef,
    readonly slots: Slots,
  ) {
    this.run = ref.candidate ? run.asCandidate(ref.candidate) : run;
    this.directory = stepDirectory(run.directory, ref.serial);
    this.serial = ref.serial;
    this.iteration = ref.iteration;
    this.shape = ref.shape;
  }

  ofCandidate(candidate: number): Step {
    return new Step(this.run, { ...this.ref, candidate }, this.slots);
  }

  /** Sets a name apart from the same one of another candidate, or of an earlier round of checks and review. */
  named(name: string): string {
    const { candidate, round } = this.ref;
    return candidate ? `candidate-${candidate}.${name}` : round ? `round-${round}.${name}` : name;
  }

  path(name: string): string {
    return join(this.directory, this.named(name));
  }

  /**
   * Caches a value on disk, so that a repeated activity gets the same one. It is for what must be known
   * before a change that would make it unknowable, such as the state of a tree that is about to be put back.
   */
  async once<T>(name: string, schema: z.ZodType<T>, work: () => NoInfer<T> | Promise<NoInfer<T>>): Promise<T> {
    const cached = this.cached(name, schema);
    if (cached) return cached.value;
    const value = await work();
    this.cache(name, value);
    return value;
  }

  /** Sets the value that `once` gives. */
  cache(name: string, value: unknown): void {
    writeStored(this.path(`${name}.json`), { value });
  }

  /** Has the next `once` do its work again. */
  forget(name: string): void {
    rmSync(this.path(`${name}.json`), { force: true });
  }

  /** What `once` has cached under this name, or null. */
  cached<T>(name: string, schema: z.ZodType<T>): { value: T } | null {
    const file = this.path(`${name}.json`);
    return isFile(file) ? readRebuildable(file, z.object({ value: schema })) : null;
  }

  emit(key: string, body: RunEventBody): void {
    this.run.emit(`${this.serial}/${key.replace(/[^/]*$/, (last) => this.named(last))}`, this.iteration, body);
  }

  logDecision(key: string, text: string): void {
    this.emit(key, { type: 'decision', text });
  }

  /** Whether the workflow has asked for this step's processes, or for one call, to end. */
  isInterrupted(call?: number): boolean {
    return existsSync(this.interruptFile(call));
  }

  interrupt(call?: number | null): void {
    writeAtomically(this.interruptFile(call), '');
  }

  private interruptFile(call?: number | null): string {
    return call ? this.path(`rotate-${call}`) : join(this.directory, HALT_FILE);
  }

  /** Writes a file into this iteration's folder of the logs. */
  writeLog(name: string, content: string): string {
    const file = join(iterationLogs(this.run.files.logs, this.iteration), this.named(name));
    makeIgnoredFolder(this.run.files.logs);
    writeAtomically(file, this.run.secrets.redact(content), { flush: false });
    return file;
  }

  /** Writes this iteration's logs once more, for secrets that have become known since. */
  redactLogs(): void {
    const folder = iterationLogs(this.run.files.logs, this.iteration);
    for (const file of listDirectory(folder)
      .map((name) => join(folder, name))
      .filter(isFile))
      writeAtomically(file, this.run.secrets.redact(readText(file)), { flush: false });
  }
}
