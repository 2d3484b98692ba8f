import { parseJsonObject } from '../../system/disk/json.ts';
import { findProgram } from '../../system/process/find.ts';
import { type Checks, type CommandKinds, type Ecosystem, type Environment, each, SHIPPING_NAME } from './ecosystem.ts';
import type { Folder } from './folder.ts';

const MANAGERS = ['npm', 'pnpm', 'yarn', 'bun'];
const LOCKFILES = { 'pnpm-lock.yaml': 'pnpm', 'yarn.lock': 'yarn', 'bun.lock': 'bun', 'bun.lockb': 'bun' };
/** How each package manager runs a program of the project's. None of these fetches one that is missing. */
const EXEC: Record<string, string> = { npm: 'npx --no --', pnpm: 'pnpm exec', yarn: 'yarn run', bun: 'bun run' };
const MOST_TOOLS = 150;

const WRITES = /--(fix|write|apply)\b|\s-w\b/;
const WATCHES = /--watch\b/;
/** Tools whose only job is to publish or deploy. */
const SHIPPING_TOOL = /^(semantic-release|release-it|np|gh-pages|vercel|surge|clean-publish)$/;
/** Tools that do so with a subcommand. */
const SHIPPING_SUBCOMMAND = /^(changeset|lerna|nx|wrangler|netlify|firebase|serverless|sls|cdk|sst|vsce|jsr|eas)$/;
const SHIPS =
  /\b((npm|pnpm|yarn|bun|changeset|lerna|vsce|jsr)\b[^&|;]* publish|(git|docker) push|semantic-release|release-it|gh-pages|vercel|(wrangler|netlify|firebase|serverless|sls|cdk|sst) deploy)\b/;

interface Manifest {
  scripts?: Record<string, unknown>;
  dependencies?: object;
  devDependencies?: object;
  packageManager?: unknown;
}

const manifestOf = (folder: Folder): Manifest => parseJsonObject<Manifest>(folder.text('package.json')) ?? {};

export function scriptsOf(folder: Folder): Map<string, string> {
  const entries = Object.entries(manifestOf(folder).scripts ?? {});
  return new Map(entries.filter((entry): entry is [string, string] => typeof entry[1] === 'string'));
}

/** The packages that this folder, or a workspace root above it, depends on. */
export function dependenciesOf(folder: Folder): string[] {
  return folder.upwards.map(manifestOf).flatMap((one) => Object.keys({ ...one.dependencies, ...one.devDependencies }));
}

/** What `npm init` writes. */
export function isPlaceholder(script: string): boolean {
  return script.trim() === '' || script.includes('no test specified');
}

function managerOf(folder: Folder): string {
  const named = folder.upwards.flatMap((one) => [
    String(manifestOf(one).packageManager).split('@')[0] ?? '',
    ...Object.entries(LOCKFILES).flatMap(([lockfile, manager]) => (one.has(lockfile) ? [manager] : [])),
  ]);
  return named.find((manager) => MANAGERS.includes(manager) && findProgram(manager)) ?? 'npm';
}

/** The command that starts a program from the project's node_modules. */
export function localTool(folder: Folder, tool: string): string {
  return `${EXEC[managerOf(folder)]} ${tool}`;
}

export function scriptCommand(folder: Folder, name: string): string {
  return `${managerOf(folder)} run ${name}`;
}

function checks(folder: Folder): Checks {
  const scripts = [...scriptsOf(folder)].filter(([, body]) => !WRITES.test(body) && !WATCHES.test(body));
  const script = (name: RegExp, body = /\S/): string | undefined => {
    const found = scripts.find(([one, text]) => name.test(one) && body.test(text));
    return found && scriptCommand(folder, found[0]);
  };
  const dependencies = dependenciesOf(folder);
  const lint = script(/^(lint|lint[:-]check|check[:-]lint|eslint)$/);
  const lintScript = lint ? (scriptsOf(folder).get(lint.split(' ').at(-1) ?? '') ?? '') : '';
  /** A tool that the project has set up, but has no script to check with. */
  const tool = (name: string, isSetUp: boolean, command: string): string | false =>
    dependencies.includes(name) &&
    isSetUp &&
    !lintScript.includes(command.split(' ')[0] ?? '') &&
    localTool(folder, command);
  return {
    lint: [
      lint ?? tool('eslint', folder.has(/^(eslint\.config\.|\.eslintrc)/), 'eslint .'),
      tool('@biomejs/biome', folder.has(/^biome\.jsonc?$/) && !lint, 'biome check .'),
    ],
    types: [
      script(/^(type[:-]?check|check[:-]?types?|(lint|test)[:-]types|types[:-]check|tsc)$/) ??
        tool('typescript', folder.has('tsconfig.json'), 'tsc --noEmit'),
    ],
    format: [
      script(/^((format|fmt|prettier)[:-]check|(check|lint)[:-](format|fmt|prettier))$/) ??
        script(/^(format|fmt|prettier)$/, /--(check|list-different)\b|\s-[cl]\b/) ??
        tool('prettier', true, 'prettier --check .'),
    ],
  };
}

