import type { Folder } from './folder.ts';
import { dependenciesOf, node, scriptsOf } from './node.ts';

/** These take the port from an argument, and not from PORT. */
const TAKES_PORT_FLAG = /^(vite|astro|ng serve|webpack serve|webpack-dev-server)\b/;
const SERVES = /^(express|fastify|koa|hono|next|nuxt|react-scripts|@nestjs\/core|@hapi\/hapi|@remix-run\/.*)$/;

/** The command that probably starts the project's web server on $PORT, for `ralph init` to propose. */
export function usualStart(folder: Folder): string | null {
  const scripts = scriptsOf(folder);
  // `next start` and its kind serve the last build, and not the code in hand.
  const name = scripts.has('dev') && (scripts.has('build') || !scripts.has('start')) ? 'dev' : 'start';
  const script = scripts.get(name) ?? '';
  const manager = node.packageManager?.(folder) ?? 'npm';
  const command = manager === 'npm' && name === 'start' ? 'npm start' : `${manager} run ${name}`;
  if (TAKES_PORT_FLAG.test(script)) return `${command}${manager === 'npm' ? ' --' : ''} --host 127.0.0.1 --port $PORT`;
  if (script && (name === 'start' || dependenciesOf(folder).some((one) => SERVES.test(one)))) return command;
  if (folder.has('manage.py')) return 'python3 manage.py runserver --noreload 127.0.0.1:$PORT';
  if (folder.has('bin/rails')) return 'bin/rails server --binding 127.0.0.1 --port $PORT';
  return /^web: *(.+)/m.exec(folder.text('Procfile'))?.[1] ?? null;
}
