import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { messageOf, UsageError } from '../core/errors.ts';
import { findProgram } from '../system/process/find.ts';
import { withLock } from '../system/process/lock.ts';

const VERSION = '1.7.0';
/** The SHA-256 of each of that version's archives. */
const CHECKSUMS: Record<string, string> = {
  linux_amd64: '8b5de72e622f4ae062d0d5d948ca398de6212d63b2f25766a1cb810a3dc2d0ed',
  linux_arm64: 'f78d8cf0353b4e04c9024f11e66eaba372f07efe9956de0f41cf03bd31c302f3',
  darwin_amd64: 'a289156e464bdbb667a125b5e94abeab98a74814771ea4828731970cab4e907c',
  darwin_arm64: '88a59ea7b1a51309a873e2a914360865123d5b36528d55f8d7c34c6d79007fda',
};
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

/** Finds the `temporal` program, or fetches it once: from Temporal's release on GitHub, or else from conda-forge. */
export async function obtainTemporal(say: (text: string) => void): Promise<string> {
  const problems: string[] = [];
  const program =
    installedTemporal() ??
    (await withLock(join(cacheDirectory(), 'install.lock'), async () => {
      for (const install of [downloadRelease, fromConda]) {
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

async function downloadRelease(): Promise<void> {
  const platform = `${process.platform}_${process.arch === 'x64' ? 'amd64' : process.arch}`;
  const checksum = CHECKSUMS[platform];
  if (!checksum) throw new Error(`there is no download for ${platform}`);
  const url = `https://github.com/temporalio/cli/releases/download/v${VERSION}/temporal_cli_${VERSION}_${platform}.tar.gz`;
  await download(url, checksum, cacheDirectory());
}

/** Puts the `temporal` of an archive into a folder, but only if the archive has the checksum. */
export async function download(url: string, checksum: string, folder: string): Promise<void> {
  const abort = new AbortController();
  const giveUp = setTimeout(() => abort.abort(), ANSWER_TIMEOUT_MS);
  const { fetchOutside } = await import('../system/http.ts');
  const response = await fetchOutside(url, { signal: abort.signal }).finally(() => clearTimeout(giveUp));
  if (!response.ok) throw new Error(`the download answered ${response.status}`);
  setTimeout(() => abort.abort(), DOWNLOAD_TIMEOUT_MS).unref();
  const archive = Buffer.from(await response.arrayBuffer());
  if (createHash('sha256').update(archive).digest('hex') !== checksum)
    throw new Error('the download does not have the checksum of the release, so it was not used');
  const scratch = mkdtempSync(join(folder, 'download-'));
  try {
    const { execa } = await import('execa');
    await execa('tar', ['-xzf', '-', 'temporal'], { cwd: scratch, input: archive });
    renameSync(join(scratch, 'temporal'), join(folder, 'temporal'));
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
