import { join } from 'node:path';
import type { RunEvent } from '../core/status/events.ts';
import { parseJsonObject } from '../system/disk/json.ts';
import { LineReader } from '../system/disk/lines.ts';
import { runEventSchema } from './schemas.ts';

export function eventsFile(directory: string): string {
  return join(directory, 'events.jsonl');
}

/** Reads the events in a run's folder. A line that a crash cut short, or that is no event, is passed over. */
export class EventReader {
  private readonly lines: LineReader;

  /** `after` is the `cursor` of an earlier reader. */
  constructor(directory: string, after = 0) {
    this.lines = new LineReader(eventsFile(directory), after);
  }

  /** Where the next `read` begins. */
  get cursor(): number {
    return this.lines.position;
  }

  /** The events that have been written since the last call. */
  *read(): Generator<RunEvent> {
    for (const line of this.lines.all()) {
      const event = runEventSchema.safeParse(parseJsonObject(line));
      if (event.success) yield event.data;
    }
  }
}
