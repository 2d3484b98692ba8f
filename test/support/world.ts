import { execFileSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { execa, execaSync } from 'execa';
import { afterAll } from 'vitest';
import { filesUnder } from '../../system/disk/files.ts';
import { commandLineOf, sendSignal } from '../../system/process/identity.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(ROOT, 'dist', 'ralph.js');

/**
 * What every scripted agent starts with. It notes the call and keeps the prompt in `$P`. `work` does the task in hand,
 * `nth` counts the calls of this role (`reflect` with `implement`), and `hold NAME` waits until the test calls `release(NAME)`.
 */
const PREAMBLE = `
P=$(mktemp "$OUT/prompt.XXXXXX"); cat > "$P"
echo "$RALPH_ROLE|$RALPH_TASK_ID|$RALPH_ITERATION|$RALPH_MODEL|$RALPH_COMPONENT|$P|$$" >> "$OUT/calls"
case $RALPH_ROLE in implement|reflect) kin="implement|reflect";; *) kin=$RALPH_ROLE;; esac
nth=$(grep -cE "^($kin)[|]" "$OUT/calls")
work() { mkdir -p work; echo done > "work/\${RALPH_COMPONENT:-$RALPH_TASK_ID}"; }
hold() { touch "$OUT/at-$1"; until [ -e "$OUT/go-$1" ]; do sleep 0.05; done; }
told() { grep -q -- "$1" "$P"; }
verdict() { echo "{\\"verdict\\": \\"$1\\", \\"why\\": \\"$2\\", \\"followUp\\": \\"$3\\"}"; }
`;

/** Task `Tn` is done when `work/Tn` exists. */
export function plan(tasks, extra = () => '') {
  const section = (n) =>
    `### T${n} — Make part ${n}\n- **validation:** \`test -f work/T${n}\`\n${extra(n)}- **status:** pending\n`;
  return Array.from({ length: tasks }, (_, index) => section(index + 1)).join('\n');
}

export function writeFiles(directory, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), content, { mode: String(content).startsWith('#!') ? 0o755 : 0o644 });
  }
}

export async function until(happened) {
  for (const started = Date.now(); !(await happened()); await sleep(25)) {
    if (Date.now() - started > 90_000) throw new Error(`This never happened: ${happened}`);
  }
}

export const isAlive = (pid) => commandLineOf(Number(pid)) !== '';

/** The agents, checks and their descendants that a run has started and that still live. */
export function runProcesses(home, key) {
  const mark = `RALPH_PROCESS=${join(home, 'runs', key)}/`;
  return execaSync('ps', [process.platform === 'darwin' ? '-E' : 'e', '-Aww', '-o', 'command='])
    .stdout.split('\n')
    .filter((row) => row.includes(mark));
}

/** A negative id is a process group. */
export async function killAll(pids) {
  for (const pid of pids.filter(Boolean)) sendSignal(pid, 'SIGKILL');
  await until(() => !pids.some((pid) => pid && isAlive(Math.abs(pid))));
}

export const hasSandbox = !execaSync('bwrap', ['--ro-bind', '/', '/', '--unshare-pid', 'true'], { reject: false })
  .failed;

function scratch() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'ralph-test-')));
  afterAll(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  return root;
}

/** One installation, with its own server, HOME and emptied environment, for the tests of a file. */
export function world() {
  const root = scratch();
  const home = join(root, 'ralph-home');
  const env = {
    PATH: process.env.PATH,
    HOME: join(root, 'home'),
    RALPH_HOME: home,
    RALPH_TEMPORAL_BIN: process.env.RALPH_TEMPORAL_BIN,
    GIT_CONFIG_NOSYSTEM: '1',
    npm_config_update_notifier: 'false',
  };
  mkdirSync(env.HOME);
  const cli = (args, options = {}) =>
    execa(process.execPath, [CLI, ...args], {
      cwd: root,
      reject: false,
      extendEnv: false,
      all: true,
      stdin: 'ignore',
      ...options,
      env: { ...env, ...options.env },
    });
  afterAll(() => cli(['server', 'stop']));
  const stored = (...path) => JSON.parse(readFileSync(join(home, ...path), 'utf8'));
  const workers = () =>
    readdirSync(join(home, 'workers'))
      .filter((name) => name.endsWith('.json'))
      .map((name) => stored('workers', name));
  const address = () => `127.0.0.1:${stored('server', 'server.json').port}`;
  const workerPid = (workflowId) => workers().find(({ run }) => run === workflowId)?.process.pid;
  /** Kills a run's worker, and first the keeper that would start it again. */
  async function killWorker(key) {
    const isKeeper = (row) => /ralph-keeper|reviver\.js/.test(row) && row.trimEnd().endsWith(`${home} ${key}`);
    const keepers = (await execa('ps', ['-axww', '-o', 'pid=,command='])).stdout.split('\n').filter(isKeeper);
    await killAll([...keepers.map((row) => Number.parseInt(row, 10)), workerPid(key)]);
  }
  return {
    killWorker,
    /** Kills everything of one run, as a reboot does. */
    async reboot(key) {
      await killWorker(key);
      const running = filesUnder(join(home, 'runs', key)).filter(
        (path) => path.endsWith('/pid') && !existsSync(join(path, '../exit')),
      );
      await killAll(running.map((path) => -Number(readFileSync(path, 'utf8'))));
    },
    root,
    home,
    env,
    cli,
    address,
    serverPid: () => stored('server', 'server.json').process.pid,
    workerPid,
    /** The Temporal CLI, as the owner of the runs. */
    temporal: async (...args) => (await cli(['temporal', ...args], { reject: true })).stdout,
    /** The Temporal CLI, as anyone who reaches the server. */
    plainTemporal: async (...args) =>
      (await execa(env.RALPH_TEMPORAL_BIN, [...args, '--address', address()], { env, extendEnv: false })).stdout,
    repo: (files, options) => repository(root, cli, env, files, options),
  };
}

