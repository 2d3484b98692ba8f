import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { quote } from 'shell-quote';
import { distinct } from '../../core/lists.ts';
import { ECOSYSTEMS } from '../../project/survey/ecosystems.ts';
import { node } from '../../project/survey/node.ts';
import { python } from '../../project/survey/python.ts';
import type { Place } from '../../system/confinement.ts';
import { listDirectory, readText } from '../../system/disk/files.ts';
import { realPath } from '../../system/disk/paths.ts';
import { findProgram } from '../../system/process/find.ts';
import type { Clone } from '../clone.ts';
import { remove } from '../copying/copier.ts';
import { RUN_NEXT_SITECUSTOMIZE } from '../environment/editable.ts';
import type { RunCheck } from './checks.ts';

/** What one process of a check has told of itself. */
export interface Traced {
  /** Where it started. */
  folder: string;
  /** The file that Node.js or Python was started with, and those that it loaded. */
  script: string;
  loaded: string[];
}

// Each process adds a line to the log: its folder, its script and what it loaded, with tabs between them.

/** A debugger that attaches is told of every script, ES modules included. */
const forNode = (log: string): string => `
if (require('worker_threads').isMainThread) {
  const start = [process.cwd(), process.argv[1] || ''];
  process.on('exit', () => {
    const loaded = [];
    try {
      const session = new (require('inspector').Session)();
      session.connect();
      session.on('Debugger.scriptParsed', ({ params: { url } }) => {
        if (!url.includes('/node_modules/') && /^(file:|\\/)/.test(url))
          loaded.push(url[0] === '/' ? url : require('url').fileURLToPath(url));
      });
      session.post('Debugger.enable');
      session.disconnect();
    } catch {}
    try {
      require('fs').appendFileSync(${JSON.stringify(log)}, [...start, ...loaded].join('\\t') + '\\n');
    } catch {}
  });
}
`;

const forPython = (log: string): string => `${RUN_NEXT_SITECUSTOMIZE}
import atexit
def note(folder=os.getcwd()):
    try:
        files = [object.__getattribute__(one, "__dict__").get("__file__") for one in list(sys.modules.values()) if isinstance(one, type(sys))]
        loaded = [os.path.join(folder, one) for one in files if isinstance(one, str) and "-packages" not in one]
        with open(${JSON.stringify(log)}, "a") as log:
            log.write("\\t".join([folder, os.path.join(folder, sys.argv[0]), *loaded]) + "\\n")
    except Exception:
        pass
atexit.register(note)
`;

/** A version manager looks its program up on PATH again, and must not find this script a second time. */
const forProgram = (log: string, program: string, folder: string): string => `#!/bin/sh
pwd -P >> ${quote([log])}
if [ "$RALPH_TRACED" = "$0 $PWD" ]; then
  own=${quote([folder + delimiter])}
  case $PATH in *"$own"*) PATH=\${PATH%%"$own"*}\${PATH#*"$own"};; esac
fi
RALPH_TRACED="$0 $PWD" exec ${quote([program])} "$@"
`;

const folderOf = (clone: Clone): string => join(clone.slot, 'ralph-trace');

/** Runs a check in the clone, and has the toolchains' programs tell where they ran. It needs nothing of the system. */
export async function trace(clone: Clone, name: string, command: string, run: RunCheck): Promise<Traced[]> {
  await run(tracing(clone), name, command);
  return takeTrace(clone);
}

/** The clone, with variables under which programs add to its trace. */
export function tracing(clone: Clone): Place {
  const folder = folderOf(clone);
  const log = join(folder, 'log');
  const env = { ...process.env, ...clone.env };
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'node.cjs'), forNode(log));
  writeFileSync(join(folder, 'sitecustomize.py'), forPython(log));
  const others = ECOSYSTEMS.filter((one) => one !== node && one !== python);
  const programs = distinct(env.PATH?.split(delimiter).flatMap(listDirectoryIfAllowed) ?? []).filter(
    (program) => program === 'bun' || others.some((one) => one.programs.test(program)),
  );
  // Build tools remember the path of a compiler.
  for (const program of programs.filter(
    (one) => !/^(cc|c\+\+|gcc|g\+\+|clang.*|rustc|swiftc|cmake|ctest)$/.test(one),
  )) {
    const real = findProgram(program, env.PATH);
    if (real) writeFileSync(join(folder, program), forProgram(log, real, folder), { mode: 0o755 });
  }
  const variables = {
    PATH: distinct([folder, env.PATH]).join(delimiter),
    PYTHONPATH: distinct([folder, env.PYTHONPATH]).join(delimiter),
    NODE_OPTIONS: `${env.NODE_OPTIONS ?? ''} --require ${JSON.stringify(join(folder, 'node.cjs'))}`,
  };
  const { workdir, repo, confinement } = clone;
  return { workdir, repo, confinement, env: { ...clone.env, ...variables } };
}

/** What has been traced since the last call. */
export function takeTrace(clone: Clone): Traced[] {
  const log = join(folderOf(clone), 'log');
  const lines = distinct(readText(log).split('\n'));
  remove(log);
  return lines.map((line) => {
    const [start = '', script = '', ...loaded] = line.split('\t').map((path) => path && realPath(path));
    return { folder: start, script, loaded };
  });
}

function listDirectoryIfAllowed(path: string): string[] {
  try {
    return listDirectory(path);
  } catch {
    return [];
  }
}
