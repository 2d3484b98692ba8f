import { join } from 'node:path';
import { readText } from '../system/disk/files.ts';
import { writeAtomically } from '../system/disk/write.ts';

// How the terminal that started a run answers its one question, which is about known failures.

export function writeAnswer(runFolder: string, isYes: boolean): void {
  writeAtomically(join(runFolder, 'answer'), isYes ? 'yes' : 'no');
}

/** Null while there is none. */
export function readAnswer(runFolder: string): boolean | null {
  const text = readText(join(runFolder, 'answer'));
  return text ? text === 'yes' : null;
}
