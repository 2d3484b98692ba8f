import { resolve } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { taskFromTemplate } from '../../project/settings/templates.ts';
import { initialise } from '../../project/starting/init.ts';
import { ralphHome } from '../../store/home.ts';
import { isDirectory } from '../../system/disk/files.ts';
import { displayPath } from '../../system/disk/paths.ts';
import { print } from './output.ts';

export function init(
  typed: string | undefined,
  { workdir = '.', template }: { workdir?: string; template?: string },
): number {
  const directory = resolve(workdir);
  if (!isDirectory(directory)) throw new UsageError(`There is no folder at ${directory}. Correct --workdir.`);
  const { testCmd, gates, start, files } = initialise(
    directory,
    template ? taskFromTemplate(ralphHome(), directory, template, typed ?? '') : (typed ?? null),
  );
  for (const { path, kept } of files)
    print(kept ? `Kept ${displayPath(directory, kept)}` : `Wrote ${path}`, kept ? 'quiet' : 'good');
  print(`Test command: ${testCmd ?? 'none found'}. Gates: ${gates.join(', ') || 'none found'}.`);
  if (start && files[0]?.kept === null)
    print(`ralph.yml proposes \`${start}\` as a service. If that is a web server, take the # signs out there.`);
  print('Next, say what you want in the spec. Then `ralph plan` writes the tasks, and `ralph run` does them.');
  return 0;
}
