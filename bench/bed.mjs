// What the benchmarks share: a scratch installation, repositories with plans, and the real command line.
import { execFileSync, spawn } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

/** `RALPH_BENCH_CLI` names another build to measure, such as an earlier release's `dist/ralph.js`. */
const CLI = process.env.RALPH_BENCH_CLI || fileURLToPath(new URL('../dist/ralph.js', import.meta.url));

export const machine = `${cpus().length} cores, ${cpus()[0].model}, Node ${process.version}`;

/** Whether the command line names this part of a benchmark, or names none. */
export const wanted = (part) => process.argv.length === 2 || process.argv.includes(part);

export class Bed {
  root = realpathSync(mkdtempSync(join(tmpdir(), 'ralph-bench-')));
  home = join(this.root, 'home');
  env = {
    ...process.env,
    RALPH_HOME: this.home,
    RALPH_CHECKOUTS: join(this.root, 'checkouts'),
    GIT_CONFIG_GLOBAL: '/dev/null',
    TEMPORAL_ADDRESS: '',
  };

  /** A committed repository. `$OUT` in its commands is a folder beside it, for what they record. */
  repo(files) {
    const out = mkdtempSync(join(this.root, 'case-'));
    const dir = join(out, 'repo');
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(dir, path)), { recursive: true });
      writeFileSync(join(dir, path), text);
    }
    const env = { ...this.env, OUT: out };
    const git = (...args) => execFileSync('git', args, { cwd: dir, env, encoding: 'utf8', stdio: 'pipe' }).trim();
    git('init', '-q', '-b', 'main');
    // A large repository is packed at its first commit, which must not go on beside a measurement.
    git('config', 'gc.autoDetach', 'false');
    git('config', 'user.name', 'Bench');
    git('config', 'user.email', 'bench@localhost');
    git('add', '-A');
    git('commit', '-qm', 'chore: start');
    const lines = (path) => (existsSync(path) ? readFileSync(path, 'utf8').split('\n').filter(Boolean) : []);
    return {
      dir,
      out,
      env,
      git,
      noted: (name) => lines(join(out, name)),
      lines: (name) => lines(join(dir, name)),
      ralph: (...args) => ralph(args, dir, env),
    };
  }

  ralph(...args) {
    return ralph(args, this.root, this.env);
  }

  workerPids() {
    const folder = join(this.home, 'workers');
    const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith('.json')) : [];
    return names.flatMap((name) => this.pidIn(join(folder, name)));
  }

  events(name) {
    const runs = join(this.home, 'runs');
    // Of several runs with one name, the newest.
    const born = (key) => statSync(join(runs, key), { throwIfNoEntry: false })?.birthtimeMs ?? 0;
    const [key = ''] = readdirSync(runs)
      .filter((one) => one.startsWith(`${name}-`))
      .sort((a, b) => born(b) - born(a));
    const file = join(runs, key, 'events.jsonl');
    return existsSync(file)
      ? readFileSync(file, 'utf8')
          .split('\n')
          .slice(0, -1)
          .filter(Boolean)
          .map((line) => JSON.parse(line))
      : [];
  }

  /** Samples the resident memory of the one worker, in MiB, until `running` settles. */
  async watchingMemory(running) {
    const samples = [];
    const sampler = setInterval(() => samples.push(residentMiB(this.workerPids()[0])), 100);
    return { result: await running.finally(() => clearInterval(sampler)), samples };
  }

  workflows(query) {
    const { port, process: server } = JSON.parse(readFileSync(join(this.home, 'server', 'server.json'), 'utf8'));
    return JSON.parse(
      execFileSync(`/proc/${server.pid}/exe`, [
        'workflow',
        'list',
        '--address',
        `127.0.0.1:${port}`,
        '-q',
        query,
        '-o',
        'json',
      ]),
    );
  }

  serverPids() {
    return this.pidIn(join(this.home, 'server', 'server.json'));
  }

  pidIn(file) {
    try {
      return [JSON.parse(readFileSync(file, 'utf8')).process.pid];
    } catch {
      return [];
    }
  }

  async close() {
    await this.ralph('server', 'stop');
    rmSync(this.root, { recursive: true, force: true });
  }
}

/** A promise of `{ code, stdout, stderr, ms }`, with the process's `pid` on it. */
function ralph(args, cwd, env) {
  const started = performance.now();
  const child = spawn(process.execPath, [CLI, ...args], { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].on('data', (chunk) => {
      output[name] += chunk;
    });
  }
  const ended = new Promise((resolve) =>
    child.on('close', (code) => resolve({ code, ...output, ms: performance.now() - started })),
  );
  return Object.assign(ended, { pid: child.pid });
}

export async function succeed(running) {
  const result = await running;
  if (result.code !== 0)
    throw new Error(`ralph exited ${result.code}: ${result.stdout.slice(-2000)}${result.stderr.slice(-2000)}`);
  return result;
}

/** Task `Tn` is done when the file `work/Tn` exists. */
export function plan(tasks) {
  return Array.from(
    { length: tasks },
    (_, index) =>
      `### T${index + 1} — Make part ${index + 1}\n- **validation:** \`test -f work/T${index + 1}\`\n- **status:** pending\n`,
  ).join('\n');
}

export async function until(happened, ms = 60_000) {
  for (const started = Date.now(); !happened(); await sleep(5)) {
    if (Date.now() - started > ms) throw new Error(`Gave up waiting for: ${happened}`);
  }
}

export function kill(pids) {
  for (const pid of pids.filter(isAlive)) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch {
      // It has ended by itself since.
    }
  }
}

const proc = (pid, file) => {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
};

export const isAlive = (pid) => proc(pid, 'cmdline') !== '';
export const residentMiB = (pid) => Number(/VmRSS:\s+(\d+)/.exec(proc(pid, 'status'))?.[1] ?? 0) / 1024;

/** The agents, checks and commits that runs of this installation have started. */
export function runProcesses(home) {
  return readdirSync('/proc')
    .filter((pid) => /^\d/.test(pid) && proc(pid, 'environ').includes(`RALPH_PROCESS=${home}/`))
    .map(Number);
}

/** The keepers of this installation's runs, which would start a killed worker again. */
export function keeperProcesses(home) {
  const isKeeper = (command) => /ralph-keeper|reviver\.js/.test(command) && command.includes(`\0${home}\0`);
  return readdirSync('/proc')
    .filter((pid) => /^\d/.test(pid) && isKeeper(proc(pid, 'cmdline')))
    .map(Number);
}

export const quantile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
export const median = (values) => quantile(values, 0.5);

export function printTable(rows) {
  const [head, ...body] = rows;
  for (const row of [head, head.map(() => '---'), ...body]) console.log(`| ${row.join(' | ')} |`);
}
