import { cpSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { quote } from 'shell-quote';
import { optionSpecs } from '../../core/options.ts';
import { shipped } from '../../system/disk/shipped.ts';
import { git } from '../../system/git/git.ts';
import { print } from './output.ts';
import { startAndFollow } from './run.ts';

/** Runs an example in a new temporary repository, with the scripted agent. */
export async function demo({ json, compose }: { json?: boolean; compose?: boolean }): Promise<number> {
  const workdir = mkdtempSync(join(tmpdir(), 'ralph-demo-'));
  cpSync(shipped('examples', compose ? 'shop' : 'slug'), workdir, { recursive: true });
  const settings = [
    ['user.name', 'Ralph demo'],
    ['user.email', 'demo@localhost'],
    ['commit.gpgSign', 'false'],
    ['core.hooksPath', '/dev/null'],
  ];
  for (const args of [
    ['init', '-q'],
    ...settings.map((setting) => ['config', ...setting]),
    ['add', '-A'],
    ['commit', '-qm', 'chore: start the example'],
  ]) {
    await git(args, { cwd: workdir });
  }
  // The user's own caps and agent are for their own runs.
  for (const [, { env }] of optionSpecs) if (env) delete process.env[env];
  const stream = json ? process.stderr : process.stdout;
  print(
    `This demo uses a SCRIPTED AGENT: no model, no account, no cost.${compose ? '' : ' It gets one task wrong, and says that it passed.'}\n`,
    'notice',
    stream,
  );
  const agentCmd = quote([process.execPath, shipped('examples', 'scripted-agent', 'agent.mjs')]);
  const code = await startAndFollow(
    {
      workdir,
      agentCmd,
      json,
      compose: compose ? join(workdir, 'compose.yml') : undefined,
    },
    { mayAsk: false },
  );
  print(
    `\nThe commits, in ${workdir}:\n${await git(['log', '--oneline', '--graph', '--no-decorate'], { cwd: workdir })}`,
    'plain',
    stream,
  );
  return code;
}
