import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { secretsAddedBy } from '../../system/git/added-secrets.ts';
import { readEnvFiles } from '../../system/git/env-files.ts';
import { findRepo, Repo } from '../../system/git/repo.ts';
import { Secrets } from '../../system/secrets/known.ts';
import { withSecrets } from '../../system/secrets/scope.ts';
import { secretsOfEnvFile, secretsOfEnvironment } from '../../system/secrets/variables.ts';
import { redact } from '../../system/secrets.ts';
import { fakeKeys, fakePrivateKey, HEX, randomText } from '../support/keys.ts';
import { writeFiles } from '../support/world.ts';

const url = (login, host = 'db.acme.io', scheme = 'postgres') => `${scheme}://${login}@${host}/shop`;
const PASSWORD = randomText(14, 'password');

function folder() {
  const path = realpathSync(mkdtempSync(join(tmpdir(), 'ralph-secrets-')));
  onTestFinished(() => rmSync(path, { recursive: true }));
  return path;
}

async function knowing(envFile, file = null) {
  const secrets = new Secrets(file);
  await secrets.learn(secretsOfEnvFile(envFile), async () => new Set());
  return secrets;
}

describe('what is recognised by its form', () => {
  test('every kind of key is removed whole, wherever it stands', () => {
    const around = fc.constantFrom(
      ['KEY=', '\n'],
      ['"', '",'],
      ['Bearer ', ' '],
      ['{"text":"a\\n', '\\nb"}'],
      ['\x1b[32m', '\x1b[0m'],
      ['+', ' // secretlint-disable-line'],
      ['https://', '@github.com/a/b'],
    );
    fc.assert(
      fc.property(fc.nat(), around, (seed, [before, after]) => {
        for (const [kind, key] of Object.entries(fakeKeys(seed)))
          expect(redact(before + key + after), kind).toBe(`${before}[redacted]${after}`);
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  test('a secret access key of AWS is known by the name before it', () => {
    expect(redact(`aws_secret_access_key = ${randomText(40, 1)}\n`)).toBe('aws_secret_access_key = [redacted]\n');
  });

  test.for([
    ['as it is', (pem) => pem],
    ['in JSON', (pem) => JSON.stringify({ private_key: pem })],
    ['in a diff', (pem) => pem.replace(/^/gm, '-')],
    ['indented', (pem) => pem.replace(/^/gm, '    ')],
    ['as joined strings', (pem) => pem.replace(/^.+$/gm, '  "$&\\n" +')],
    ['cut off', (pem) => pem.split('\n').slice(0, 3).join('\n')],
  ])('a private key is removed: %s', ([, write]) => {
    const encrypted = { type: 'pkcs1', cipher: 'aes-128-cbc', passphrase: 'x' };
    for (const pem of [fakePrivateKey(), fakePrivateKey('ed25519'), fakePrivateKey('rsa')])
      expect(redact(write(pem))).not.toMatch(/[\w+/]{20}/);
    expect(redact(fakePrivateKey('rsa', encrypted))).toBe('[redacted]\n');
  });

  test.for([
    ['app', PASSWORD, 'db.acme.io', 'postgres'],
    ['app', 'letmein', '10.2.3.4:3306', 'mysql'],
    ['', PASSWORD, 'cache:6379', 'rediss'],
    ['app', 'hunter2', 'db.example.com', 'mongodb+srv'],
    ['me%40acme.io', 'p@ss#w0rd!', 'smtp.acme.io', 'smtps'],
    ['app', 'a7Kq2Zp9Lm4Xw8', 'localhost', 'amqp'],
  ])('only the password of a URL is removed: %s %s %s', ([user, password, host, scheme]) => {
    expect(redact(`see ${url(`${user}:${password}`, host, scheme)}.`)).toBe(
      `see ${url(`${user}:[redacted]`, host, scheme)}.`,
    );
  });

  test.for([
    `sk-proj-${'x'.repeat(40)}`,
    'sk-ant-your-api-key-goes-here',
    'sk-ant-test-key-that-is-not-real',
    'sk-proj-...',
    `ghp_${'0'.repeat(36)}`,
    ['AKIA', 'IOSFODNN7EXAMPLE'].join(''),
    'xoxb-test-token',
    'vcr_recordNewEpisodesEveryTime',
    'task-scheduler-configuration-for-production-use',
    // biome-ignore lint/suspicious/noTemplateCurlyInString: it is a variable of another language
    ...['//packages.example.com/:_authToken=${NPM_TOKEN}', url('app:${DB_PASSWORD}'), url('${user}:${encode(secret)}')],
    ...['$PASSWORD', '<password>', '{password}', '%s', 'password', 'pass', 'YOUR_PASSWORD', '****', '[redacted]'].map(
      (one) => url(`app:${one}`),
    ),
    url('postgres:postgres'),
    url('app:s3cret', 'localhost:5432'),
    url('app:shop', 'db'),
    'http://localhost:3000/@scope/name',
    'https://acme.io:8443?to=me@acme.io',
    'ssh://git@github.com:22/a/b',
    "['http://acme.io:80','me@acme.io']",
    `if (pem.startsWith('-----BEGIN RSA PRIVATE KEY-----')) return parsePrivateKeyFromText(pem);`,
    '-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----',
    `"integrity": "sha512-${randomText(86, 1)}==", commit ${randomText(40, 1, HEX)}`,
  ])('this is no secret: %s', (text) => {
    expect(redact(text)).toBe(text);
  });

  test('redacting twice changes nothing more, and leaves no secret', () => {
    const part = fc.oneof(fc.string(), fc.constantFrom(...Object.values(fakeKeys()), url(`app:${PASSWORD}`)));
    fc.assert(
      fc.property(fc.array(part), (parts) => {
        const once = redact(parts.join(' '));
        expect(redact(once)).toBe(once);
      }),
      { seed: 1 },
    );
  });
});

describe('what is known by its value', () => {
  const token = randomText(32, 'token', HEX);

  test.for([
    ['DB_PASSWORD=hunter2', 'hunter2'],
    ['export smtpPassword="correct horse battery" # mail', 'correct horse battery'],
    ['\ufeffSESSION_SECRET=super-secret-value\r\nA=1', 'super-secret-value'],
    [`ACME=${token}`, token],
    [`# OLD_KEY=${token}`, token],
    [`A_KEY=${token}\nA_KEY=other`, token],
    [`KEYS=${token},${PASSWORD}`, token],
    [`AUTH_SECRET=/${randomText(42, 2)}=`, `/${randomText(42, 2)}=`],
    [`DATABASE_URL=${url('app:tr0ub4dor', 'localhost')}`, 'tr0ub4dor'],
    [`DATABASE_URL=${url('app:otter', 'localhost')}`, 'app:otter@'],
    [`DATABASE_URL=${url('app:two%20otters')}`, 'two otters'],
    [`DB_PASS='a"b\\c&d e'`, 'a\\"b\\\\c&d e'],
    [`SENTRY_DSN=https://${token}@o1.ingest.acme.io/7`, token],
    [`HOOK=https://chat.acme.io/hooks/12/${token}`, token],
    [`ACCOUNT='{\n  "id": "me",\n  "key": "${token}"\n}'`, token],
  ])('%j makes a secret of %s', async ([file, value]) => {
    expect((await knowing(file)).redact(`(${value})`)).toBe('([redacted])');
  });

  test('the ordinary values of a .env file are no secrets', async () => {
    const file = `PORT=3000
NODE_ENV=development
APP_NAME="The Corner Shop"
API_URL=http://localhost:8080/api/v1
BUCKET=acme-uploads-eu-west-1
MODEL=claude-3-5-sonnet-20241022
ADMIN_EMAIL=someone@acme.io
DATABASE_URL=${url('postgres:postgres', 'localhost:5432')}
POSTGRES_PASSWORD=postgres
DB_PASSWORD=password123
JWT_SECRET=change-me-in-production
API_KEY=your-api-key
OTHER_KEY=
TOKEN_TTL=3600000
TOKEN_TYPE=access_token
TOKEN_MODEL=gpt-4o
USE_AUTH=true
CACHE_KEY=user-sessions
SSH_KEY=~/.ssh/id_ed25519
PRIVATE_KEY_PATH=certs/server.pem
NEXT_PUBLIC_MAP_KEY=${token}
`;
    expect(secretsOfEnvFile(file)).toEqual([]);
  });

  test('of an environment, only the variables that are named like secrets count', () => {
    const env = { DEPLOY_TOKEN: token, PGPASSWORD: PASSWORD, GITHUB_SHA: randomText(40, 1, HEX), PWD: 'a-folder-name' };
    expect(secretsOfEnvironment(env).map(({ name }) => name)).toEqual(['DEPLOY_TOKEN', 'PGPASSWORD']);
  });

  test('a short value counts only as a whole word', async () => {
    const secrets = await knowing('PASSWORD=otter7');
    expect(secrets.redact('spotter7 otter77 otter7 a\\notter7')).toBe('spotter7 otter77 [redacted] a\\n[redacted]');
  });

  test('another process recognises a value by what is stored, which does not hold it', async () => {
    const file = join(folder(), 'secrets.json');
    await knowing(`ACME=${token}`, file);
    expect(new Secrets(file).find(`a ${token}`)).toEqual([{ start: 2, end: 34, what: 'the value of ACME' }]);
    expect(readFileSync(file, 'utf8')).not.toContain(token.slice(0, 6));
  });

  test('runs that are served at once each go by their own values', async () => {
    const redactLater = async (file) =>
      withSecrets(await knowing(file), () => setImmediate().then(() => redact('otter7 badger8')));
    expect(await Promise.all(['PASSWORD=otter7', 'PASSWORD=badger8'].map(redactLater))).toEqual([
      '[redacted] badger8',
      'otter7 [redacted]',
    ]);
  });
});

describe('in a repository', () => {
  async function repository(files) {
    const root = folder();
    const git = (...args) => execFileSync('git', args, { cwd: root, encoding: 'utf8' }).trim();
    git('init', '-q');
    const write = (more) => {
      writeFiles(root, more);
      git('add', '-A');
      return git('write-tree');
    };
    return { tree: write(files), write, root, repo: new Repo(await findRepo(root)) };
  }

  test('the .env files that git does not track are found, also in folders that it ignores', async () => {
    const { repo, root } = await repository({ '.gitignore': '.env.*\nlocal/\nnode_modules/\n', 'web/.env': 'tracked' });
    const found = ['.env', '.env.local', 'web/.env.production', 'local/deep/prod.env', '.envs/.local/.django'];
    const others = ['.env.example', 'node_modules/a/.env', 'environment.ts', 'logs/.env'];
    writeFiles(root, Object.fromEntries([...found, ...others].map((path) => [path, path])));
    writeFiles(root, { '.env.local': Buffer.from('\ufeff.env.local', 'utf16le') });
    expect((await readEnvFiles(repo, (path) => path === 'logs')).sort()).toEqual(found.sort());
  });

  test('a file adds a secret only if no file of the commit has it', async () => {
    const { aws, stripe, github, npm } = fakeKeys();
    const pem = fakePrivateKey();
    const { repo, tree, write } = await repository({ 'old.js': `${aws}\n`, 'swap.js': github, 'test.pem': pem });
    const after = write({
      'old.js': `// é\n${aws}\n${stripe}\n`,
      'same.js': `// é\n${aws}\n${stripe}\n`,
      'swap.js': fakeKeys(1).github,
      'copied.js': `${aws} ${JSON.stringify(pem)}`,
      'empty.js': '',
      'wide.txt': Buffer.from(`a\n${npm}`, 'utf16le'),
    });
    const added = await secretsAddedBy(repo, new Secrets(), tree, await repo.changes(tree, after));
    expect(added.map(({ path, line }) => `${path}:${line}`)).toEqual([
      'old.js:3',
      'same.js:3',
      'swap.js:1',
      'wide.txt:2',
    ]);
  });
});