function commands(folder: Folder): CommandKinds {
  const manager = managerOf(folder);
  const scripts = [...scriptsOf(folder)];
  const shipping = scripts.filter(([name, body]) => SHIPPING_NAME.test(name) || SHIPS.test(body)).map(([name]) => name);
  const declared = dependenciesOf(folder).map((name) => (name === 'typescript' ? 'tsc' : name));
  const installed = folder.upwards.flatMap((one) => one.list('node_modules/.bin'));
  // `npx` fetches a program that is not there, so it is allowed only for those that the project has.
  const tools = [
    ...new Set([...declared.filter((name) => installed.length === 0 || installed.includes(name)), ...installed]),
  ]
    .filter((name) => /^[\w.-]+$/.test(name) && !SHIPPING_TOOL.test(name))
    .slice(0, MOST_TOOLS);
  const starters = [
    'npx ',
    'node_modules/.bin/',
    './node_modules/.bin/',
    ...(manager === 'npm' ? [] : [`${manager} `]),
  ];
  const runners = [...new Set(['npm', manager])];
  const scoped = manager === 'pnpm' ? each('pnpm', '-r --recursive --filter -F --dir -C') : [];
  const workspaces = manager === 'yarn' ? each('yarn', 'workspace workspaces') : [];
  const before = (subcommands: string): string[] => [
    ...MANAGERS.flatMap((one) => each(one, subcommands)),
    ...[...scoped, ...workspaces].flatMap((start) => each(`${start} *`, subcommands)),
    ...scoped.slice(0, 2).flatMap((start) => each(start, subcommands)),
  ];
  return {
    works: [
      'node',
      'npx --no',
      ...runners.flatMap((one) => each(one, 'run test ls list why')),
      ...(manager === 'npm' ? [] : [`${manager} exec`, ...scripts.map(([name]) => `${manager} ${name}`)]),
      ...scoped,
      ...workspaces,
      ...tools.flatMap((name) => starters.map((start) => start + name)),
    ],
    installs: [...before('install i add update remove'), ...each('npm', 'ci uninstall')],
    ships: [
      ...before('publish'),
      ...shipping.flatMap((name) => [...before(name), ...runners.map((one) => `${one} run ${name}`)]),
      ...tools
        .filter((name) => SHIPPING_SUBCOMMAND.test(name))
        .flatMap((name) =>
          [...starters, `${manager} exec `].flatMap((start) => each(start + name, 'deploy publish release')),
        ),
    ],
  };
}

/** The fields of package.json that decide what is installed. */
const INSTALLED_BY = /dependencies|^(workspaces|overrides|resolutions|pnpm|packageManager)$/i;
const YARN_BERRY_FILES = ['.pnp.cjs', '.pnp.loader.mjs', '.yarn/cache', '.yarn/unplugged', '.yarn/install-state.gz'];

