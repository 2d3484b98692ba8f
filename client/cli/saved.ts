import { listSome, oneLine } from '../../core/text.ts';
import { restore as restoreCopy, saved as savedOf } from '../saved.ts';
import { print, printJson } from './output.ts';

export function saved(name: string | undefined, { json }: { json?: boolean }): number {
  const copies = savedOf(name);
  if (json) {
    printJson({ saved: copies });
    return 0;
  }
  for (const { id, run, time, paths, why } of copies) {
    print(`${id}  ${time.replace(/T(.{5}).*/, ' $1 UTC')}  ${run}`, 'heading');
    print(`  ${listSome(paths.map((path) => oneLine(path)))}`);
    print(`  ${why}`, 'quiet');
  }
  print(
    copies.length > 0
      ? '\nBring one back with: ralph restore ID [PATH…]'
      : `No copies are saved ${name ? `for ${name}` : 'from this folder'}.`,
  );
  return 0;
}

export function restore(id: string, paths: string[]): number {
  const { root, restored, replaced } = restoreCopy(id, paths);
  print(`Restored ${listSome(restored)} in ${root}.`, 'good');
  if (replaced) print(`What was there is saved. To get that back: ralph restore ${replaced.id}`);
  return 0;
}
