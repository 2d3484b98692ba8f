import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { messageOf, UsageError } from '../core/errors.ts';
import { findProgram } from '../system/process/find.ts';
import { withLock } from '../system/process/lock.ts';

const VERSION = '1.7.0';
const ANSWER_TIMEOUT_MS = 10_000;
const DOWNLOAD_TIMEOUT_MS = 600_000;

/** Shared by every RALPH_HOME. */
function cacheDirectory(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'durable-ralph');
}

/** The `temporal` program, if this machine already has it. */
export function installedTemporal(): string | null {
  const named = process.env.RALPH_TEMPORAL_BIN;
  if (!named)
    return (
      findProgram('temporal') ??
      findProgram(join(cacheDirectory(), 'temporal')) ??
      findProgram(join(cacheDirectory(), 'conda', 'bin', 'temporal'))
    );
  const found = findProgram(named);
  if (found) return found;
  throw new UsageError(`RALPH_TEMPORAL_BIN names ${named}, which is not a program. Correct it, or unset it.`);
}

/** Finds the `temporal` program, or fetches it once: from Temporal's own download, or else from conda-forge. */
export async function obtainTemporal(say: (text: string) => void): Promise<string> {
  const problems: string[] = [];
  const program =
    installedTemporal() ??
    (await withLock(join(cacheDirectory(), 'install.lock'), async () => {
      for (const install of [download, fromConda]) {
        if (installedTemporal()) break;
        if (problems.length === 0) say(`Fetching the Temporal server into ${cacheDirectory()}. This happens once.`);
        await install().catch((error: unknown) => problems.push(messageOf(error)));
      }
      return installedTemporal();
    }));
  if (program) return program;
  throw new UsageError(
    `The Temporal CLI is not installed, and could not be fetched (${problems.join('; ')}).\nInstall it (https://docs.temporal.io/cli, or \`brew install temporal\`), and put \`temporal\` on PATH or name it in RALPH_TEMPORAL_BIN.`,
  );
}

/** The same request as the Temporal SDKs make for their own dev server. */
async function download(): Promise<void> {
  const query = new URLSearchParams({
    arch: process.arch === 'x64' ? 'amd64' : process.arch,
    platform: process.platform,
    format: 'tar.gz',
  });
  const get = async (url: string, timeoutMs: number): Promise<Response> => {
    const response = await fetch(url, { signal: AbortSignal.timeout(timeoutMs) });
    if (response.ok) return response;
    throw new Error(`the download answered ${response.status}`);
  };
  const where = await get(`https://temporal.download/cli/v${VERSION}?${query}`, ANSWER_TIMEOUT_MS);
  const { archiveUrl, fileToExtract } = (await where.json()) as { archiveUrl: string; fileToExtract: string };
  const scratch = mkdtempSync(join(cacheDirectory(), 'download-'));
  try {
    writeFileSync(
      join(scratch, 'cli.tar.gz'),
      Buffer.from(await (await get(archiveUrl, DOWNLOAD_TIMEOUT_MS)).arrayBuffer()),
    );
    const { execa } = await import('execa');
    await execa('tar', ['-xzf', 'cli.tar.gz', fileToExtract], { cwd: scratch });
    renameSync(join(scratch, fileToExtract), join(cacheDirectory(), 'temporal'));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function fromConda(): Promise<void> {
  const conda = ['micromamba', 'mamba', 'conda'].find((name) => findProgram(name));
  if (!conda) throw new Error('there is no micromamba or conda');
  const prefix = join(cacheDirectory(), 'conda');
  if (existsSync(prefix)) rmSync(prefix, { recursive: true });
  mkdirSync(cacheDirectory(), { recursive: true });
  const { execa } = await import('execa');
  await execa(
    conda,
    ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', 'temporalio-cli'],
    { stdin: 'ignore', timeout: DOWNLOAD_TIMEOUT_MS },
  );
}
