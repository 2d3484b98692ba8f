import { join } from 'node:path';
import * as z from 'zod';
import { blankStatus } from '../core/status/status.ts';
import { applyEvent, blankView, type RunView } from '../core/status/view.ts';
import { digest } from '../system/disk/digest.ts';
import { readRange, readText } from '../system/disk/files.ts';
import { parseJsonObject, writeStored } from '../system/disk/json.ts';
import type { RunDefinition } from './definition.ts';
import { EventReader, eventsFile } from './events.ts';
import { runDirectory } from './home.ts';
import { runViewSchema } from './schemas.ts';

/** A reader that has gone through this many bytes of events caches its result for the next one. */
const CACHE_AFTER_BYTES = 16 * 1024;
const CHECKED_BYTES = 256;

/** `check` is a digest of the bytes before `cursor`, so that a journal which was cut or replaced is read again. */
const cacheSchema = z.object({ cursor: z.number(), check: z.string(), view: runViewSchema });

/** The state of a run, as derived from its events. Only the events after the cached view are read. */
export function viewOf(home: string, definition: RunDefinition): RunView {
  const directory = runDirectory(home, definition.key);
  const file = join(directory, 'view.json');
  const checkAt = (cursor: number): string =>
    digest(
      readRange(eventsFile(directory), Math.max(0, cursor - CHECKED_BYTES), Math.min(cursor, CHECKED_BYTES)).toString(),
    );
  const cached = cacheSchema.safeParse(parseJsonObject(readText(file))).data;
  const { cursor, view } =
    cached && cached.check === checkAt(cached.cursor) ? cached : { cursor: 0, view: viewBeforeEvents(definition) };
  const reader = new EventReader(directory, cursor);
  for (const event of reader.read()) applyEvent(view, event);
  if (reader.cursor - cursor < CACHE_AFTER_BYTES) return view;
  try {
    writeStored(file, {
      cursor: reader.cursor,
      check: checkAt(reader.cursor),
      view: { ...view, rows: [...view.rows.values()] },
    });
  } catch {
    // On a full or read-only disk, the next reader does the same work again.
  }
  return view;
}

export function viewBeforeEvents({ name, workflowId }: RunDefinition): RunView {
  return blankView(blankStatus(name, workflowId));
}
