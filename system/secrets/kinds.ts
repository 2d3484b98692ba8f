import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import { couldBeKey, isDistinctive, isPlaceholder, looksRandom } from './shapes.ts';

// The secrets that can be recognised without knowing their values: keys of known kinds, and passwords in URLs.

export interface FoundSecret {
  start: number;
  end: number;
  /** What it is, in words that give nothing away, such as "a private key". */
  what: string;
}

/** Escapes and colours, whose last letter would otherwise count as a part of the key after them. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: a colour begins with the escape character
const ESCAPES = /(?:\x1b|\\u001b)\[[\d;]{0,20}m|\\[nrt]/g;

export function findKnownKinds(text: string): FoundSecret[] {
  const plain = text.replace(ESCAPES, (found) => ' '.repeat(found.length));
  return [...listedKeys(plain), ...prefixedKeys(plain), ...privateKeys(plain), ...urlPasswords(plain)];
}

/**
 * The rules of secretlint that are not used. The first lets a comment turn the others off, and the second reads files.
 * The rest miss keys that are cut off and most kinds of URL, so the functions below take their place.
 */
const UNUSED_RULES = /-(filter-comments|gcp|privatekey|basicauth|database-connection-string)$/;

type Rule = (typeof rules)[number];
let reported: { kind: string; value: string; from: number }[] = [];

/** The rules are called directly, since secretlint's own engine is asynchronous and a log line cannot wait. */
const scanners = rules
  .filter(({ meta }) => !UNUSED_RULES.test(meta.id))
  .map((rule) => {
    const kind = rule.meta.id.replace(/.*-rule-/, '');
    const context = {
      createTranslator: () => (_id: string, data: object) => Object.values(data)[0],
      report: ({ message, range }: { message: string; range: [number, number] }) =>
        reported.push({ kind, value: message, from: range[0] }),
    };
    return rule.create(context as unknown as Parameters<Rule['create']>[0], {});
  });

function listedKeys(content: string): FoundSecret[] {
  // Most texts are short labels, for which starting each rule would be most of the time.
  if (!/\S{16}/.test(content)) return [];
  reported = [];
  for (const { file } of scanners) file?.({ content, filePath: 'text' } as Parameters<NonNullable<typeof file>>[0]);
  return reported
    .filter(({ value }) => couldBeKey(value))
    .map(({ kind, value, from }) => foundAt(content.indexOf(value, from), value, `a key (${kind})`));
}

/**
 * The list knows each key by its exact length, and lacks a few that coding agents use. These prefixes are rare enough
 * to go by alone, which also finds a key that was cut short, or that its issuer has made longer.
 */
const PREFIXED = new RegExp(
  [
    /\b(?:sk-(?:ant|proj|or|svcacct|admin)-|[sr]k_live_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|GOCSPX-|pypi-AgE)[\w-]{16,999}/,
    /\b(?:sk-|xai-|npm_|hf_)[A-Za-z\d]{30,999}|\bAIza[\w-]{35}|\bA[KS]IA[A-Z\d]{16}\b|(?<=_authToken=)[\w+/=.-]{20,999}/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);

function prefixedKeys(text: string): FoundSecret[] {
  return [...text.matchAll(PREFIXED)]
    .filter(([key]) => couldBeKey(key))
    .map(({ 0: key, index }) => foundAt(index, key, 'a key'));
}

/** Between the lines of a key there may be quotes, the marks of a diff, or the headers of an encrypted key. */
const PRIVATE_KEY =
  /(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)(?:((?:(?!-----[BE])[\s\S]){0,13000})-----END [A-Z ]{0,40}-----|((?:[^A-Za-z\d]{1,40}[A-Za-z\d+/=]{16,13000}(?![A-Za-z\d+/=])){1,200}))/g;

/** The header alone is no secret: code that reads keys has it too. */
function privateKeys(text: string): FoundSecret[] {
  const hasKey = (body: string): boolean => (body.slice(0, 300).match(/[A-Za-z\d+/=]{16,}/g) ?? []).some(couldBeKey);
  return [...text.matchAll(PRIVATE_KEY)]
    .filter(([, , whole, cutOff]) => hasKey(whole ?? cutOff ?? ''))
    .map(({ 0: key, index }) => foundAt(index, key, 'a private key'));
}

const URL_LOGIN = /:\/\/([^\s:/?#"'`]{0,256}):([^\s/"`]{1,256})@([\w.-]{1,256}|\[[\da-f:]+\]|[$#]?\{|\$)/gi;
const PASSWORD_PARAMETER = /(?<=[?&](?:password|pwd)=)[^\s&"'`<>),;]{1,256}/gi;
const THIS_MACHINE = /^(?:localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\]|host\.docker\.internal)$/i;
/** A service of a compose file, a name that is reserved for examples, or a variable. */
const MADE_UP_HOST = /^[^.]+$|(?:^|\.)(?:example(?:\.\w+)?|test|invalid|local|localhost)$/i;

/** The logins in a text's URLs. `start` is where the password begins. */
export function urlLogins(text: string): { user: string; password: string; host: string; start: number }[] {
  return [...text.matchAll(URL_LOGIN)]
    .map(({ 1: user = '', 2: password = '', 3: host = '', index }) => ({
      user,
      password,
      host,
      start: index + `://${user}:`.length,
    }))
    .filter(
      ({ user, password }) => password !== user && !isPlaceholder(password) && !/^\d+[?#,;]|['"],/.test(password),
    );
}

/** The less real the host, the more the password must look like a real one. */
function urlPasswords(text: string): FoundSecret[] {
  const isReal = ({ password, host }: { password: string; host: string }): boolean =>
    THIS_MACHINE.test(host)
      ? looksRandom(password)
      : MADE_UP_HOST.test(host)
        ? isDistinctive(password)
        : password.length > 3;
  const parameters = [...text.matchAll(PASSWORD_PARAMETER)]
    .filter(([password]) => isDistinctive(password) && /\d/.test(password))
    .map(({ 0: password, index }) => ({ password, start: index }));
  return [...urlLogins(text).filter(isReal), ...parameters].map(({ password, start }) =>
    foundAt(start, password, 'a password in a URL'),
  );
}

function foundAt(start: number, value: string, what: string): FoundSecret {
  return { start, end: start + value.length, what };
}