function repository(root, cli, worldEnv, files, { name = 'repo', git: withGit = true } = {}) {
  const out = mkdtempSync(join(root, 'case-'));
  const dir = join(out, name);
  mkdirSync(dir);
  writeFiles(dir, files);
  const env = { OUT: out };
  const git = (...args) =>
    execFileSync('git', args, { cwd: dir, env: worldEnv, encoding: 'utf8', stdio: 'pipe' }).trimEnd();
  const commit = (message = 'chore: start') => git('add', '-A') + git('commit', '-q', '--allow-empty', '-m', message);
  if (withGit) {
    git('init', '-q', '-b', 'main');
    git('config', 'user.name', 'Test');
    git('config', 'user.email', 'test@localhost');
    commit();
  }
  const text = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : '');
  const ralph = (...args) => cli(args, { cwd: dir, env });
  const json = async (...args) => {
    const { exitCode, stdout, stderr } = await ralph(...args, '--json');
    return { code: exitCode, log: stderr, ...(stdout ? JSON.parse(stdout) : {}) };
  };
  /** `script` is the shell code for `implement` and `reflect`, or that code by role. A review is RUGGED by default. */
  const agent = (script) => {
    const roles = { review: 'verdict RUGGED fine', ...(typeof script === 'string' ? { implement: script } : script) };
    roles.reflect ??= roles.implement;
    const file = join(mkdtempSync(join(out, 'agent-')), 'agent.sh');
    writeFileSync(
      file,
      `${PREAMBLE}case $RALPH_ROLE in\n${Object.entries(roles)
        .map(([role, code]) => `${role})\n${code}\n;;`)
        .join('\n')}\nesac\n`,
    );
    return `sh '${file}'`;
  };
  const calls = (...roles) =>
    text(join(out, 'calls'))
      .split('\n')
      .filter(Boolean)
      .map((row) => row.split('|'))
      .map(([role, task, iteration, model, component, prompt, pid]) => ({
        role,
        task,
        iteration: Number(iteration),
        model,
        component,
        prompt: text(prompt),
        pid,
      }))
      .filter(({ role }) => roles.length === 0 || roles.includes(role));
  return {
    dir,
    out,
    env,
    git,
    commit,
    ralph,
    json,
    agent,
    calls,
    /** Runs a module, as a program that uses the library does. */
    node: (code) =>
      execa(process.execPath, ['--input-type=module', '-e', code], { cwd: dir, env: worldEnv, extendEnv: false }),
    run: (script, ...args) => json('run', '--agent-cmd', agent(script), '--retry-delay', '10ms', ...args),
    /** The run log, without starting a process. */
    log: () =>
      ['iterations', 'ralph/iterations']
        .flatMap((folder) => filesUnder(join(dir, folder)))
        .filter((path) => path.endsWith('run.log'))
        .map(text)
        .join(''),
    prompts: () => calls('implement', 'reflect').map(({ prompt }) => prompt),
    read: (path) => text(join(dir, path)),
    noted: (path) => text(join(out, path)),
    has: (path) => existsSync(join(dir, path)),
    write: (more) => writeFiles(dir, more),
    /** The subjects of the commits after the first, oldest first. */
    subjects: () => git('log', '--reverse', '--format=%s').split('\n').slice(1),
    dirt: () => git('status', '--porcelain', '--untracked-files=all'),
    ledger: (path = 'COSTS.jsonl') =>
      text(join(dir, path))
        .split('\n')
        .filter(Boolean)
        .map((row) => JSON.parse(row)),
    reached: (point) => until(() => existsSync(join(out, `at-${point}`))),
    release: (point) => writeFileSync(join(out, `go-${point}`), ''),
  };
}
