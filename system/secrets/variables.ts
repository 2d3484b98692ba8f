import { parse } from 'dotenv';
import { distinct } from '../../core/lists.ts';
import { urlLogins } from './kinds.ts';
import { couldBeKey, isDistinctive, isPlaceholder, looksRandom, SHORTEST_SECRET } from './shapes.ts';

// Which values of environment variables and of .env files are secrets.

export interface SecretValue {
  /** The variable that holds it. */
  name: string;
  value: string;
}

const SECRET_WORD = '(?:KEY|TOKEN|SECRET|PASSW(?:OR)?D|PASSPHRASE|CREDENTIAL)S?';
const ENDS_AS_SECRET = new RegExp(`(?:${SECRET_WORD}|(?:^|_)(?:PASS|PW|PAT|AUTH|SALT|PEPPER)|._PWD)_?\\d*$`);
/** `SECRET_KEY_BASE` holds a secret and `TOKEN_MODEL` does not, so under such a name only a long value counts. */
const MENTIONS_SECRET = new RegExp(`${SECRET_WORD}_`);
const SHORTEST_LONG_VALUE = 12;
/** A setting about a secret, as `KEY_FILE` is, or a key that unlocks nothing. */
const HARMLESS_NAME =
  /_(?:PATH|FILE|DIR|NAME|TYPE|URL|URI|ENDPOINT|HOST|HEADER|PREFIX|ALGORITHM|FIELD|ISSUER|AUDIENCE|PROVIDER|HELPER|STORE|ID)$|(?:CACHE|SORT|PARTITION|PRIMARY|ROUTING|PROJECT|CONFIG)_KEY(?:_\d+)?$/;
const PUBLIC_NAME = /^(?!.*(?:SECRET|PASSWORD|PRIVATE))(?:.*_)?(?:PUBLIC|PUBLISHABLE)_/;
const IS_URL = /^[a-z][\w+.:-]*:\/\//i;

/** The secrets in a process's environment: the values of variables that are named like secrets, and logins in URLs. */
export function secretsOfEnvironment(env: NodeJS.ProcessEnv): SecretValue[] {
  return Object.entries(env).flatMap(([name, value = '']) => secretsOf(name, value, false));
}

/** The secrets in a .env file. People keep secrets there, so whatever looks random counts too, under any name. */
export function secretsOfEnvFile(text: string): SecretValue[] {
  // Line by line as well, for values that are commented out or set again further down.
  const lines = text.split(/\r\n?|\n/).map((line) => line.replace(/^\s*#+/, ''));
  return [text, ...lines]
    .flatMap((part) => Object.entries(parse(part)))
    .flatMap(([name, value]) => secretsOf(name, value, true));
}

function secretsOf(name: string, value: string, isFromFile: boolean): SecretValue[] {
  const words = name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/\W/g, '_')
    .toUpperCase();
  const isNamedSecret =
    (ENDS_AS_SECRET.test(words) || (MENTIONS_SECRET.test(words) && value.length >= SHORTEST_LONG_VALUE)) &&
    !HARMLESS_NAME.test(words);
  const mayBeSecret = (isNamedSecret || isFromFile || /WEBHOOK|DSN$/.test(words)) && !PUBLIC_NAME.test(words);
  return distinct([
    ...urlLogins(value).flatMap(passwordsOf),
    ...(mayBeSecret ? secretParts(value.trim(), isNamedSecret) : []),
  ])
    .filter((one) => one.length >= SHORTEST_SECRET)
    .map((one) => ({ name, value: one }));
}

/** A password that could stand anywhere by chance is known only together with its user. */
function passwordsOf({ user, password }: { user: string; password: string }): string[] {
  const decoded = new URLSearchParams(`p=${password.replace(/[+&]/g, encodeURIComponent)}`).get('p') ?? password;
  return isDistinctive(decoded) ? [password, decoded] : [`${user}:${password}@`];
}

function secretParts(value: string, isNamedSecret: boolean): string[] {
  const isRandom = (part: string): boolean => looksRandom(part) && !isPlaceholder(part);
  // The host of a URL is no secret, but a token in it is.
  if (IS_URL.test(value))
    return value
      .replace(/(\/\/|@)[^@/]*(?=\/|$)/, '/')
      .split(/[/:@?&=#]/)
      .filter(isRandom);
  // A key of several lines, or the JSON of a service account, is copied with other quotes and line breaks.
  if (/\n|\\n|^[{[]/.test(value))
    return value.split(/\\n|[\s"',]+/).filter((part) => couldBeKey(part) && isRandom(part));
  if (isPath(value)) return [];
  const parts = value.split(/[\s,;]+/);
  return [...(isNamedSecret && isDistinctive(value) ? [value] : []), ...parts.filter(isRandom)];
}

/** A key in base64 may begin with a slash too. */
function isPath(value: string): boolean {
  return /^(?:~|\.{0,2})\//.test(value) && !(/^[A-Za-z\d+/=]+$/.test(value) && looksRandom(value));
}
