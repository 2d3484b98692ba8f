import { join } from 'node:path';
import { Overwriter } from '../system/overwriter.ts';
import { SavedCopies, type SavedCopy } from '../system/saved.ts';
import type { RunDefinition } from './definition.ts';

/** The saved copies of an installation. They are outside the runs' folders, so `ralph clean` leaves them. */
export function savedCopies(home: string): SavedCopies {
  return new SavedCopies(join(home, 'saved'));
}

/** What overwrites and deletes in the person's folder for a run. The copies of a build's loops belong to the build. */
export function overwriterFor(
  home: string,
  run: RunDefinition,
  announce: (text: string) => void,
  root = run.repo.root,
): Overwriter {
  const key = run.child?.build ?? run.key;
  return new Overwriter({
    copies: savedCopies(home),
    run: run.name,
    key,
    root,
    fallbackRoot: run.repo.root,
    announce,
  });
}

export function copiesOf(home: string, key: string): SavedCopy[] {
  return savedCopies(home)
    .list()
    .filter((copy) => copy.key === key);
}