function environmentOf(folder: Folder): Environment | null {
  const holds = ['node_modules'];
  const isWorkspace = (one: Folder): boolean => 'workspaces' in manifestOf(one) || one.has('pnpm-workspace.yaml');
  const hasOwn = Object.entries(manifestOf(folder)).some(
    ([field, list]) => /dependencies$/i.test(field) && Object.keys(list ?? {}).length > 0,
  );
  const needsAny = hasOwn || isWorkspace(folder);
  const by = (command: string): Environment => ({ holds, install: command, update: command });
  // `npm ci` would remove all that is there, and install it again.
  const update = 'npm install --no-save --no-audit --no-fund';
  const npm = { holds, install: 'npm ci --no-audit --no-fund', update };
  const hasNpmLock = folder.has('package-lock.json', 'npm-shrinkwrap.json');
  if (hasNpmLock && managerOf(folder) === 'npm') return needsAny ? npm : { holds, install: null, update: null };
  if (folder.has('pnpm-lock.yaml')) return by('pnpm install --frozen-lockfile --package-import-method clone-or-copy');
  if (folder.has('bun.lock', 'bun.lockb')) return by('bun install --frozen-lockfile --backend copyfile');
  if (/^__metadata:/m.test(folder.text('yarn.lock'))) {
    const isTiedToItsPlace = !/^nodeLinker: *['"]?(node-modules|pnpm)/m.test(folder.text('.yarnrc.yml'));
    return { ...by('yarn install --immutable'), holds: [...holds, ...YARN_BERRY_FILES], isTiedToItsPlace };
  }
  if (folder.has('yarn.lock')) return by('yarn install --frozen-lockfile');
  if (hasNpmLock) return npm;
  if (!folder.has('package.json') || folder.upwards.slice(1).some(isWorkspace)) return null;
  const manager = managerOf(folder);
  const unlocked = manager === 'npm' ? update : `${manager} install --no-lockfile`;
  return { holds, install: null, update: needsAny ? unlocked : null };
}

const LINES_IN_SUMMARY = `awk '/Lines +:/ { print $3 }'`;
/** Node.js 20 and 22 count the tests' own lines too. */
const LINES_IN_LCOV = `awk -F: '/^SF:/ { own = $2 !~ /(^|[\\/._-])(tests?|spec)[\\/._-]/ } own && /^LF:/ { all += $2 } own && /^LH:/ { hit += $2 } END { print all ? 100 * hit / all : 0 }'`;

function coverage(folder: Folder): string | null {
  const script = scriptsOf(folder).get('test') ?? '';
  const has = (pattern: RegExp): string | undefined => dependenciesOf(folder).find((one) => pattern.test(one));
  const wrapper = has(/^(c8|nyc)$/);
  const summary = has(/^@vitest\/coverage-/)
    ? 'vitest run --coverage --coverage.reporter=text-summary'
    : /\bjest\b/.test(script)
      ? 'jest --coverage --coverageReporters=text-summary'
      : wrapper && `${wrapper} --reporter=text-summary ${script.replace(/^(c8|nyc)( +--\S+)* +/, '')}`;
  if (summary) return `${localTool(folder, summary)} | ${LINES_IN_SUMMARY}`;
  if (!/^node\b[^&|;]* --test( [^&|;]*)?$/.test(script) || script.includes('--test-reporter')) return null;
  return `${script.replace(/ --test(?= |$)/, '$& --experimental-test-coverage --test-reporter=lcov')} | ${LINES_IN_LCOV}`;
}

export const node: Ecosystem = {
  name: 'Node.js',
  manifest: /^package\.json$/,
  programs: /^(node|npm|npx|pnpm|yarn|bun)$/,
  caches: ['.npm', '.cache', '.local/share/pnpm', 'Library/pnpm', '.yarn', '.bun'],
  packageManager: managerOf,
  environments: {
    inputs: /^(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|bun\.lockb?)$/,
    essence: (name, text) =>
      name === 'package.json'
        ? Object.entries(parseJsonObject(text) ?? {}).filter(([field]) => INSTALLED_BY.test(field))
        : text,
    of: environmentOf,
  },
  namesSiblings: /^(package\.json|pnpm-workspace\.yaml)$/,
  test(folder) {
    if (isPlaceholder(scriptsOf(folder).get('test') ?? '')) return null;
    const manager = managerOf(folder);
    // `bun test` is Bun's own runner, and not the script.
    return manager === 'bun' ? 'bun run test' : `${manager} test`;
  },
  build(folder) {
    const script = scriptsOf(folder).get('build');
    return script && !WATCHES.test(script) && !SHIPS.test(script) ? `${managerOf(folder)} run build` : null;
  },
  coverage,
  checks,
  commands,
};
