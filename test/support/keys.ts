import { createHash, generateKeyPairSync } from 'node:crypto';

// Made-up keys are put together here, so that no file of the repository holds one.

const UPPER = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ';
const LETTERS = `${UPPER}${UPPER.toLowerCase()}`;
const DIGITS = '0123456789';
export const BASE62 = `${LETTERS}${DIGITS}`;
export const HEX = `${DIGITS}abcdef`;

/** The same seed gives the same text. */
export function randomText(length, seed, alphabet = BASE62) {
  const bytes = createHash('shake256', { outputLength: length }).update(String(seed)).digest();
  return [...bytes].map((byte) => alphabet[byte % alphabet.length]).join('');
}

export function fakeKeys(seed = 0) {
  const key = (prefix, length, alphabet) => prefix + randomText(length, `${seed} ${prefix}`, alphabet);
  const urlSafe = `${BASE62}-_`;
  return {
    openai: `${key('sk-proj-', 74, urlSafe)}T3BlbkFJ${key('', 73, urlSafe)}A`,
    shortOpenai: key('sk-proj-', 40),
    anthropic: `${key('sk-ant-api03-', 93, urlSafe)}AA`,
    claudeLogin: key('sk-ant-oat01-', 95, urlSafe),
    openRouter: key('sk-or-v1-', 64, HEX),
    aws: key('AKIA', 16, `${UPPER}234567`),
    stripe: key('sk_live_', 24),
    github: key('ghp_', 36),
    githubFineGrained: `${key('github_pat_', 22)}${key('_', 59)}`,
    gitlab: key('glpat-', 20),
    google: key('AIza', 35, urlSafe),
    npm: key('npm_', 36),
    slack: `${key('xoxb-', 12, DIGITS)}${key('-', 13, DIGITS)}${key('-', 24)}`,
    huggingFace: key('hf_', 34, LETTERS),
    groq: key('gsk_', 52),
    sendgrid: `${key('SG.', 22)}${key('.', 43)}`,
    shopify: key('shpat_', 32, HEX),
    linear: key('lin_api_', 40),
    vault: key('hvs.', 95),
    docker: key('dckr_pat_', 27),
  };
}

export function fakePrivateKey(type = 'ec', encoding = {}) {
  const options = { namedCurve: 'P-256', modulusLength: 2048 };
  return generateKeyPairSync(type, options).privateKey.export({ type: 'pkcs8', format: 'pem', ...encoding });
}
