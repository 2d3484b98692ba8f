// Counts the alarms that the guard against secrets raises on the last commits of real repositories, and times redaction.
//   node bench/secrets.mjs REPOSITORY...
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { machine, median, printTable } from './bed.mjs';

const COMMITS = 200;
const MEGABYTE = 1_000_000;

const scratch = mkdtempSync(join(tmpdir(), 'ralph-bench-'));
const modules = ['git/added-secrets', 'git/repo', 'secrets/known', 'secrets/variables'];
await build({
  stdin: {
    contents: modules.map((name) => `export * from './system/${name}.ts';`).join('\n'),
    resolveDir: fileURLToPath(new URL('..', import.meta.url)),
  },
  bundle: true,
  platform: 'node',
  outfile: join(scratch, 'guard.cjs'),
});
const guard = (await import(pathToFileURL(join(scratch, 'guard.cjs')))).default;
rmSync(scratch, { recursive: true });

/** Each commit is taken for an agent's work on top of its parent. Its message is looked at too. */
async function alarmsIn(root) {
  const repo = new guard.Repo({ root, kind: 'user' });
  const secrets = new guard.Secrets();
  const listed = await repo.git(['log', '--no-merges', '--min-parents=1', `-${COMMITS}`, '--format=%H %P']);
  const commits = listed.split('\n').map((line) => line.split(' '));
  const alarms = [];
  let [files, refused] = [0, 0];
  for (const [commit, parent] of commits) {
    const changes = await repo.changes(parent, commit);
    const added = await guard.secretsAddedBy(repo, secrets, parent, changes);
    const inMessage = secrets.find(await repo.git(['log', '-1', '--format=%B', commit]));
    files += changes.length;
    refused += added.length > 0 ? 1 : 0;
    const found = [...added.map(guard.describeAdded), ...inMessage.map(({ what }) => `${what} in the message`)];
    alarms.push(...found.map((one) => `${root} ${commit.slice(0, 7)}: ${one}`));
  }
  return { row: [root, commits[0][0].slice(0, 7), commits.length, files, refused], alarms };
}

/** The repeated texts are each the beginning of a secret that never ends, which is what makes a pattern backtrack. */
async function timeRedaction() {
  const secrets = new guard.Secrets();
  const envFile = Array.from({ length: 50 }, (_, index) => `KEY_${index}=${crypto.randomUUID()}`).join('\n');
  await secrets.learn(guard.secretsOfEnvFile(envFile), async () => new Set());
  const beginnings = [
    'a',
    ' ',
    'a1',
    'sk-ant-',
    'xoxb-a',
    'xoxb-1-',
    'SG.a',
    '://a:',
    '://a:b@c',
    '?password=',
    'ghs_1_',
    'secret_access_key ',
  ];
  const texts = {
    "This repository's history": execFileSync('git', ['log', '-p', '-100'], { encoding: 'utf8', maxBuffer: 1e9 }),
    ...Object.fromEntries([...beginnings, '-----BEGIN PRIVATE KEY-----'].map((one) => [`\`${one}\`, repeated`, one])),
  };
  return Object.entries(texts).map(([name, part]) => {
    const text = part.repeat(Math.ceil(MEGABYTE / part.length)).slice(0, MEGABYTE);
    const times = Array.from({ length: 5 }, () => {
      const started = performance.now();
      secrets.redact(text);
      return performance.now() - started;
    });
    return [name, `${Math.round(median(times))} ms`];
  });
}

const results = [];
for (const path of process.argv.slice(2)) results.push(await alarmsIn(resolve(path)));
printTable([['Repository', 'At', 'Commits', 'Changed files', 'Commits refused'], ...results.map(({ row }) => row)]);
for (const alarm of results.flatMap(({ alarms }) => alarms)) console.log(alarm);
printTable([['1 MB of', 'Redacted in'], ...(await timeRedaction())]);
console.log(machine);
