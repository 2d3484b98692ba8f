const KNOWN_KINDS = [
  /-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----[\s\S]*?(?:-----END [A-Z ]*-----|$)/,
  /\bsk-(?:ant|proj|or|svcacct)-[\w-]{8,}|\bsk-[A-Za-z0-9]{32,}|\b[sr]k_live_\w{16,}/,
  /\bgh[pousr]_\w{30,}|\bgithub_pat_\w{30,}|\bglpat-[\w-]{20,}|\bnpm_[A-Za-z0-9]{36}|\bhf_[A-Za-z0-9]{30,}/,
  /\bA[KS]IA[A-Z0-9]{16}\b|\bAIza[\w-]{35}|\bxox[abprs]-[\w-]{20,}/,
];
const SECRET = new RegExp(KNOWN_KINDS.map(({ source }) => source).join('|'), 'g');
const SECRET_VARIABLE = /(?:^|_)(?:KEY|APIKEY|TOKEN|SECRET|PASSWORD|PASSWD)(?:_|$)/i;
/** A shorter value, such as `true` or `postgres`, is likely to stand in ordinary text too. */
const SHORTEST_VALUE = 12;
const REDACTED = '[redacted]';
const SECRET_VALUES = Object.keys(process.env)
  .filter((name) => SECRET_VARIABLE.test(name))
  .map((name) => process.env[name] ?? '')
  .filter((value) => value.length >= SHORTEST_VALUE && !value.startsWith('/'));

/** The text without known kinds of key, and without the values of environment variables that are named like secrets. */
export function redact(text: string): string {
  return SECRET_VALUES.reduce((rest, value) => rest.replaceAll(value, REDACTED), text.replace(SECRET, REDACTED));
}

/** Whether `after` holds more secrets than `before`. */
export function gainsSecret(before: string, after: string): boolean {
  const countIn = (text: string): number => redact(text).split(REDACTED).length - text.split(REDACTED).length;
  return countIn(after) > countIn(before);
}
