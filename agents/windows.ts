import { join } from 'node:path';
import * as z from 'zod';
import { readRebuildable, writeStored } from '../system/disk/json.ts';

// The context windows that calls have reported, kept for every later run. Most CLIs tell a window only when a call ends.

const schema = z.object({ windows: z.record(z.string(), z.number()) });

/** One model can have several windows, by the CLI and by the name under which it was asked for, such as `sonnet[1m]`. */
export interface ModelInUse {
  agent: string;
  asked: string | null;
  reported: string | null;
}

export function rememberedWindow(home: string, model: ModelInUse): number | null {
  return windowsIn(home)[keyOf(model)] ?? null;
}

export function rememberWindow(home: string, model: ModelInUse, window: number): void {
  const windows = windowsIn(home);
  if (windows[keyOf(model)] !== window) writeStored(fileIn(home), { windows: { ...windows, [keyOf(model)]: window } });
}

const fileIn = (home: string): string => join(home, 'context-windows.json');
const windowsIn = (home: string): Record<string, number> => readRebuildable(fileIn(home), schema)?.windows ?? {};
const keyOf = ({ agent, asked, reported }: ModelInUse): string =>
  [...new Set([agent, asked, reported])].filter(Boolean).join(' ');
