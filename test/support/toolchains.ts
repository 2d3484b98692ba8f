import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { findProgram } from '../../system/process/find.ts';
import { MODULES } from './agents.ts';
import { ROOT } from './world.ts';

const CACHE = join(ROOT, '.cache', 'toolchains');
const PATH = [process.env.PATH, join(MODULES, '.bin')].join(delimiter);
const CERTIFICATES =
  /^(NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(CURL|REQUESTS)_CA_BUNDLE|PIP_CERT|JAVA_HOME|GOPROXY|GOFLAGS|GO(NO)?SUMDB)$/;

/** What real toolchains need in an emptied environment: their programs, certificates, and caches that outlast a test. */
export const TOOLCHAIN_ENV = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => CERTIFICATES.test(name))),
  PATH,
  RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup'),
  PYENV_ROOT: process.env.PYENV_ROOT ?? join(homedir(), '.pyenv'),
  CARGO_HOME: join(CACHE, 'cargo'),
  GOCACHE: join(CACHE, 'go-build'),
  GOMODCACHE: join(CACHE, 'go-modules'),
  GOFLAGS: '-modcacherw',
  UV_CACHE_DIR: join(CACHE, 'uv'),
  MAVEN_OPTS: `-Dmaven.repo.local=${join(CACHE, 'maven')}`,
  npm_config_cache: join(CACHE, 'npm'),
  npm_config_store_dir: join(CACHE, 'pnpm'),
  npm_config_audit: 'false',
};

export const hasTools = (programs) => programs.every((program) => findProgram(program, PATH));
