import { cpSync, mkdtempSync, renameSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { quote } from 'shell-quote';
import { UsageError } from '../../core/errors.ts';
import { optionSpecs } from '../../core/options/options.ts';
import { oneLine } from '../../core/text.ts';
import { findBrowser } from '../../system/browser.ts';
import { shipped } from '../../system/disk/shipped.ts';
import { git } from '../../system/git/git.ts';
import { print } from './output.ts';
import { startAndFollow } from './run.ts';

/** Runs an example in a new temporary repository, with the scripted agent. */
export async function demo({
  json,
  compose,
  app,
}: {
  json?: boolean;
  compose?: boolean;
  app?: boolean;
}): Promise<number> {
  if (app && compose) throw new UsageError('Choose one of --app and --compose.');
  const stream = json ? process.stderr : process.stdout;
  const workdir = mkdtempSync(join(tmpdir(), 'ralph-demo-'));
  cpSync(shipped('examples', app ? 'shelf' : compose ? 'shop' : 'slug'), workdir, { recursive: true });
  if (app) await prepareApp(workdir, stream);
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
  const mistake = app
    ? ' It makes one page too wide for a phone.'
    : ' It gets one task wrong, and says that it passed.';
  print(`This demo uses a SCRIPTED AGENT: no model, no account, no cost.${compose ? '' : mistake}\n`, 'notice', stream);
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
  if (app) print(`\nTo see its pictures: cd ${quote([workdir])} && ralph report`, 'plain', stream);
  return code;
}

async function prepareApp(workdir: string, stream: NodeJS.WriteStream): Promise<void> {
  const browser = findBrowser();
  if (!browser)
    throw new UsageError('This demo needs Chrome or Chromium. Install one, or name it in RALPH_BROWSER_BIN.');
  process.env.RALPH_BROWSER_BIN = browser;
  // npm leaves every .gitignore out of a package.
  renameSync(join(workdir, 'gitignore'), join(workdir, '.gitignore'));
  print('Installing Express, SQLite and Playwright for the example, with npm.', 'quiet', stream);
  const install = ['install', '--ignore-scripts', '--no-audit', '--no-fund'];
  const { failed, all } = await execa('npm', install, { cwd: workdir, reject: false, all: true });
  if (failed)
    throw new UsageError(`npm could not install the example's dependencies: ${oneLine(all.slice(-400), 400)}`);
}
