import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';

// To start a program, Node forks its whole process. In a worker that takes longer than most git commands do, and nothing
// else runs meanwhile. A shell is small, so a few are kept, and start the programs instead.

const MOST_SHELLS = 4;
const LONGEST_INPUT = 64 * 1024;

export interface ShortCommand {
  argv: readonly string[];
  cwd: string;
  /** Beside the pool's own. An undefined value removes a variable. */
  env: NodeJS.ProcessEnv;
  input?: string;
}

export interface Finished {
  /** Null if the program exited with 0. */
  error: Error | null;
  stdout: string;
  stderr: string;
}

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

function scriptOf({ argv, cwd, env, input = '' }: ShortCommand): string {
  const variables = Object.entries(env).map(([name, value]) =>
    value === undefined ? `unset ${quoted(name)}` : `export ${quoted(`${name}=${value}`)}`,
  );
  const start = `(${[`cd -P -- ${quoted(cwd)}`, ...variables, `exec ${argv.map(quoted).join(' ')}`].join(' && ')})`;
  const escaped = input.replaceAll('\\', '\\\\').replaceAll('\0', '\\0000');
  return input ? `printf %b ${quoted(escaped)} 2>/dev/null | ${start}` : `${start} </dev/null`;
}

export class ShellPool {
  private readonly idle = new Set<ChildProcessWithoutNullStreams>();
  private alive = 0;

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly mostOutput: number,
  ) {}

  /** Null if every shell is busy, or the command does not suit one. The caller then starts it itself. */
  run(command: ShortCommand): Promise<Finished> | null {
    if ((command.input?.length ?? 0) > LONGEST_INPUT) return null;
    const script = scriptOf(command);
    const shell = script.includes('\0') ? null : this.take();
    return shell && this.runIn(shell, script);
  }

  private take(): ChildProcessWithoutNullStreams | null {
    const [waiting] = this.idle;
    if (waiting) this.idle.delete(waiting);
    if (waiting || this.alive === MOST_SHELLS) return waiting ?? null;
    // It ends when its input does, which is when this process ends. In a group of its own, it is spared a Ctrl-C.
    const shell = spawn('/bin/sh', [], { cwd: '/', env: this.env, detached: true });
    shell.on('error', () => undefined);
    if (!shell.pid) return null;
    this.alive++;
    shell.stdin.on('error', () => undefined);
    shell.once('exit', () => {
      this.alive--;
      this.idle.delete(shell);
    });
    for (const stream of [shell.stdout, shell.stderr]) stream.setEncoding('utf8');
    return shell;
  }

  private async runIn(shell: ChildProcessWithoutNullStreams, script: string): Promise<Finished> {
    const handles = [shell, ...(shell.stdio as unknown as Socket[])];
    for (const handle of handles) handle.ref();
    // No output can hold this mark, so it says where the program's ends. The exit status follows it.
    const mark = randomUUID();
    shell.stdin.write(`${script}; printf '${mark}%03d' $?; printf '${mark}000' >&2\n`);
    const [out, err] = await Promise.all([
      this.readUpTo(mark, shell, shell.stdout),
      this.readUpTo(mark, shell, shell.stderr),
    ]);
    for (const handle of handles) handle.unref();
    if (!out || !err) return { error: new Error('it was killed, or printed too much'), stdout: '', stderr: '' };
    this.idle.add(shell);
    return { error: out.status ? new Error(`exit ${out.status}`) : null, stdout: out.text, stderr: err.text };
  }

  /** Null if the shell ends first. */
  private readUpTo(
    mark: string,
    shell: ChildProcessWithoutNullStreams,
    stream: ChildProcessWithoutNullStreams['stdout'],
  ): Promise<{ text: string; status: number } | null> {
    const length = mark.length + 3;
    return new Promise((resolve) => {
      let [text, tail] = ['', ''];
      const onClose = (): void => resolve(null);
      const onData = (chunk: string): void => {
        text += chunk;
        tail = (tail + chunk).slice(-length);
        if (text.length > this.mostOutput) for (const pipe of shell.stdio) pipe?.destroy();
        if (tail.length < length || !tail.startsWith(mark)) return;
        stream.off('data', onData).off('close', onClose);
        resolve({ text: text.slice(0, -length), status: Number(tail.slice(-3)) });
      };
      if (stream.closed) onClose();
      else stream.on('data', onData).once('close', onClose);
    });
  }
}
